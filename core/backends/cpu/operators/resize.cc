// Resizing along one axis or two neighbouring ones, which are seen as an image's height and width.
#include <numeric>
#include <vector>

#include "core/backends/cpu/kernels/movement.h"
#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/stage.h"
#include "core/backends/cpu/steps.h"
#include "core/graph/ops/resampling.h"

namespace oarlock::cpu {
namespace {

// An op::AxisSampling in the kernels' types.
struct Samples {
  size_t taps = 1;
  std::vector<int32_t> indices;
  std::vector<float> weights;

  // For an axis that does not change.
  explicit Samples(size_t size) : indices(size), weights(size, 1) { std::iota(indices.begin(), indices.end(), 0); }
  explicit Samples(const op::AxisSampling& sampling) : taps(sampling.taps) {
    indices.reserve(sampling.indices.size());
    weights.reserve(sampling.weights.size());
    for (const int64_t index : sampling.indices) indices.push_back(static_cast<int32_t>(index));
    for (const double weight : sampling.weights) weights.push_back(static_cast<float>(weight));
  }

  RowSamples from(size_t output) const { return {&indices[output * taps], &weights[output * taps], taps}; }
};

class ResizeStage : public Stage {
 public:
  ResizeStage(const StageInfo& info, Samples down, Samples across)
      : Stage(info), down_(std::move(down)), across_(std::move(across)) {
    info_.flops = static_cast<double>(info.out.floats()) * static_cast<double>(down_.taps + across_.taps - 1);
    info_.needs_dense_input = down_.taps > 1;
  }

  Range input_rows(Range rows) const override {
    if (rows.size() == 0) return {};
    const int32_t* first = down_.from(rows.begin).indices;
    const auto [lowest, highest] = std::minmax_element(first, first + rows.size() * down_.taps);
    return {static_cast<size_t>(*lowest), static_cast<size_t>(*highest) + 1};
  }

  size_t prepare(size_t /*max_rows*/, bool /*is_input_streamed*/) override {
    return down_.taps == 1 ? 0 : in().row_floats() * sizeof(float);
  }

  void run(const StageCall& call) const override {
    for (size_t row = call.rows.begin; row < call.rows.end; ++row) {
      const InRows source =
          down_.taps == 1 ? call.inputs[0].pixels(static_cast<size_t>(down_.indices[row])) : blend_rows(call, row);
      if (across_.taps == 1) {
        kernels_.gather(source, across_.indices.data(), call.output.pixels(row), info_.out.width, info_.out.channels);
      } else {
        kernels_.blend(source, across_.from(0), call.output.pixels(row), info_.out.width, info_.out.channels);
      }
    }
  }

 private:
  OutRows blend_rows(const StageCall& call, size_t row) const {
    const RowSamples samples = down_.from(row);
    const OutRows blended{floats_at(call.scratch, 0), in().channels};
    for (size_t tap = 0; tap < samples.taps; ++tap) {
      kernels_.add_scaled(call.inputs[0].pixels(static_cast<size_t>(samples.indices[tap])).data, samples.weights[tap],
                          tap == 0 ? nullptr : blended.data, blended.data, in().row_floats());
    }
    return blended;
  }

  const MovementKernels& kernels_ = movement_kernels();
  Samples down_;
  Samples across_;
};

std::unique_ptr<Step> plan_resize(const StepRequest& request) {
  const op::Resize& resize = *request.node.op.as<op::Resize>();
  // A region of interest can flip or leave the image, and bands have to move steadily down it.
  if (resize.coordinates == op::Coordinates::kCropAndResize) return nullptr;
  const Shape& input = request.input_shape(0);
  const Shape& output = request.output_shape();
  std::vector<op::AxisSampling> axes = op::sample_axes(resize, input, output, request.value(op::Resize::kSizesInput),
                                                       request.value(op::Resize::kScalesInput), nullptr);
  if (input.rank() < 2 || axes.size() > 2) return nullptr;
  if (axes.size() == 2 && axes[0].axis > axes[1].axis) std::swap(axes[0], axes[1]);
  const int last = axes.empty() ? 0 : axes.back().axis;
  const int down = std::max(0, input.rank() == 4 && last == 1 && axes.size() == 1 ? 1 : last - 1);
  if ((!axes.empty() && axes[0].axis < down) || std::max(input[down], input[down + 1]) > INT32_MAX) return nullptr;

  const auto image_of = [&](const Shape& shape) {
    return ImageShape{size_between(shape, 0, down), size_at(shape, down), size_at(shape, down + 1),
                      size_between(shape, down + 2, shape.rank())};
  };
  const auto samples_along = [&](int axis) {
    const auto found = std::find_if(axes.begin(), axes.end(), [&](const auto& each) { return each.axis == axis; });
    return found != axes.end() ? Samples(*found) : Samples(size_at(output, axis));
  };
  const StageInfo info{{{request.node.inputs[0], image_of(input)}}, request.node.outputs[0], image_of(output)};
  return make_pipeline(std::make_unique<ResizeStage>(info, samples_along(down), samples_along(down + 1)),
                       request.threads);
}

}  // namespace

std::unique_ptr<Kernel> make_resize(const Node& node, const Graph& graph) {
  return is_float32(node, graph) ? make_plain_kernel(plan_resize) : nullptr;
}

}  // namespace oarlock::cpu
