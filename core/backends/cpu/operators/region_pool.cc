// RoIAlign. Bilinear samples are separable, so a cell is one weighted sum in which each pixel is read once.
#include <algorithm>

#include "core/backends/cpu/kernels/movement.h"
#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/steps.h"
#include "core/backends/reference/strided.h"
#include "core/graph/ops/sampling.h"

namespace oarlock::cpu {
namespace {

// Gives each pixel along one axis its share of a cell, and returns those that may have any.
Range weigh_pixels(const op::RegionPool& pool, float low, float high, size_t cell, int64_t cells,
                   std::span<float> weights) {
  std::ranges::fill(weights, 0.0F);
  Range used{weights.size(), 0};
  const auto add = [&](double position) {
    const auto before = static_cast<size_t>(position);
    const size_t after = std::min(before + 1, weights.size() - 1);
    const auto fraction = static_cast<float>(position - static_cast<double>(before));
    weights[before] += 1 - fraction;
    weights[after] += fraction;
    used = {std::min(used.begin, before), std::max(used.end, after + 1)};
  };
  const double count = pool.visit_samples(low, high, static_cast<int64_t>(cell), cells, std::ssize(weights), add);
  for (size_t i = used.begin; i < used.end; ++i) weights[i] /= static_cast<float>(count);
  return used;
}

class RegionStep : public Step {
 public:
  explicit RegionStep(const StepRequest& request)
      : node_(request.node),
        has_wide_indices_(request.dtype(2) == DType::kInt64),
        regions_(size_at(request.input_shape(1), 0)),
        images_(request.input_shape(0)[0]),
        height_(size_at(request.input_shape(0), 1)),
        width_(size_at(request.input_shape(0), 2)),
        channels_(size_at(request.input_shape(0), 3)) {
    const auto size = static_cast<double>(request.output_shape().count());
    const size_t words = height_ + width_ + 2 * height_ * width_;
    loop_ = make_loop_step({.items = regions_,
                            .flops = 16 * size,
                            .moved = 8 * size,
                            .scratch_bytes = checked_product(words, sizeof(float))},
                           request.threads, [this](const StepContext& context, Range regions, std::byte* scratch) {
                             for (size_t region = regions.begin; region < regions.end; ++region)
                               pool_region(context, region, scratch);
                           });
  }

  size_t prepare() override { return loop_->prepare(); }
  double flops() const override { return loop_->flops(); }

  void run(const StepContext& context) const override {
    for (size_t region = 0; region < regions_; ++region) {
      reference::wrap_index(image_of(context, region), images_);
    }
    loop_->run(context);
  }

 private:
  int64_t image_of(const StepContext& context, size_t region) const {
    const ValueId indices = node_.inputs[2];
    return has_wide_indices_ ? context.data<int64_t>(indices)[region] : context.data<int32_t>(indices)[region];
  }

  void pool_region(const StepContext& context, size_t region, std::byte* scratch) const {
    const std::span down(reinterpret_cast<float*>(scratch), height_);
    const std::span across(down.data() + height_, width_);
    float* weights = across.data() + width_;
    auto* pixels = reinterpret_cast<int32_t*>(weights + height_ * width_);

    const auto image = static_cast<size_t>((image_of(context, region) + images_) % images_);
    const InRows input = InRows{context.data(node_.inputs[0]), channels_}.from(image * height_ * width_);
    const auto cells_down = static_cast<size_t>(pool_.height);
    const auto cells_across = static_cast<size_t>(pool_.width);
    const OutRows output = OutRows{context.data(node_.outputs[0]), channels_}.from(region * cells_down * cells_across);
    const float* box = context.data(node_.inputs[1]) + 4 * region;
    for (size_t row = 0; row < cells_down; ++row) {
      const Range rows = weigh_pixels(pool_, box[1], box[3], row, pool_.height, down);
      for (size_t column = 0; column < cells_across; ++column) {
        const Range columns = weigh_pixels(pool_, box[0], box[2], column, pool_.width, across);
        size_t taps = 0;
        for (size_t y = rows.begin; y < rows.end; ++y) {
          for (size_t x = columns.begin; down[y] != 0 && x < columns.end; ++x) {
            pixels[taps] = static_cast<int32_t>(y * width_ + x);
            weights[taps] = down[y] * across[x];
            taps += across[x] != 0 ? 1 : 0;
          }
        }
        const OutRows cell = output.from(row * cells_across + column);
        if (taps == 0) std::fill_n(cell.data, channels_, 0.0F);
        if (taps > 0) kernels_.blend(input, {pixels, weights, taps}, cell, 1, channels_);
      }
    }
  }

  const MovementKernels& kernels_ = movement_kernels();
  const Node& node_;
  op::RegionPool pool_ = *node_.op.as<op::RegionPool>();
  bool has_wide_indices_;
  size_t regions_;
  int64_t images_;
  size_t height_;
  size_t width_;
  size_t channels_;
  std::unique_ptr<Step> loop_;
};

std::unique_ptr<Step> plan_regions(const StepRequest& request) {
  if (request.dtype(1) != DType::kFloat32 || request.input_shape(0).count(1, 3) > INT32_MAX / 4) return nullptr;
  return std::make_unique<RegionStep>(request);
}

}  // namespace

std::unique_ptr<Kernel> make_region_pool(const Node& node, const Graph& graph) {
  const bool averages = node.op.as<op::RegionPool>()->pooling == op::RegionPooling::kAlignedAverage;
  return averages && is_float32(node, graph) ? make_plain_kernel(plan_regions) : nullptr;
}

}  // namespace oarlock::cpu
