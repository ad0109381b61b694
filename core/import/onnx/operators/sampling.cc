// Operators that read or write images at computed positions.
#include "core/graph/ops/sampling.h"

#include <array>

#include "core/graph/ops/indexing.h"
#include "core/graph/ops/movement.h"
#include "core/graph/patches.h"
#include "core/import/onnx/operator_table.h"
#include "core/import/onnx/operators/shared.h"

namespace oarlock::onnx {
namespace {

int spatial_rank(int64_t count) {
  support(count >= 1 && count <= 4, "the number of spatial axes must be known when the model is loaded, and at most 4");
  return static_cast<int>(count);
}

Term grid_sample(SourceNode& node) {
  using enum op::Interpolation;
  constexpr std::array kModes = {kLinear, kLinear, kCubic, kCubic, kNearest};
  const bool aligned = node.flag("align_corners");
  const std::array borders = {op::Border::kZeros, op::Border::kEdge,
                              aligned ? op::Border::kReflect : op::Border::kSymmetric};
  const op::GridSample sample{kModes[node.choice("mode", {"linear", "bilinear", "cubic", "bicubic", "nearest"})],
                              borders[node.choice("padding_mode", {"zeros", "border", "reflection"})]};
  return sample_grid(sample, node.input(0), node.input(1), aligned);
}

Term affine_grid(SourceNode& node) {
  const Term theta = node.input(0).cast(DType::kFloat64);
  const int rank =
      spatial_rank(theta.static_size(1) != kUnknownDim ? theta.static_size(1) : node.input(1).static_count() - 2);
  const Term sizes = node.input(1).slice(0, 2, 2 + rank);
  const Term shape = theta.ints({sizes, 1});
  const Term ones = theta.scalar(1).expand(shape);
  std::vector<Term> columns;
  for (int axis = rank - 1; axis >= 0; --axis) {
    const Term size = sizes.at(axis).cast(DType::kFloat64);
    const Term twice = count_to(sizes.at(axis)).cast(DType::kFloat64) * 2;
    const Term coordinates = (node.flag("align_corners") ? twice / larger(size - 1, 1) : (twice + 1) / size) - 1;
    columns.push_back(coordinates.along(ones, axis).expand(shape));
  }
  columns.push_back(ones);
  const Term points = matmul(join(columns, -1).reshape({-1, rank + 1}), theta, true);
  return points.reshape(theta.ints({theta.size(0), sizes, rank})).cast(node.input(0).dtype());
}

Term pool_regions(const op::RegionPool& pool, Term x, Term regions, Term images) {
  return x.channels_last(4).apply(pool, {regions, images}).channels_first(4);
}

Term roi_align(SourceNode& node) {
  const op::RegionPool pool{
      node.choice("mode", {"avg", "max"}) == 0 ? op::RegionPooling::kAlignedAverage : op::RegionPooling::kAlignedMax,
      node.integer("output_height", 1),
      node.integer("output_width", 1),
      node.real("spatial_scale", 1.0F),
      node.integer("sampling_ratio", 0),
      node.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}, node.opset() < 16 ? 1 : 0) ==
          0,
  };
  return pool_regions(pool, node.input(0), node.input(1), node.input(2));
}

Term max_roi_pool(SourceNode& node) {
  const Dims size = node.dims("pooled_shape");
  require(size.rank() == 2, "pooled_shape must have two entries");
  const op::RegionPool pool{op::RegionPooling::kMax, size[0], size[1], node.real("spatial_scale", 1.0F)};
  return pool_regions(pool, node.input(0), node.input(1).slice(1, 1, 5), node.input(1).at(0, 1).cast(DType::kInt64));
}

Term col2im(SourceNode& node) {
  const Term x = node.input(0);
  const Term kernel = node.input(2);
  const int rank = spatial_rank(kernel.static_count());
  const op::Window window = read_window(node, Dims::filled(rank, 1));
  const Term begin = x.ints(window.pads_begin.span());
  const Term end = x.ints(window.pads_end.span());
  const Term padded = node.input(1) + begin + end;
  const Term windows =
      (padded - (kernel - 1) * x.ints(window.dilations.span()) - 1) / x.ints(window.strides.span()) + 1;
  Term positions = kernel.scalar(0);
  for (int axis = 0; axis < rank; ++axis)
    positions = positions * padded.at(axis) + window_coordinates(window, kernel, windows, axis);
  const Term updates = x.reshape(x.ints({x.size(0), -1, positions.count()}));
  const Term blank =
      x.scalar(0).expand(x.ints({updates.sizes(0, 2), padded.reduce(op::ReduceKind::kProduct, {}, true)}));
  const Term sums =
      blank.apply(op::ScatterElements{2, op::BinaryKind::kAdd}, {positions.flat().expand(updates.shape()), updates});
  return sums.reshape(x.ints({updates.sizes(0, 2), padded})).apply(op::Pad{}, {0 - x.ints({0, 0, begin, 0, 0, end})});
}

// Samples each window at its shifted positions, then multiplies those patches by the weights.
Term deform_conv(SourceNode& node) {
  const Term weights = node.input(1);
  const op::Window window = read_window(node, read_kernel(node, weights));
  spatial_rank(window.rank());
  const Term y = deformable_convolution(node.input(0), weights, node.input(2), node.input(4), window,
                                        node.integer("group", 1), node.integer("offset_group", 1));
  return node.input(3) ? y + node.input(3).along(y, 1) : y;
}

Term max_unpool(SourceNode& node) {
  const Term x = node.input(0);
  const op::Window window = read_window(node, node.dims("kernel_shape"));
  const auto list = [&](const Dims& dims) { return x.ints(dims.span()); };
  const Term spatial =
      (x.sizes(2) - 1) * list(window.strides) + list(window.kernel) - list(window.pads_begin) - list(window.pads_end);
  const Term shape = node.input(2) ? node.input(2) : x.ints({x.sizes(0, 2), spatial});
  return x.scalar(0).expand(shape).flat().apply(op::ScatterElements{}, {node.input(1).flat(), x.flat()}).reshape(shape);
}

constexpr auto kOperators = std::to_array<Operator>({
    {"AffineGrid", affine_grid},
    {"Col2Im", col2im},
    {"DeformConv", deform_conv},
    {"GridSample", grid_sample},
    {"MaxRoiPool", max_roi_pool},
    {"MaxUnpool", max_unpool},
    {"RoiAlign", roi_align},
});

}  // namespace

std::span<const Operator> sampling_operators() { return kOperators; }

}  // namespace oarlock::onnx
