// Convolution, pooling and resizing.
#include "core/graph/ops/image.h"

#include <algorithm>
#include <cmath>

#include "core/graph/ops/linear.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/reduction.h"
#include "core/graph/ops/search.h"
#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

// Moves an operator's images into the IR's layout and back.
class Layout {
 public:
  Layout(Call& call, Builder& builder, std::string_view attribute, int spatial)
      : builder_(builder), spatial_(spatial), is_last_(is_channels_last(call, attribute)) {}

  ValueId enter(ValueId x) const { return is_last_ ? x : builder_.to_channels_last(x, spatial_ + 2); }
  ValueId leave(ValueId x) const { return is_last_ ? x : builder_.to_channels_first(x, spatial_ + 2); }
  Dims spatial_axes() const { return Dims{1, 2, 3}.slice(0, spatial_); }

 private:
  Builder& builder_;
  int spatial_;
  bool is_last_;
};

Dims per_axis(Call& call, std::string_view name, int spatial, int64_t fallback) {
  const Dims values = call.dims(name);
  if (values.empty()) return Dims::filled(spatial, fallback);
  Call::require(values.rank() == spatial, "its attribute ", name, " must have ", spatial, " entries");
  return values;
}

Dims kernel_of(Builder& builder, ValueId filter, int spatial) {
  const std::optional<Shape> shape = builder.type(filter).shape;
  if (!shape || (shape->rank() == spatial + 2 && !shape->slice(2, spatial + 2).is_known())) {
    Call::unsupported("the size of its filter is not known when the model is loaded");
  }
  Call::require(shape->rank() == spatial + 2, "its filter must have ", spatial + 2, " axes");
  return shape->slice(2, spatial + 2);
}

template <int kSpatial>
void convolution(Call& call, Builder& builder) {
  const Layout layout(call, builder, "data_format", kSpatial);
  const ValueId filter = call.input("Filter");
  const op::Conv conv{read_window(call, kernel_of(builder, filter, kSpatial)), call.integer("groups", 1)};
  const ValueId x = layout.enter(call.input("Input"));
  call.set_output("Output", layout.leave(builder.add(conv, {x, filter, call.optional_input("Bias")})));
}

template <int kSpatial>
void transposed_convolution(Call& call, Builder& builder) {
  const Layout layout(call, builder, "data_format", kSpatial);
  const ValueId filter = call.input("Filter");
  op::ConvTranspose conv{read_window(call, kernel_of(builder, filter, kSpatial)), call.integer("groups", 1)};
  conv.output_padding = call.dims("output_padding");
  // Paddle pads as a forward convolution of the input would, which no other format does.
  const bool has_strides = conv.window.strides != Dims::filled(kSpatial, 1);
  if (conv.window.padding != op::Padding::kExplicit && has_strides) Call::unsupported("SAME padding with strides");
  const Dims size = call.dims("output_size");
  if (!size.empty()) {
    // A requested size lies within one stride above the natural one, so the largest result is cut down to it.
    conv.output_padding = conv.window.strides;
    for (int64_t& extra : conv.output_padding) extra = std::max<int64_t>(extra, 1) - 1;
  }
  ValueId y = builder.add(conv, {layout.enter(call.input("Input")), filter, call.optional_input("Bias")});
  if (!size.empty()) {
    y = builder.add(op::Slice{}, {y, builder.ints(Dims::filled(kSpatial, 0).span()), builder.ints(size.span()),
                                  builder.ints(layout.spatial_axes().span())});
  }
  call.set_output("Output", layout.leave(y));
}

bool may_be_uneven(const op::Window& window) {
  if (window.padding == op::Padding::kExplicit) return window.pads_begin != window.pads_end;
  return window.strides != Dims::filled(window.rank(), 1) ||
         std::ranges::any_of(window.kernel, [](int64_t size) { return size % 2 == 0; });
}

template <int kSpatial>
void pool(Call& call, Builder& builder) {
  const Layout layout(call, builder, "data_format", kSpatial);
  const std::string_view type = call.text("pooling_type", "max");
  if (type != "max" && type != "avg") Call::unsupported("the pooling type ", quote(type));
  const bool is_max = type == "max";
  const bool is_adaptive = call.flag("adaptive");
  const bool excludes_padding = call.flag("exclusive", true);
  op::Window window = read_window(call, per_axis(call, "ksize", kSpatial, 1));
  window.rounding = call.flag("ceil_mode") ? op::Rounding::kCeil : op::Rounding::kTowardZero;

  const ValueId x = layout.enter(call.input("X"));
  ValueId y = kNoValue;
  if (call.flag("global_pooling") || (is_adaptive && window.kernel == Dims::filled(kSpatial, 1))) {
    y = builder.add(op::Reduce{is_max ? op::ReduceKind::kMax : op::ReduceKind::kMean, true},
                    {x, builder.ints(layout.spatial_axes().span())});
  } else if (is_adaptive) {
    y = builder.add(op::AdaptivePool{is_max ? op::PoolKind::kMax : op::PoolKind::kAverage, window.kernel}, {x});
  } else {
    // Paddle's CPU kernel then counts the leading padding at both ends, and its other kernels do not.
    if (!is_max && !excludes_padding && may_be_uneven(window)) Call::unsupported("counting uneven padding");
    const op::PoolKind average = excludes_padding ? op::PoolKind::kAverage : op::PoolKind::kAveragePadded;
    y = builder.add(op::Pool{is_max ? op::PoolKind::kMax : average, window}, {x});
  }
  call.set_output("Out", layout.leave(y));
}

// Adaptive max pooling is saved as this too. Its indices are not computed.
void max_pool_with_index(Call& call, Builder& builder) {
  if (call.flag("ceil_mode")) Call::unsupported("ceil_mode");
  pool<2>(call, builder);
  if (call.flag("adaptive") || call.flag("global_pooling")) return;
  const op::PoolArgMax find{read_window(call, per_axis(call, "ksize", 2, 1))};
  call.set_optional("Mask", call.term("X").channels_last(4).apply(find).channels_first(4).cast(DType::kInt32));
}

op::Resize read_sampling(Call& call, op::Interpolation interpolation) {
  op::Resize resize{.interpolation = interpolation};
  const bool aligns_corners = call.flag("align_corners", true);
  const bool uses_centres = call.integer("align_mode", 1) == 0;
  if (aligns_corners) {
    resize.coordinates = op::Coordinates::kAlignCorners;
    resize.rounding = op::NearestRounding::kHalfUp;
  } else if (interpolation == op::Interpolation::kCubic ||
             (interpolation == op::Interpolation::kLinear && uses_centres)) {
    resize.coordinates = op::Coordinates::kPaddleHalfPixel;
  } else {
    resize.coordinates = op::Coordinates::kAsymmetric;
    resize.rounding = op::NearestRounding::kFloor;
  }
  call.ignore({"interp_method"});
  return resize;
}

// One factor for each spatial axis, or kNoValue.
ValueId read_scales(Call& call, Builder& builder, int spatial) {
  const std::vector<double> listed = call.reals("scale");
  ValueId scales = call.optional_input("Scale");
  if (scales == kNoValue) {
    if (listed.empty() || listed[0] <= 0) return kNoValue;
    scales = builder.constant(Tensor::from<double>({static_cast<int64_t>(listed.size())}, listed));
  }
  return builder.add(op::Expand{}, {builder.cast(scales, DType::kFloat32), builder.ints({spatial})});
}

bool holds_whole_numbers(const Tensor& scales) {
  return scales.defined() &&
         std::ranges::all_of(scales.values<float>(), [](float scale) { return scale == std::floor(scale); });
}

template <op::Interpolation kInterpolation, int kSpatial>
void interpolate(Call& call, Builder& builder) {
  const Layout layout(call, builder, "data_layout", kSpatial);
  op::Resize resize = read_sampling(call, kInterpolation);
  resize.axes = layout.spatial_axes();
  const ValueId x = layout.enter(call.input("X"));
  const Dims fixed{call.integer("out_d", -1), call.integer("out_h", -1), call.integer("out_w", -1)};
  ValueId scales = read_scales(call, builder, kSpatial);
  ValueId sizes = call.integer_tensor("size", {"SizeTensor", "OutSize"});
  if (builder.type(sizes).shape != Shape{0}) {
    scales = kNoValue;
  } else if (scales == kNoValue) {
    sizes = builder.ints(fixed.slice(3 - kSpatial, 3).span());
  } else if (holds_whole_numbers(builder.constant_of(scales)) ||
             (call.type().ends_with("_v2") && resize.coordinates != op::Coordinates::kAlignCorners)) {
    sizes = kNoValue;
  } else {
    // Here the factor only sets the size, and the samples are spaced by the ratio of the sizes.
    const ValueId input =
        builder.add(op::Gather{0}, {builder.add(op::ShapeOf{}, {x}), builder.ints(resize.axes.span())});
    const ValueId scaled = builder.binary(op::BinaryKind::kMul, builder.cast(input, DType::kFloat32), scales);
    sizes = builder.cast(scaled, DType::kInt64);
    scales = kNoValue;
  }
  call.set_output("Out", layout.leave(builder.add(resize, {x, sizes, scales})));
}

void shuffle_channels(Call& call, Builder& builder) {
  const Layout layout(call, builder, "data_format", 2);
  const int64_t groups = call.integer(call.type() == "shuffle_channel" ? "group" : "groups", 1);
  const ValueId grouped = builder.reshape(layout.enter(call.input("X")), {0, 0, 0, groups, -1});
  call.set_output("Out", layout.leave(builder.reshape(builder.transpose(grouped, {0, 1, 2, 4, 3}), {0, 0, 0, -1})));
}

using enum op::Interpolation;

constexpr Conversion kConversions[] = {
    {"conv2d", convolution<2>},
    {"depthwise_conv2d", convolution<2>},
    {"conv3d", convolution<3>},
    {"conv2d_transpose", transposed_convolution<2>},
    {"depthwise_conv2d_transpose", transposed_convolution<2>},
    {"conv3d_transpose", transposed_convolution<3>},
    {"pool2d", pool<2>},
    {"max_pool2d_with_index", max_pool_with_index},
    {"pool3d", pool<3>},
    {"nearest_interp", interpolate<kNearest, 2>},
    {"nearest_interp_v2", interpolate<kNearest, 2>},
    {"linear_interp_v2", interpolate<kLinear, 1>},
    {"bilinear_interp", interpolate<kLinear, 2>},
    {"bilinear_interp_v2", interpolate<kLinear, 2>},
    {"trilinear_interp_v2", interpolate<kLinear, 3>},
    {"bicubic_interp_v2", interpolate<kCubic, 2>},
    {"shuffle_channel", shuffle_channels},
    {"channel_shuffle", shuffle_channels},
};

}  // namespace

std::span<const Conversion> image_conversions() { return kConversions; }

op::Window read_window(Call& call, const Dims& kernel) {
  const int spatial = kernel.rank();
  op::Window window = op::Window::dense(kernel);
  window.strides = per_axis(call, "strides", spatial, 1);
  window.dilations = per_axis(call, "dilations", spatial, 1);
  const Dims pads = call.dims("paddings");
  const std::string_view algorithm = call.text("padding_algorithm", "EXPLICIT");
  if (algorithm == "SAME") {
    window.padding = op::Padding::kSameUpper;
    window.dilations = Dims::filled(spatial, 1);  // Paddle drops them.
  } else if (algorithm != "VALID" && !pads.empty()) {
    // One entry for both ends of each axis, or the start and the end of each in turn.
    const int step = pads.rank() / spatial;
    Call::require(pads.rank() == spatial || pads.rank() == 2 * spatial, "its paddings ", pads, " are malformed");
    for (int axis = 0; axis < spatial; ++axis) {
      window.pads_begin[axis] = pads[axis * step];
      window.pads_end[axis] = pads[axis * step + step - 1];
    }
  }
  return window;
}

bool is_channels_last(Call& call, std::string_view name) {
  const std::string_view layout = call.text(name, "NCHW");
  if (layout == "AnyLayout" || layout.starts_with("NC")) return false;
  if (!layout.starts_with('N') || !layout.ends_with('C')) Call::unsupported("the layout ", quote(layout));
  return true;
}

}  // namespace oarlock::paddle
