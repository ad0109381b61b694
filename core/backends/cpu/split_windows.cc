#include "core/backends/cpu/split_windows.h"

#include <algorithm>
#include <map>
#include <vector>

#include "core/backends/cpu/operators/image_window.h"
#include "core/backends/cpu/operators/product.h"
#include "core/backends/cpu/steps.h"
#include "core/backends/reference/reference.h"
#include "core/graph/ops/image.h"
#include "core/graph/ops/linear.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/sequence.h"

namespace oarlock::cpu {
namespace {

constexpr int64_t kMaxKernelDepth = 32;  // Each takes a few nodes. It bounds the padding too, which is made real.

// A window of two axes that are these of another. An axis of -1 passes its pixels through.
op::Window pick_axes(const op::Window& window, int down, int across) {
  const auto pick = [&](const Dims& dims, int64_t plain) {
    const auto at = [&](int axis) { return axis < 0 || axis >= dims.rank() ? plain : dims[axis]; };
    return Dims{at(down), at(across)};
  };
  return {pick(window.kernel, 1),
          pick(window.strides, 1),
          pick(window.dilations, 1),
          pick(window.pads_begin, 0),
          pick(window.pads_end, 0),
          window.padding,
          window.rounding};
}

// Reshapes with sizes that may not be known until a run.
class Reshaper {
 public:
  explicit Reshaper(Rewriter& rewriter) : rewriter_(rewriter) {}

  ValueId sizes(ValueId x, std::initializer_list<int64_t> axes) const {
    return rewriter_.add(op::Gather{}, {rewriter_.add(op::ShapeOf{}, {x}), rewriter_.ints(axes)});
  }
  ValueId product(ValueId a, ValueId b) const { return rewriter_.binary(op::BinaryKind::kMul, a, b); }
  ValueId reshape(ValueId x, std::vector<ValueId> parts) const {
    return rewriter_.add(op::Reshape{false}, {x, rewriter_.add(op::Concat{0}, std::move(parts))});
  }
  // [N, D, H, W, C] as [N * D, H, W, C].
  ValueId as_images(ValueId volume) const {
    return reshape(volume, {product(sizes(volume, {0}), sizes(volume, {1})), sizes(volume, {2, 3, 4})});
  }

 private:
  Rewriter& rewriter_;
};

ValueId weights_at(Rewriter& rewriter, const Node& node, int64_t depth) {
  return rewriter.add(op::Gather{2},
                      {node.inputs[op::kWeightInput], rewriter.scalar(static_cast<double>(depth), DType::kInt64)});
}

// The activation has to follow a residual, which keeps its five axes.
op::Unary inner_activation(const Node& node, const op::Unary& activation) {
  return node.input(op::kResidualInput) == kNoValue ? activation : op::Unary{};
}

void replace_product(Rewriter& rewriter, const Node& node, const op::Unary& activation, ValueId volume) {
  if (const ValueId residual = node.input(op::kResidualInput); residual != kNoValue) {
    volume = rewriter.binary(op::BinaryKind::kAdd, volume, residual);
    if (!activation.is_identity()) volume = rewriter.add(activation, {volume});
  }
  rewriter.replace(node.outputs[0], volume);
}

void split_conv(Rewriter& rewriter, const Node& node, const op::Conv& conv, const std::optional<Shape>& shape) {
  ValueId x = node.inputs[op::kDataInput];
  op::Window window = conv.window;
  if (window.rounding != op::Rounding::kFloor) return;
  if (window.padding != op::Padding::kExplicit) {
    if (!shape || !spatial_axes(*shape).is_known()) return;
    const op::Placement placement = op::place(window, spatial_axes(*shape));
    window = {window.kernel, window.strides, window.dilations, placement.pads_begin, placement.pads_end};
  }
  if (std::max(window.pads_begin[0], window.pads_end[0]) > kMaxKernelDepth) return;
  if (window.pads_begin[0] != 0 || window.pads_end[0] != 0) {
    x = rewriter.add(op::Pad{}, {x, rewriter.ints({0, window.pads_begin[0], 0, 0, 0, 0, window.pads_end[0], 0, 0, 0})});
  }
  const Reshaper reshaper(rewriter);
  ValueId slices = x;
  ValueId sum = kNoValue;
  for (int64_t depth = 0; depth < window.kernel[0]; ++depth) {
    const int64_t later = (window.kernel[0] - 1 - depth) * window.dilations[0];
    if (window.kernel[0] > 1 || window.strides[0] > 1) {
      slices = rewriter.add(op::Slice{}, {x, rewriter.ints({depth * window.dilations[0]}),
                                          rewriter.ints({later == 0 ? INT64_MAX : -later}), rewriter.ints({1}),
                                          rewriter.ints({window.strides[0]})});
    }
    const op::Conv plane{pick_axes(window, 1, 2), conv.groups,
                         later == 0 ? inner_activation(node, conv.activation) : op::Unary{}};
    sum = rewriter.add(plane, {reshaper.as_images(slices), weights_at(rewriter, node, depth),
                               depth == 0 ? node.input(op::kBiasInput) : kNoValue, sum});
  }
  const ValueId is_deep = rewriter.binary(op::BinaryKind::kLess, rewriter.ints({0}), reshaper.sizes(slices, {1}));
  const ValueId leading =
      rewriter.add(op::Require{"the input is too shallow for the window"}, {reshaper.sizes(slices, {0, 1}), is_deep});
  replace_product(rewriter, node, conv.activation, reshaper.reshape(sum, {leading, reshaper.sizes(sum, {1, 2, 3})}));
}

void split_conv_transpose(Rewriter& rewriter, const Node& node, const op::ConvTranspose& conv) {
  const op::Window& window = conv.window;
  const std::optional<ConstantWeights> constants = ConstantWeights::of(node, rewriter.graph());
  if (!constants || !constants->are_finite()) return;
  if (window.kernel[0] != window.strides[0] || window.dilations[0] != 1 || !conv.output_size.empty() ||
      (!conv.output_padding.empty() && conv.output_padding[0] != 0) ||
      (window.padding == op::Padding::kExplicit && (window.pads_begin[0] != 0 || window.pads_end[0] != 0))) {
    return;
  }
  const op::ConvTranspose plane{
      .window = pick_axes(window, 1, 2),
      .groups = conv.groups,
      .output_padding = conv.output_padding.empty() ? Dims{} : conv.output_padding.slice(1, 3),
      .activation = inner_activation(node, conv.activation)};
  const Reshaper reshaper(rewriter);
  const ValueId x = node.inputs[op::kDataInput];
  const ValueId images = reshaper.as_images(x);
  std::vector<ValueId> planes(static_cast<size_t>(window.kernel[0]));
  for (int64_t depth = 0; ValueId& result : planes) {
    result = rewriter.add(plane, {images, weights_at(rewriter, node, depth++), node.input(op::kBiasInput)});
  }
  const ValueId depths = reshaper.product(reshaper.sizes(x, {1}), rewriter.ints({window.kernel[0]}));
  replace_product(rewriter, node, conv.activation,
                  reshaper.reshape(rewriter.add(op::Concat{1}, planes),
                                   {reshaper.sizes(x, {0}), depths, reshaper.sizes(planes[0], {1, 2, 3})}));
}

}  // namespace

void split_pool(Rewriter& rewriter, const Node& node) {
  const auto* pool = node.op.as<op::Pool>();
  if (pool == nullptr || !is_float32(node, rewriter.graph())) return;
  const op::Window& window = pool->window;
  const auto add_pool = [&](ValueId x, int down, int across) {
    return rewriter.add(op::Pool{pool->kind, pick_axes(window, down, across)}, {x});
  };
  const auto overlaps = [&](int axis) {
    return window.kernel[axis] > std::max<int64_t>(3, 2 * window.strides[axis] - 1);
  };
  const ValueId x = node.inputs[0];
  if (window.rank() == 2 && overlaps(0) && overlaps(1)) {
    rewriter.replace(node.outputs[0], add_pool(add_pool(x, 0, -1), -1, 1));
  } else if (window.rank() == 3) {
    const Reshaper reshaper(rewriter);
    const ValueId images = add_pool(reshaper.as_images(x), 1, 2);
    const ValueId pixels = reshaper.product(reshaper.sizes(images, {1}), reshaper.sizes(images, {2}));
    const ValueId columns =
        add_pool(reshaper.reshape(images, {reshaper.sizes(x, {0, 1}), pixels, reshaper.sizes(x, {4})}), 0, -1);
    rewriter.replace(node.outputs[0],
                     reshaper.reshape(columns, {reshaper.sizes(columns, {0, 1}), reshaper.sizes(images, {1, 2, 3})}));
  }
}

void split_volume_convolutions(Graph& graph, FunctionRef<bool(const Node& node)> is_taken) {
  const auto is_volume = [&](const Node& node) {
    const auto* conv = node.op.as<op::Conv>();
    const auto* transposed = node.op.as<op::ConvTranspose>();
    if (conv == nullptr && transposed == nullptr) return false;
    const op::Window& window = conv != nullptr ? conv->window : transposed->window;
    return window.rank() == 3 && window.kernel[0] <= kMaxKernelDepth && is_float32(node, graph);
  };
  // Taken beforehand, since a split forgets the sizes of a volume whose batch is not known.
  std::map<ValueId, std::optional<Shape>> input_shapes;
  for (const Node& node : graph.nodes) {
    if (is_volume(node)) input_shapes[node.outputs[0]] = graph.values[node.inputs[op::kDataInput]].type.shape;
  }
  if (input_shapes.empty()) return;
  Rewriter::run(graph, reference::evaluate, [&](Rewriter& rewriter, const Node& node) {
    const auto found = input_shapes.find(node.outputs[0]);
    if (found == input_shapes.end() || is_taken(node)) return;
    node.op.is<op::Conv>() ? split_conv(rewriter, node, *node.op.as<op::Conv>(), found->second)
                           : split_conv_transpose(rewriter, node, *node.op.as<op::ConvTranspose>());
  });
}

}  // namespace oarlock::cpu
