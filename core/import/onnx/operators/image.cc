#include "core/graph/ops/image.h"

#include <array>

#include "core/graph/ops/linear.h"
#include "core/graph/ops/search.h"
#include "core/import/onnx/operator_table.h"
#include "core/import/onnx/operators/shared.h"

namespace oarlock::onnx {
namespace {

op::Window read_pool_window(SourceNode& node) {
  require(node.has("kernel_shape"), "attribute 'kernel_shape' is missing");
  op::Window window = read_window(node, node.dims("kernel_shape"));
  if (node.flag("ceil_mode")) window.rounding = op::Rounding::kCeilInside;
  return window;
}

Term pool(Term x, op::PoolKind kind, const op::Window& window) {
  const int rank = window.rank() + 2;
  return x.channels_last(rank).apply(op::Pool{kind, window}).channels_first(rank);
}

// Where each maximum lies in the flattened input.
Term maximum_positions(Term x, const op::Window& window, bool column_major) {
  const int rank = window.rank() + 2;
  Term positions = x.channels_last(rank).apply(op::PoolArgMax{window}).channels_first(rank);
  if (column_major) {
    Term reversed = positions.scalar(0);
    for (int axis = rank - 1; axis >= 2; --axis) {
      reversed = reversed * x.size(axis) + positions % x.size(axis);
      positions = positions / x.size(axis);
    }
    positions = reversed;
  }
  const Term planes = count_to(x.count(0, 2)).reshape(x.sizes(0, 2)).unsqueeze(axis_range(2, rank));
  return positions + planes * x.count(2);
}

Term max_pool(SourceNode& node) {
  const op::Window window = read_pool_window(node);
  const bool column_major = node.flag("storage_order");
  if (node.wants(1)) node.set_output(1, maximum_positions(node.input(0), window, column_major));
  return pool(node.input(0), op::PoolKind::kMax, window);
}

Term channels_last_max_pool(SourceNode& node) {
  return node.input(0).apply(op::Pool{op::PoolKind::kMax, read_pool_window(node)});
}

Term average(SourceNode& node) { return average_pool(node, node.input(0)); }

// Sums by convolving each channel with ones, since an average's divisor varies at the edges.
Term lp_pool(SourceNode& node) {
  const auto p = static_cast<double>(node.integer("p", 2));
  const op::Window window = read_pool_window(node);
  const Term x = node.input(0);
  const int rank = window.rank() + 2;
  const Term powers = x.widened().unary(op::UnaryKind::kAbs).binary(op::BinaryKind::kPow, p);
  const Term planes = powers.reshape(x.ints({x.count(0, 2), x.sizes(2), 1}));
  const Term ones = powers.scalar(1).expand(x.ints({1, 1, x.ints(window.kernel.span())}));
  const Term sums = planes.apply(op::Conv{window}, {ones});
  return sums.reshape(x.ints({x.sizes(0, 2), sums.sizes(1, rank - 1)}))
      .binary(op::BinaryKind::kPow, 1 / p)
      .cast(x.dtype());
}

template <op::ReduceKind kKind>
Term global_pool(SourceNode& node) {
  return node.input(0).reduce(kKind, trailing_axes(node.input(0), 2), true);
}

Term global_lp_pool(SourceNode& node) {
  const auto p = static_cast<double>(node.integer("p", 2));
  const Term x = node.input(0);
  const Term powers = x.cast(DType::kFloat64).unary(op::UnaryKind::kAbs).binary(op::BinaryKind::kPow, p);
  const Term sums = powers.reduce(op::ReduceKind::kSum, trailing_axes(x, 2), true);
  return sums.binary(op::BinaryKind::kPow, 1 / p).cast(x.dtype());
}

// Exporters pass an empty tensor for an input that they mean to omit.
Term unless_empty(Term term) { return term && term.static_count() != 0 ? term : Term(); }

// Drops the batch and channel axes if they stay as they are, which lets the passes treat it as an image operator.
void drop_unchanged_axes(op::Resize& resize, Term x, Term& sizes, Term& scales) {
  if (resize.coordinates == op::Coordinates::kCropAndResize || resize.aspect != op::AspectPolicy::kStretch) return;
  Term& target = sizes ? sizes : scales;
  int unchanged = 0;
  while (unchanged < 2 && unchanged + 1 < resize.axes.rank() && target.static_count() == resize.axes.rank()) {
    const std::optional<double> entry = target.at(unchanged).number();
    if (entry != (sizes ? static_cast<double>(x.static_size(resize.axes[unchanged])) : 1.0)) break;
    ++unchanged;
  }
  if (unchanged == 0) return;
  target = target.slice(0, unchanged, INT64_MAX);
  resize.axes = resize.axes.slice(unchanged, resize.axes.rank());
}

Term resample(op::Resize resize, Term x, Term sizes, Term scales, Term region) {
  require(sizes || scales, "it has neither sizes nor scales");
  if (sizes) scales = {};
  if (resize.axes.empty()) {
    const int64_t listed = (sizes ? sizes : scales).static_count();
    resize.axes =
        axis_range(0, x.type().shape || listed < 0 || listed > kMaxRank ? x.rank() : static_cast<int>(listed));
  }
  for (int64_t& axis : resize.axes) axis = axis < 0 ? normalize_axis(axis, x.rank()) : axis;
  drop_unchanged_axes(resize, x, sizes, scales);
  const bool crops = resize.coordinates == op::Coordinates::kCropAndResize;
  return x.apply(resize, {sizes, scales, crops ? region.cast(DType::kFloat32) : Term()});
}

// Also Resize in opset 10.
Term upsample(SourceNode& node) {
  op::Resize resize{.coordinates = op::Coordinates::kAsymmetric, .rounding = op::NearestRounding::kFloor};
  if (node.choice("mode", {"nearest", "linear", "bilinear"}) != 0) resize.interpolation = op::Interpolation::kLinear;
  const std::span<const float> listed = node.reals("scales");
  const Term scales = listed.empty() ? node.input(1) : node.constant(Tensor::from({std::ssize(listed)}, listed));
  // Its nearest mode rounds up along axes that shrink.
  if (const Tensor known = scales.constant();
      resize.interpolation == op::Interpolation::kNearest && known.dtype() == DType::kFloat32 &&
      std::ranges::any_of(known.values<float>(), [](float s) { return s < 1; })) {
    const Term grown = resample(resize, node.input(0), {}, larger(scales, 1), {});
    resize.rounding = op::NearestRounding::kCeil;
    return resample(resize, grown, {}, smaller(scales, 1), {});
  }
  return resample(resize, node.input(0), {}, scales, {});
}

Term resize(SourceNode& node) {
  if (node.opset() < 11) return upsample(node);
  using enum op::Interpolation;
  using enum op::Coordinates;
  using enum op::NearestRounding;
  using enum op::AspectPolicy;
  const op::Resize attributes{
      node.dims("axes"),
      node.option<op::Interpolation>("mode", {{"nearest", kNearest}, {"linear", kLinear}, {"cubic", kCubic}}),
      node.option<op::Coordinates>("coordinate_transformation_mode", {{"half_pixel", kHalfPixel},
                                                                      {"half_pixel_symmetric", kHalfPixelSymmetric},
                                                                      {"pytorch_half_pixel", kPytorchHalfPixel},
                                                                      {"align_corners", kAlignCorners},
                                                                      {"asymmetric", kAsymmetric},
                                                                      {"tf_half_pixel_for_nn", kHalfPixelForNearest},
                                                                      {"tf_crop_and_resize", kCropAndResize}}),
      node.option<op::NearestRounding>(
          "nearest_mode",
          {{"round_prefer_floor", kHalfDown}, {"round_prefer_ceil", kHalfUp}, {"floor", kFloor}, {"ceil", kCeil}}),
      node.option<op::AspectPolicy>("keep_aspect_ratio_policy",
                                    {{"stretch", kStretch}, {"not_larger", kNotLarger}, {"not_smaller", kNotSmaller}}),
      node.real("cubic_coeff_a", -0.75F),
      node.real("extrapolation_value", 0.0F),
      node.flag("exclude_outside"),
      node.flag("antialias"),
  };
  return resample(attributes, node.input(0), unless_empty(node.input(3)), unless_empty(node.input(2)), node.input(1));
}

constexpr auto kOperators = std::to_array<Operator>({
    {"AveragePool", average},
    {"GlobalAveragePool", global_pool<op::ReduceKind::kMean>},
    {"GlobalLpPool", global_lp_pool},
    {"GlobalMaxPool", global_pool<op::ReduceKind::kMax>},
    {"LpPool", lp_pool},
    {"MaxPool", max_pool},
    {"Resize", resize},
    {"Upsample", upsample},
    {"com.microsoft.NhwcMaxPool", channels_last_max_pool},
});

}  // namespace

Term average_pool(SourceNode& node, Term x) {
  const bool counts_padding = node.flag("count_include_pad");
  const op::Window window = read_pool_window(node);
  // What a last window hangs beyond the padding is not counted, as in PyTorch, the usual source of such models. It has
  // no dilated pooling, and there the standard counts the overhang while other runtimes do not.
  support(
      !counts_padding || window.rounding == op::Rounding::kFloor || window.dilations == Dims::filled(window.rank(), 1),
      "dilations with both ceil_mode and count_include_pad have no agreed meaning");
  return pool(x, counts_padding ? op::PoolKind::kAveragePadded : op::PoolKind::kAverage, window);
}

std::span<const Operator> image_operators() { return kOperators; }

}  // namespace oarlock::onnx
