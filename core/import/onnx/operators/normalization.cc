#include <array>

#include "core/graph/ops/image.h"
#include "core/import/onnx/operator_table.h"
#include "core/import/onnx/operators/shared.h"

namespace oarlock::onnx {
namespace {

using op::ReduceKind;
using op::UnaryKind;

bool is_last_axis(Term x, int64_t axis) {
  return axis == -1 || (axis < kMaxRank && x.has_rank(static_cast<int>(axis) + 1));
}
Term mean(Term x, Term axes) { return x.reduce(ReduceKind::kMean, axes, true); }

Term variance(Term x, Term axes) {
  const Term centred = x - mean(x, axes);
  return mean(centred * centred, axes);
}

Term batch_normalization(SourceNode& node) {
  node.ignore({"is_test"});
  const Term x = node.input(0);
  const float epsilon = node.real("epsilon", 1e-5F);
  const float momentum = node.real("momentum", 0.9F);
  support(node.flag("spatial", true) || node.input(1).has_rank(1), "statistics for each position are not supported");
  std::array<Term, 2> statistics = {node.input(3), node.input(4)};
  if (node.flag("training_mode")) {
    Dims others = axis_range(0, x.rank());
    others.erase(normalize_axis(1, x.rank()));
    const Term axes = x.ints(others.span());
    statistics = {mean(x.widened(), axes).flat(), variance(x.widened(), axes).flat()};
    for (size_t i = 0; i < 2; ++i) {
      const Term running = node.input(3 + i);
      node.set_output(1 + i, running * momentum + statistics[i].cast(running.dtype()) * (1 - momentum));
    }
  }
  require(node.input(1) && node.input(2) && statistics[0] && statistics[1], "it needs five inputs");
  return {x.builder(), x.builder().batch_norm(x.id(), x.has_rank(1) ? 0 : 1, node.input(1).id(), node.input(2).id(),
                                              statistics[0].id(), statistics[1].id(), epsilon)};
}

Term layer_normalization(SourceNode& node) {
  const Term x = node.input(0);
  const int64_t axis = node.integer("axis", -1);
  const float epsilon = node.real("epsilon", 1e-5F);
  const DType stash = node.dtype("stash_type", DType::kFloat32);
  if (node.wants(1) || node.wants(2)) {
    const Term axes = trailing_axes(x, axis);
    node.set_output(1, mean(x.cast(stash), axes));
    node.set_output(2, (variance(x.cast(stash), axes) + epsilon).unary(UnaryKind::kSqrt).unary(UnaryKind::kReciprocal));
  }
  return layer_norm(x, axis, epsilon, node.input(1), node.input(2));
}

Term rms_normalization(SourceNode& node) {
  node.ignore({"stash_type"});  // The statistics are never narrower than float32.
  return rms_norm(node.input(0), node.integer("axis", -1), node.real("epsilon", 1e-5F), node.input(1));
}

// A `groups` of 0 makes each channel a group.
Term normalize_groups(SourceNode& node, int64_t groups, Term scale, Term bias) {
  const Term x = node.input(0);
  const Term normal = x.reshape({0, groups, -1}).apply(op::LayerNorm{node.real("epsilon", 1e-5F)}).reshape(x.shape());
  return normal * scale.along(x, 1) + bias.along(x, 1);
}

Term instance_normalization(SourceNode& node) { return normalize_groups(node, 0, node.input(1), node.input(2)); }

Term group_normalization(SourceNode& node) {
  node.ignore({"stash_type"});
  const int64_t groups = node.integer("num_groups");
  require(groups > 0, "num_groups must be positive");
  // Before opset 21 there is one scale for each group.
  const auto by_channel = [&](Term v) {
    return node.opset() < 21 ? v.repeat(0, node.input(0).size(1) / v.size(0)) : v;
  };
  return normalize_groups(node, groups, by_channel(node.input(1)), by_channel(node.input(2)));
}

Term mean_variance_normalization(SourceNode& node) {
  const Term x = node.input(0).widened();
  const Term axes = x.ints(node.dims("axes", {0, 2, 3}).span());
  const Term deviation = variance(x, axes).unary(UnaryKind::kSqrt) + node.real("epsilon", 1e-9F);
  return ((x - mean(x, axes)) / deviation).cast(node.input(0).dtype());
}

Term lp_normalization(SourceNode& node) {
  const Term x = node.input(0).widened();
  const int64_t axis = node.integer("axis", -1);
  const int64_t p = node.integer("p", 2);
  support(p == 1 || p == 2, "p must be 1 or 2");
  const Term norm = p == 1 ? x.unary(UnaryKind::kAbs).sum(axis, true) : (x * x).sum(axis, true).unary(UnaryKind::kSqrt);
  return (x / where(equal(norm, 0), 1, norm)).cast(node.input(0).dtype());
}

// The mean of neighbouring channels' squares is an average pool along the channel axis.
Term local_response_normalization(SourceNode& node) {
  const Term x = node.input(0).widened();
  const int64_t size = node.integer("size");
  require(size > 0, "size must be positive");
  op::Window window = op::Window::dense({size, 1});
  window.pads_begin = {(size - 1) / 2, 0};
  window.pads_end = {size / 2, 0};
  const Term squares = (x * x).reshape({0, 0, -1}).unsqueeze({2});
  const Term means = squares.apply(op::Pool{op::PoolKind::kAveragePadded, window}).reshape(x.shape());
  const Term base = means * node.real("alpha", 1e-4F) + node.real("bias", 1.0F);
  return (x * base.binary(op::BinaryKind::kPow, -node.real("beta", 0.75F))).cast(node.input(0).dtype());
}

// Before opset 13, the axes from `axis` on count as one.
template <bool kLog>
Term softmax(SourceNode& node) {
  const Term x = node.input(0);
  const int64_t axis = node.integer("axis", node.opset() < 13 ? 1 : -1);
  if (node.opset() >= 13 || is_last_axis(x, axis)) return x.apply(op::Softmax{axis, kLog});
  return as_matrix(x, axis).apply(op::Softmax{-1, kLog}).reshape(x.shape());
}

constexpr auto kOperators = std::to_array<Operator>({
    {"BatchNormalization", batch_normalization},
    {"GroupNormalization", group_normalization},
    {"InstanceNormalization", instance_normalization},
    {"LRN", local_response_normalization},
    {"LayerNormalization", layer_normalization},
    {"LogSoftmax", softmax<true>},
    {"LpNormalization", lp_normalization},
    {"MeanVarianceNormalization", mean_variance_normalization},
    {"RMSNormalization", rms_normalization},
    {"SimplifiedLayerNormalization", rms_normalization},
    {"Softmax", softmax<false>},
});

}  // namespace

Term trailing_axes(Term x, int64_t first) {
  if (x.type().shape)
    return x.ints(axis_range(first == x.rank() ? x.rank() : normalize_axis(first, x.rank()), x.rank()).span());
  return count_to(x.shape().size(0)).slice(0, first, INT64_MAX);
}

Term layer_norm(Term x, int64_t axis, float epsilon, Term scale, Term bias) {
  const auto fits = [&](Term v) { return !v || (v.has_rank(1) && v.static_size(0) > 1 && v.dtype() == x.dtype()); };
  const op::LayerNorm norm{epsilon};
  if (is_last_axis(x, axis) && fits(scale) && fits(bias)) return x.apply(norm, {scale, bias});
  Term y = is_last_axis(x, axis) ? x.apply(norm) : as_matrix(x, axis).apply(norm).reshape(x.shape());
  if (scale) y = y.cast(scale.dtype()) * scale;
  return bias ? y + bias : y;
}

Term rms_norm(Term x, int64_t axis, float epsilon, Term scale) {
  const Term wide = x.widened();
  const Term normal = wide / (mean(wide * wide, trailing_axes(x, axis)) + epsilon).unary(UnaryKind::kSqrt);
  return normal.cast(scale.dtype()) * scale;
}

std::span<const Operator> normalization_operators() { return kOperators; }

}  // namespace oarlock::onnx
