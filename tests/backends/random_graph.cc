#include "tests/backends/random_graph.h"

#include <cmath>
#include <numeric>

#include "core/graph/inference.h"
#include "core/graph/ops/image.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/reduction.h"

// Every draw is a statement of its own or sits in braces, because compilers evaluate arguments in different orders.
namespace oarlock::test {
namespace {

using enum op::BinaryKind;
using op::UnaryKind;

class Generator {
 public:
  explicit Generator(TestGraph& graph) : g_(graph) {}

  void build(int most_blocks) {
    const bool is_image = !one_in(4);
    is_planar_ = is_image && !one_in(3);
    ValueId x = is_image ? image_input() : g_.input({g_.pick(1, 3), g_.pick(1, 40), g_.pick({6, 16, 24, 40, 96})});
    for (int64_t blocks = g_.pick(1, most_blocks); blocks > 0; --blocks) {
      earlier_.push_back(x);
      x = g_.rank(x) == 4 ? image_block(x) : token_block(x);
      if (blocks > 1 && one_in(8)) g_.output(x);
    }
    g_.output(x);
    if (one_in(2)) forget_sizes();
  }

 private:
  // Keeps the reference quick.
  static constexpr int64_t kMostElements = 40'000;

  bool one_in(int64_t count) { return g_.pick(1, count) == 1; }
  template <class Enum>
  Enum any_up_to(Enum last) {
    return static_cast<Enum>(g_.pick(0, static_cast<int64_t>(last)));
  }
  ValueId number(double value) { return g_.scalar(value, DType::kFloat32); }
  int channel_axis(ValueId x) const { return is_planar_ && g_.rank(x) == 4 ? 1 : g_.rank(x) - 1; }
  int row_axis() const { return is_planar_ ? 2 : 1; }
  int64_t channels(ValueId x) const { return g_.shape(x)[channel_axis(x)]; }
  ValueId enter(ValueId x) { return is_planar_ ? g_.to_channels_last(x, 4) : x; }
  ValueId leave(ValueId x) { return is_planar_ ? g_.to_channels_first(x, 4) : x; }

  int64_t any_channels(ValueId x) {
    const int64_t pixels = g_.shape(x).count() / channels(x);
    return std::clamp<int64_t>(kMostElements / pixels, 1, g_.pick({1, 3, 4, 8, 10, 16, 24, 32, 33, 48, 72}));
  }

  ValueId per_channel(ValueId x, float scale) {
    Shape shape = Shape::filled(g_.rank(x) - channel_axis(x), 1);
    shape[0] = channels(x);
    return g_.weights(shape, scale);
  }

  ValueId image_input() {
    const int64_t side = g_.pick({3, 12, 12, 20, 56});
    const Shape shape = {side > 20 ? 1 : g_.pick({1, 1, 2, 5}), g_.pick(1, side), g_.pick(1, side),
                         side > 12 ? g_.pick({1, 3, 8}) : g_.pick({3, 8, 16, 20, 32})};
    return g_.input(is_planar_ ? Shape{shape[0], shape[3], shape[1], shape[2]} : shape);
  }

  // So that the passes see what they see of a model with free sizes.
  void forget_sizes() {
    Graph& graph = g_.graph();
    Shape& shape = *graph.values[graph.inputs[0].value].type.shape;
    const int kept = channel_axis(graph.inputs[0].value);
    for (int axis = one_in(2) ? 0 : shape.rank() - 1; axis >= 0; --axis) {
      if (axis != kept) shape[axis] = kUnknownDim;
    }
    for (const Node& node : graph.nodes) infer_types(node, graph.values);
  }

  ValueId activation(ValueId x) {
    switch (g_.pick(0, 13)) {
      case 0:
        return g_.binary(kMul, x, g_.unary(UnaryKind::kSigmoid, x));
      case 1: {
        const ValueId gate = g_.unary(UnaryKind::kClip, g_.binary(kAdd, x, number(3)), 0, 6);
        return g_.binary(kDiv, g_.binary(kMul, x, gate), number(6));
      }
      case 2: {
        const ValueId erf = g_.unary(UnaryKind::kErf, g_.binary(kDiv, x, number(std::sqrt(2.0))));
        const ValueId product = g_.binary(kMul, x, g_.binary(kAdd, erf, number(1)));
        return g_.binary(kMul, product, number(0.5));
      }
      case 3:
        return g_.binary(kPRelu, x, per_channel(x, 0.5F));
      case 4:
        return g_.binary(kMul, x, g_.unary(UnaryKind::kTanh, g_.unary(UnaryKind::kSoftplus, x)));
      case 5:
        return g_.binary(one_in(2) ? kMax : kMin, x, number(0));
      case 6:
        return g_.add(op::Unary{any_up_to(UnaryKind::kNeg), 0.2F, 0.5F}, {x});
      default:
        return g_.add(g_.any_activation(), {x});
    }
  }

  // A batch norm, a bias or a scale, and an activation; each may be missing.
  ValueId epilogue(ValueId x) {
    if (one_in(3)) x = g_.binary(kMul, x, one_in(3) ? number(-0.75) : per_channel(x, 1.5F));
    if (one_in(3)) {
      const ValueId shift = one_in(4) ? number(0.25) : per_channel(x, 0.5F);
      x = g_.binary(one_in(3) ? kSub : kAdd, x, shift);
    }
    return one_in(4) ? x : activation(x);
  }

  // One that leaves at least one pixel; or exactly as many as there were, if `keeps_size`.
  op::Window any_window(ValueId last, int64_t kernel, bool keeps_size) {
    op::Window window = op::Window::dense({kernel, one_in(6) ? g_.pick({1, 3, 7}) : kernel});
    const int64_t stride = keeps_size ? 1 : g_.pick({1, 1, 2, 2, 3});
    const int64_t dilation = one_in(8) ? 2 : 1;
    window.strides = {stride, !keeps_size && one_in(6) ? 1 : stride};
    window.dilations = {dilation, dilation};
    for (const int axis : {0, 1}) {
      const bool is_padded = keeps_size || g_.shape(last)[axis + 1] < window.extent(axis) || !one_in(5);
      window.pads_begin[axis] = is_padded ? (window.extent(axis) - 1) / 2 : 0;
      window.pads_end[axis] = is_padded ? window.extent(axis) / 2 : 0;
    }
    return window;
  }

  ValueId conv(ValueId x, int64_t outputs, int64_t kernel, bool keeps_size, int64_t groups = 1) {
    const Shape filter_head = {outputs, channels(x) / groups};
    x = enter(x);
    op::Window window = any_window(x, kernel, keeps_size);
    if (one_in(8)) {
      const auto& [begin, end] = std::tie(window.pads_begin, window.pads_end);
      x = g_.add(op::Pad{}, {x, g_.ints({0, begin[0], begin[1], 0, 0, end[0], end[1], 0})});
      window.pads_begin = window.pads_end = {0, 0};
    }
    const Shape filter = {filter_head[0], filter_head[1], window.kernel[0], window.kernel[1]};
    std::vector<ValueId> inputs = {x, g_.weights(filter, std::sqrt(3 / static_cast<float>(filter.count(1, 4))))};
    if (!one_in(3)) inputs.push_back(g_.weights({outputs}, 0.3F));
    return leave(g_.add(op::Conv{window, groups}, inputs));
  }

  ValueId pointwise(ValueId x, int64_t outputs) { return leave(g_.conv(enter(x), outputs, 1)); }
  ValueId depthwise(ValueId x, bool keeps_size) {
    return epilogue(conv(x, channels(x), g_.pick({3, 3, 5}), keeps_size, channels(x)));
  }

  ValueId pool(ValueId x, bool keeps_size) {
    x = enter(x);
    op::Pool pool{any_up_to(op::PoolKind::kAveragePadded), any_window(x, g_.pick({2, 3, 5}), keeps_size)};
    pool.window.dilations = {1, 1};
    for (const int axis : {0, 1}) {
      pool.window.pads_begin[axis] = (pool.window.kernel[axis] - 1) / 2;
      pool.window.pads_end[axis] = pool.window.kernel[axis] / 2;
    }
    if (!keeps_size && one_in(4)) pool.window.rounding = op::Rounding::kCeilInside;
    return leave(g_.add(pool, {x}));
  }

  ValueId resize(ValueId x, int64_t height, int64_t width) {
    const op::Resize resize{{row_axis(), row_axis() + 1},
                            one_in(2) ? op::Interpolation::kNearest : any_up_to(op::Interpolation::kCubic),
                            any_up_to(op::Coordinates::kAsymmetric),
                            any_up_to(op::NearestRounding::kCeil)};
    return g_.add(resize, {x, g_.ints({height, width})});
  }

  ValueId upsample(ValueId x) {
    const Shape shape = g_.shape(x);
    if (shape.count() > kMostElements / 4) return pool(x, false);
    if (one_in(2)) return resize(x, shape[row_axis()] * 2, shape[row_axis() + 1] * 2);
    const int64_t kernel = g_.pick(2, 4);
    op::Window window = op::Window::dense({kernel, kernel});
    window.strides = {2, 2};
    window.pads_begin = window.pads_end = Dims::filled(2, kernel == 4 ? 1 : 0);
    const int64_t groups = one_in(4) ? channels(x) : 1;
    const Shape filter = {channels(x), groups > 1 ? 1 : g_.pick(1, channels(x)), kernel, kernel};
    const ValueId weights = g_.weights(filter, std::sqrt(static_cast<float>(groups) / static_cast<float>(filter[0])));
    return epilogue(leave(g_.add(op::ConvTranspose{window, groups}, {enter(x), weights})));
  }

  // A branch that keeps the shape.
  ValueId branch(ValueId x) {
    switch (g_.pick(0, 3)) {
      case 0:
        return conv(epilogue(conv(x, any_channels(x), 3, true)), channels(x), 3, true);
      case 1:
        return pointwise(depthwise(epilogue(pointwise(x, any_channels(x))), true), channels(x));
      case 2:
        return depthwise(x, true);
      default:
        return pool(x, true);
    }
  }

  ValueId join(ValueId a, ValueId b) {
    if (one_in(2)) std::swap(a, b);
    return g_.binary(one_in(3) ? any_up_to(kMul) : (one_in(8) ? kMax : kAdd), a, b);
  }

  ValueId gate(ValueId x) {
    const op::ReduceKind kind = one_in(4) ? op::ReduceKind::kMax : op::ReduceKind::kMean;
    if (one_in(4)) {
      const ValueId map = conv(g_.add(op::Reduce{kind}, {x, g_.ints({channel_axis(x)})}), 1, 3, true);
      return g_.binary(kMul, x, g_.unary(UnaryKind::kSigmoid, map));
    }
    const ValueId pooled = g_.add(op::Reduce{kind}, {x, g_.ints({row_axis(), row_axis() + 1})});
    const ValueId excited = pointwise(g_.relu(pointwise(pooled, g_.pick(1, 8))), channels(x));
    const UnaryKind squash = one_in(2) ? UnaryKind::kSigmoid : UnaryKind::kHardSigmoid;
    const ValueId gated = g_.binary(kMul, x, g_.unary(squash, excited, 0.2F, 0.5F));
    const ValueId result = one_in(4) ? g_.binary(kAdd, x, gated) : gated;
    return one_in(3) ? result : pointwise(result, any_channels(x));
  }

  ValueId shuffle_unit(ValueId x) {
    const int axis = channel_axis(x);
    if (channels(x) % 2 != 0) x = pointwise(x, channels(x) + 1);
    std::vector<ValueId> halves = g_.add(op::Split{axis}, {x}, 2);
    if (one_in(3)) halves[0] = g_.add(op::Slice{}, {x, g_.ints({0}), g_.ints({channels(x) / 2}), g_.ints({axis})});
    const ValueId joined = g_.add(op::Concat{axis}, {halves[0], branch(halves[1])});
    const Shape shape = g_.shape(joined);
    Shape grouped = shape;
    grouped[0] = 0;
    grouped[axis] /= 2;
    grouped.insert(axis, 2);
    Dims swapped = {0, 1, 2, 3, 4};
    std::swap(swapped[axis], swapped[axis + 1]);
    return g_.reshape(g_.transpose(g_.reshape(joined, grouped), swapped), {0, shape[1], shape[2], shape[3]});
  }

  // Brings back an earlier image, as a feature pyramid does.
  ValueId skip(ValueId x) {
    const ValueId other = earlier_[static_cast<size_t>(g_.pick(0, std::ssize(earlier_) - 1))];
    if (channels(x) > channels(other)) x = pointwise(x, channels(other));
    const ValueId resized = resize(x, g_.shape(other)[row_axis()], g_.shape(other)[row_axis() + 1]);
    if (one_in(2)) return join(pointwise(other, channels(x)), resized);
    return pointwise(g_.add(op::Concat{channel_axis(x)}, {resized, other}), channels(other));
  }

  ValueId image_block(ValueId x) {
    const Shape shape = g_.shape(x);
    switch (g_.pick(0, 15)) {
      case 0:
      case 1: {
        const int64_t outputs = any_channels(x);
        return epilogue(conv(x, outputs, g_.pick({1, 2, 3, 3, 3, 5}), false));
      }
      case 2:
        return epilogue(pointwise(x, any_channels(x)));
      case 3:
        return depthwise(x, false);
      case 4: {
        const int64_t groups = std::gcd(channels(x), g_.pick({2, 4, 8, 96}));
        const int64_t outputs = groups * g_.pick(1, groups > 8 ? 2 : 5);
        return epilogue(conv(x, outputs, g_.pick({1, 3}), false, groups));
      }
      case 5:
        return pool(x, false);
      case 6:
        return upsample(x);
      case 7:
      case 8:
        return epilogue(join(x, branch(x)));
      case 9:
        return gate(x);
      case 10:
        return shuffle_unit(x);
      case 11: {
        std::vector<ValueId> parts = {x};
        for (int64_t more = g_.pick(1, 3); more > 0; --more) parts.push_back(branch(parts.back()));
        const ValueId joined = g_.add(op::Concat{one_in(6) ? row_axis() : channel_axis(x)}, parts);
        return shape.count() < 2000 && one_in(3) ? joined : epilogue(pointwise(joined, any_channels(joined)));
      }
      case 12:
        return skip(x);
      case 13:
        return one_in(2) ? leave(norm(enter(x))) : softmax(x, channel_axis(x));
      case 14:
        return epilogue(x);
      default:
        if (shape.count() / channels(x) > 200) return pool(x, false);
        return g_.reshape(enter(x), {0, -1, channels(x)});
    }
  }

  ValueId dense(ValueId x, int64_t outputs) {
    const int64_t depth = g_.shape(x).back();
    const bool is_turned = one_in(4);
    const ValueId weights =
        g_.weights(is_turned ? Shape{outputs, depth} : Shape{depth, outputs}, std::sqrt(3 / static_cast<float>(depth)));
    x = g_.add(op::MatMul{false, is_turned}, {x, weights});
    return one_in(4) ? x : g_.binary(kAdd, x, g_.weights({outputs}, 0.3F));
  }

  // With a large epsilon, since a row of nearly equal values would magnify rounding errors.
  ValueId norm(ValueId x) {
    constexpr float kEpsilon = 0.05F;
    const ValueId scale = g_.weights({g_.shape(x).back()});
    if (one_in(2)) return g_.add(op::LayerNorm{kEpsilon}, {x, scale, g_.weights(g_.shape(scale))});
    const auto mean = [&](ValueId of) { return g_.add(op::Reduce{op::ReduceKind::kMean}, {of, g_.ints({-1})}); };
    const ValueId centred = one_in(3) ? x : g_.binary(kSub, x, mean(x));
    const ValueId variance = mean(one_in(2) ? g_.binary(kMul, centred, centred) : g_.binary(kPow, centred, number(2)));
    const ValueId deviation = g_.unary(UnaryKind::kSqrt, g_.binary(kAdd, variance, number(kEpsilon)));
    return g_.binary(kMul, g_.binary(kDiv, centred, deviation), scale);
  }

  ValueId softmax(ValueId x, int64_t axis) {
    if (!one_in(4)) return g_.add(op::Softmax{axis}, {x});
    const ValueId peak = g_.add(op::Reduce{op::ReduceKind::kMax}, {x, g_.ints({axis})});
    const ValueId powers = g_.unary(UnaryKind::kExp, g_.binary(kSub, x, peak));
    return g_.binary(kDiv, powers, g_.add(op::Reduce{op::ReduceKind::kSum}, {powers, g_.ints({axis})}));
  }

  ValueId attention(ValueId x) {
    const int64_t heads = g_.pick(1, 4);
    const int64_t depth = g_.pick({3, 8, 16, 20});
    const auto project = [&](const Dims& permutation) {
      return g_.transpose(g_.reshape(dense(x, heads * depth), {0, 0, heads, depth}), permutation);
    };
    const double scale = 1 / std::sqrt(static_cast<double>(depth));
    const bool scales_first = one_in(2);
    ValueId queries = project({0, 2, 1, 3});
    if (scales_first) queries = g_.binary(kMul, queries, number(scale));
    ValueId scores = g_.add(op::MatMul{}, {queries, project({0, 2, 3, 1})});
    if (!scales_first) scores = g_.binary(kDiv, scores, number(1 / scale));
    const int64_t length = g_.shape(x)[1];
    if (one_in(2)) scores = g_.binary(kAdd, scores, g_.input({1, 1, one_in(2) ? 1 : length, length}));
    const ValueId mixed = g_.add(op::MatMul{}, {softmax(scores, -1), project({0, 2, 1, 3})});
    return dense(g_.reshape(g_.transpose(mixed, {0, 2, 1, 3}), {0, 0, heads * depth}), channels(x));
  }

  ValueId token_block(ValueId x) {
    const int64_t hidden = g_.pick({5, 16, 48, 100});
    switch (g_.pick(0, 6)) {
      case 0:
      case 1:
        return join(x, attention(norm(x)));
      case 2:
        return norm(join(x, dense(activation(dense(x, hidden)), channels(x))));
      case 3: {
        const ValueId gated = activation(dense(x, hidden));
        return dense(g_.binary(kMul, gated, dense(x, hidden)), channels(x));
      }
      case 4:
        return epilogue(dense(x, hidden));
      case 5:
        return g_.add(op::Reduce{any_up_to(op::ReduceKind::kMin)}, {x, g_.ints({g_.pick(1, 2)})});
      default:
        return one_in(2) ? softmax(x, g_.pick(1, 2)) : g_.transpose(x, {0, 2, 1});
    }
  }

  TestGraph& g_;
  bool is_planar_ = false;  // Whether images are channels-first, with transposes around each image operator.
  std::vector<ValueId> earlier_;
};

}  // namespace

void build_random_graph(TestGraph& graph, int most_blocks) { Generator(graph).build(most_blocks); }

std::string list_nodes(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes) {
    text += concat('%', node.outputs[0], " = ", node.op.name());
    if (const auto* unary = node.op.as<op::Unary>()) text += concat(' ', name_of(unary->kind));
    if (const auto* binary = node.op.as<op::Binary>()) text += concat(' ', name_of(binary->kind));
    for (const ValueId input : node.inputs) {
      const Tensor& constant = graph.values[input].constant;
      text += constant.defined() ? concat(' ', constant.shape()) : concat(" %", input);
    }
    text += concat(": ", graph.values[node.outputs[0]].type, '\n');
  }
  return text;
}

}  // namespace oarlock::test
