// Convolution and pooling.
#include <algorithm>
#include <limits>
#include <utility>

#include "core/graph/ops/image.h"
#include "core/graph/ops/linear.h"
#include "core/graph/ops/movement.h"
#include "core/import/tensorflow/call.h"

namespace oarlock::tensorflow {
namespace {

// The attributes that place a window on an image of `rank` axes.
class Layout {
 public:
  Layout(Call& call, int rank) : call_(call), rank_(rank), is_channels_first_(is_channels_first(call)) {}

  Term enter(Term x) const { return is_channels_first_ ? x.channels_last(rank_) : x; }
  Term leave(Term y) const { return is_channels_first_ ? y.channels_first(rank_) : y; }
  int first_spatial() const { return is_channels_first_ ? 2 : 1; }

  // From a list that has an entry for every axis; an empty one stands for `idle` everywhere.
  Dims spatial(const Dims& all, int64_t idle = 1) const {
    if (all.empty()) return Dims::filled(rank_ - 2, idle);
    require(all.rank() == rank_, "a window's attributes need an entry for each axis");
    support(all[0] == idle && all[is_channels_first_ ? 1 : rank_ - 1] == idle,
            "a window across the batch or the channels");
    return all.slice(first_spatial(), first_spatial() + rank_ - 2);
  }

  op::Window window(const Dims& kernel, const Dims& strides, std::string_view dilations = "dilations") const {
    Dims pads[2];
    int side = 0;
    for (const int64_t pad : call_.attribute("explicit_paddings").list().i()) pads[side++ % 2].push_back(pad);
    const bool is_same = call_.choice("padding", {"VALID", "EXPLICIT", "SAME"}) == 2;
    op::Window window{kernel,
                      spatial(strides),
                      spatial(call_.dims(dilations)),
                      spatial(pads[0], 0),
                      spatial(pads[1], 0),
                      is_same ? op::Padding::kSameUpper : op::Padding::kExplicit};
    op::check(window, rank_ - 2);
    return window;
  }

 private:
  Call& call_;
  int rank_;
  bool is_channels_first_;
};

// A filter is [kernel..., in, out].
Shape filter_shape(Term filter, int rank) {
  support(filter.type().is_known(), "a filter whose shape is not known when the model is loaded");
  require(filter.rank() == rank && filter.static_count() > 0, "its filter is empty or has the wrong number of axes");
  return *filter.type().shape;
}

// To [out, in, kernel...].
Term filter_for_ir(Term filter, int rank) {
  Dims order = axis_range(0, rank - 2);
  order.insert(0, rank - 2);
  order.insert(0, rank - 1);
  return filter.transpose(order);
}

op::Window filter_window(Call& call, const Layout& layout, int rank) {
  return layout.window(filter_shape(call.input(1), rank).slice(0, rank - 2), call.dims("strides"));
}

// x is channels-last, and the call gives the filter.
Term convolve(Call& call, Term x, const op::Window& window) {
  const int rank = window.rank() + 2;
  const Term filter = call.input(1);
  const int64_t inputs = filter.static_size(-2);
  const bool is_depthwise = call.node().op == "DepthwiseConv2dNative";
  const op::Conv conv{window, is_depthwise ? inputs : std::max<int64_t>(x.static_size(-1) / inputs, 1)};
  return x.apply(conv, {filter_for_ir(is_depthwise ? filter.reshape({0, 0, 1, -1}) : filter, rank)});
}

template <int kRank>
Term convolution(Call& call) {
  const Layout layout(call, kRank);
  return layout.leave(convolve(call, layout.enter(call.input(0)), filter_window(call, layout, kRank)));
}

// Inputs: the shape of the result, the filter, and x.
template <int kRank>
Term transposed_convolution(Call& call) {
  constexpr int kSpatial = kRank - 2;
  const Layout layout(call, kRank);
  const Term x = layout.enter(call.input(2));
  const Term filter = filter_for_ir(call.input(1), kRank);
  op::ConvTranspose conv{filter_window(call, layout, kRank)};
  const bool is_same = std::exchange(conv.window.padding, op::Padding::kExplicit) != op::Padding::kExplicit;
  const Term stated = call.input(0).cast(DType::kInt64);
  const Term wanted = stated.static_count() == kSpatial
                          ? stated
                          : stated.slice(0, layout.first_spatial(), layout.first_spatial() + kSpatial);

  Dims extents;
  for (int axis = 0; axis < kSpatial; ++axis) extents.push_back(conv.window.extent(axis));
  const Term uncut = (x.sizes(1, kRank - 1) - 1) * x.ints(conv.window.strides.span()) + x.ints(extents.span());
  const Term before = is_same ? larger(uncut - wanted, 0) / 2 : x.ints(conv.window.pads_begin.span());
  const Term after = uncut - before - wanted;
  conv.window.pads_begin = conv.window.pads_end = Dims::filled(kSpatial, 0);
  if (!after.constant().defined()) {
    return layout.leave(x.apply(conv, {filter}).apply(op::Pad{}, {0 - x.ints({0, before, 0, 0, after, 0})}));
  }
  conv.window.pads_begin = Dims(before.constant().to_ints());
  conv.window.pads_end = Dims(larger(after, 0).constant().to_ints());
  conv.output_padding = Dims(larger(0 - after, 0).constant().to_ints());
  return layout.leave(x.apply(conv, {filter}));
}

template <int kRank, op::PoolKind kKind>
Term pool(Call& call) {
  const Layout layout(call, kRank);
  const bool has_inputs = call.input_count() > 1;
  const Dims kernel = layout.spatial(has_inputs ? call.constant_dims(1, "window") : call.dims("ksize"));
  const op::Window window = layout.window(kernel, has_inputs ? call.constant_dims(2, "strides") : call.dims("strides"));
  return layout.leave(layout.enter(call.input(0)).apply(op::Pool{kKind, window}));
}

// For each position in the window, in row-major order, the image of what lies there. Padding reads as `fill`.
Terms shifted_images(Term image, const op::Window& window, double fill) {
  constexpr int64_t kMostPositions = 1 << 16;
  support(window.kernel.count() <= kMostPositions, "a window of more than 65536 positions");
  Term x = image.reshape({0, 0, 0, 0});
  for (int axis = 0; axis < 2 && window.padding != op::Padding::kExplicit; ++axis) {
    const Term total = larger(window.extent(axis) - 1 - (x.size(axis + 1) - 1) % window.strides[axis], 0);
    x = x.pad(axis + 1, total / 2, total - total / 2, x.scalar(fill));
  }
  const auto shifted = [&](Term y, int axis, int64_t position) {
    const int64_t first = position * window.dilations[axis];
    const int64_t spare = window.extent(axis) - 1 - first;
    return y.slice(axis + 1, first, spare == 0 ? INT64_MAX : -spare, window.strides[axis]);
  };
  Terms images;
  for (int64_t row = 0; row < window.kernel[0]; ++row) {
    const Term rows = shifted(x, 0, row);
    for (int64_t column = 0; column < window.kernel[1]; ++column) images.push_back(shifted(rows, 1, column));
  }
  return images;
}

Term image_patches(Call& call) {
  const Layout layout(call, 4);
  return join(shifted_images(call.input(0),
                             layout.window(layout.spatial(call.dims("ksizes")), call.dims("strides"), "rates"), 0),
              3);
}

Term dilation(Call& call) {
  const Shape shape = filter_shape(call.input(1), 3);
  const op::Window window = Layout(call, 4).window(shape.slice(0, 2), call.dims("strides"), "rates");
  const Term offsets = call.input(1).reshape({-1, shape[2]});
  Term best;
  int64_t position = 0;
  for (const Term& image : shifted_images(call.input(0), window, -std::numeric_limits<double>::infinity())) {
    const Term sum = image + offsets.at(position++);
    best = best ? larger(best, sum) : sum;
  }
  return best;
}

constexpr Conversion kConversions[] = {
    {"AvgPool", pool<4, op::PoolKind::kAverage>},
    {"AvgPool3D", pool<5, op::PoolKind::kAverage>},
    {"Conv2D", convolution<4>},
    {"Conv2DBackpropInput", transposed_convolution<4>},
    {"Conv3D", convolution<5>},
    {"Conv3DBackpropInputV2", transposed_convolution<5>},
    {"DepthwiseConv2dNative", convolution<4>},
    {"Dilation2D", dilation},
    {"ExtractImagePatches", image_patches},
    {"MaxPool", pool<4, op::PoolKind::kMax>},
    {"MaxPool3D", pool<5, op::PoolKind::kMax>},
    {"MaxPoolV2", pool<4, op::PoolKind::kMax>},
};

}  // namespace

Term dilated_convolution(Call& call) {
  Call conv(call.scope(), call.producer(0));
  if (conv.node().op != "Conv2D" && conv.node().op != "DepthwiseConv2dNative") return {};
  Call spread(call.scope(), conv.producer(0));
  if (call.input_count() != 3 || spread.node().op != "SpaceToBatchND" || is_channels_first(conv)) return {};
  const Dims block = call.constant_dims(1, "block shape");
  op::Window window = filter_window(conv, Layout(conv, 4), 4);
  const Dims ones = {1, 1};
  if (block.rank() != 2 || block != spread.constant_dims(1, "block shape") || window.strides != ones ||
      window.dilations != ones || conv.attribute("padding").s() != "VALID") {
    return {};
  }
  window.dilations = block;
  call.input(0);  // If the convolution is unsupported, so is this.
  Term x = spread.input(0);
  const Term pads = spread.input(2).cast(DType::kInt64) - call.input(2).cast(DType::kInt64);
  if (pads.reduce(op::ReduceKind::kMin, {}, false).number() >= 0.0) {
    window.pads_begin = Dims(pads.at(0, 1).constant().to_ints());
    window.pads_end = Dims(pads.at(1, 1).constant().to_ints());
  } else {
    x = x.apply(op::Pad{}, {x.ints({0, pads.at(0, 1), 0, 0, pads.at(1, 1), 0})});
  }
  return convolve(conv, x, window);
}

std::span<const Conversion> window_conversions() { return kConversions; }

}  // namespace oarlock::tensorflow
