// Bilinear samples of an image, at points that are data.
#include <array>
#include <cmath>

#include "core/backends/cpu/kernels/movement.h"
#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/stage.h"
#include "core/backends/cpu/steps.h"
#include "core/graph/ops/sampling.h"

namespace oarlock::cpu {
namespace {

// The two pixels around a coordinate, but for any that are zeros.
struct Neighbours {
  std::array<int32_t, 2> pixels{};
  std::array<float, 2> weights{};
  size_t count = 0;

  Neighbours(float coordinate, size_t size, op::Border border) {
    const double x = op::bounded(coordinate);
    const auto first = static_cast<int64_t>(x) - (x < static_cast<double>(static_cast<int64_t>(x)) ? 1 : 0);
    for (const int64_t index : {first, first + 1}) {
      const int64_t inside = std::clamp<int64_t>(index, 0, static_cast<int64_t>(size) - 1);
      pixels[count] = static_cast<int32_t>(inside);
      weights[count] = static_cast<float>(1 - std::abs(static_cast<double>(index) - x));
      count += inside == index || border == op::Border::kEdge ? 1 : 0;
    }
  }
};

std::unique_ptr<Step> plan_grid_sample(const StepRequest& request) {
  if (request.input_shape(0).rank() != 4) return nullptr;
  const ImageShape image = ImageShape::of(request.input_shape(0));
  if (image.height * image.width > INT32_MAX) return nullptr;
  const size_t points = static_cast<size_t>(request.input_shape(1).count()) / 2;
  const auto size = static_cast<double>(points * image.channels);
  return make_loop_step({.items = points, .flops = 8 * size, .moved = 2 * size}, request.threads,
                        [=, &node = request.node, &kernels = movement_kernels(), per_image = points / image.images](
                            const StepContext& context, Range items, std::byte*) {
                          const op::Border border = node.op.as<op::GridSample>()->border;
                          const InRows coordinates{context.data(node.inputs[1]), 2};
                          const OutRows output{context.data(node.outputs[0]), image.channels};
                          for (size_t point = items.begin; point < items.end; ++point) {
                            const Neighbours across(coordinates.row(point)[0], image.width, border);
                            const Neighbours down(coordinates.row(point)[1], image.height, border);
                            std::array<int32_t, 4> indices{};
                            std::array<float, 4> weights{};
                            size_t taps = 0;
                            for (size_t y = 0; y < down.count; ++y) {
                              for (size_t x = 0; x < across.count; ++x, ++taps) {
                                indices[taps] = down.pixels[y] * static_cast<int32_t>(image.width) + across.pixels[x];
                                weights[taps] = down.weights[y] * across.weights[x];
                              }
                            }
                            kernels.blend(
                                ImageView::of(context.data(node.inputs[0]), image, point / per_image).pixels(0),
                                {indices.data(), weights.data(), taps}, output.from(point), 1, image.channels);
                          }
                        });
}

}  // namespace

std::unique_ptr<Kernel> make_grid_sample(const Node& node, const Graph& graph) {
  const op::GridSample& sample = *node.op.as<op::GridSample>();
  const bool is_common = sample.interpolation == op::Interpolation::kLinear &&
                         (sample.border == op::Border::kZeros || sample.border == op::Border::kEdge);
  const bool has_float_points = graph.values[node.inputs[1]].type.dtype == DType::kFloat32;
  return is_common && has_float_points && is_float32(node, graph) ? make_plain_kernel(plan_grid_sample) : nullptr;
}

}  // namespace oarlock::cpu
