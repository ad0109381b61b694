#include <array>
#include <cmath>
#include <limits>

#include "core/graph/ops/linear.h"
#include "core/graph/ops/movement.h"
#include "core/import/onnx/operator_table.h"
#include "core/import/onnx/operators/shared.h"

namespace oarlock::onnx {
namespace {

using op::UnaryKind;

constexpr double kHidden = -std::numeric_limits<double>::infinity();

Term swap_heads(Term x) { return x.transpose({0, 2, 1, 3}); }
Term plus(Term a, Term b) { return a && b ? a + b : a ? a : b; }

Term split_heads(Term x, int64_t heads) {
  require(heads > 0, "the number of heads must be positive");
  return x.reshape({0, 0, heads, -1});
}

// Queries, keys and values, each [batch, heads, length, size], or with `inner` [batch, length, heads, size].
struct Heads {
  Term q, k, v;
  bool inner = false;

  int length_axis() const { return inner ? 1 : 2; }
  Term queries() const { return q.size(length_axis()); }
  Term keys() const { return k.size(length_axis()); }

  void move_outward() {
    if (inner) *this = {swap_heads(q), swap_heads(k), swap_heads(v)};
  }

  void prepend(Term past_keys, Term past_values) {
    move_outward();
    if (!past_keys && !past_values) return;
    k = join({past_keys, k}, 2);
    v = join({past_values, v}, 2);
  }

  // Gives each query head its own copy of the keys and values that its group shares.
  void ungroup() {
    const int axis = inner ? 2 : 1;
    const Term times = q.size(axis) / k.size(axis);
    k = k.repeat(axis, times);
    v = v.repeat(axis, times);
  }

  Term scale(std::optional<float> stated) const {
    return stated ? q.scalar(*stated, DType::kFloat64) : 1 / q.size(3).cast(DType::kFloat64).unary(UnaryKind::kSqrt);
  }

  Term attend(std::optional<float> stated_scale, Term bias) const {
    const Term factor = scale(stated_scale);
    const std::optional<double> known = factor.number();
    const op::Attention attention{known ? static_cast<float>(*known) : 1, inner};
    return (known ? q : q * factor.cast(q.dtype())).apply(attention, {k, v.cast(q.dtype()), bias});
  }

  Term merge(Term y) const { return (inner ? y : swap_heads(y)).reshape({0, 0, -1}); }

  // How far each key lies after each query, when the first query is at position `offset`.
  Term distances(Term offset) const { return count_to(keys()) - (count_to(queries()).unsqueeze({1}) + offset); }
  Term hide_unless(Term visible, double hidden = kHidden) const { return where(visible, q.scalar(0), hidden); }
};

std::optional<float> read_scale(SourceNode& node) {
  return node.has("scale") ? std::optional(node.real("scale")) : std::nullopt;
}

Term standard_bias(SourceNode& node, const Heads& heads) {
  Term bias = node.input(3);
  if (bias) {
    bias = bias.dtype() == DType::kBool ? heads.hide_unless(bias) : bias.cast(heads.q.dtype());
    const Term missing = heads.keys() - bias.size(-1);
    if (missing.number() != 0.0) bias = bias.pad(-1, 0, missing, bias.scalar(kHidden));
  }
  const Term lengths = node.input(6) ? node.input(6).reshape({-1, 1, 1, 1}) : Term();
  const Term offset = node.input(4) ? node.input(4).size(2) : lengths ? lengths - heads.queries() : heads.q.ints({0});
  const int64_t left = node.integer("left_window_size", -1);
  const int64_t right = node.integer("right_window_size", -1);
  const bool causal = node.flag("is_causal");
  if (causal || right >= 0) bias = plus(bias, heads.hide_unless(at_most(heads.distances(offset), causal ? 0 : right)));
  if (left >= 0) bias = plus(bias, heads.hide_unless(at_most(-left, heads.distances(offset))));
  if (lengths) bias = plus(bias, heads.hide_unless(less(count_to(heads.keys()), lengths)));
  return bias;
}

// Step by step, as the standard defines it, for what op::Attention cannot express.
Term attend_in_steps(SourceNode& node, const Heads& heads, Term bias) {
  const DType dtype = heads.q.dtype();
  const Term root = heads.scale(read_scale(node)).unary(UnaryKind::kSqrt).cast(dtype);
  std::array<Term, 4> stages;
  stages[0] = matmul(heads.q * root, heads.k * root, true);
  const float cap = node.real("softcap", 0.0F);
  stages[1] = cap > 0 ? (stages[0] / cap).unary(UnaryKind::kTanh) * cap : stages[0];
  stages[2] = plus(stages[1], bias);
  stages[3] = stages[2].cast(node.dtype("softmax_precision", dtype)).apply(op::Softmax{}).cast(dtype);
  // A query that sees no key at all gives zeros.
  if (bias) stages[3] = where(equal(bias.reduce(op::ReduceKind::kMax, bias.ints({-1}), true), kHidden), 0, stages[3]);
  const int64_t shown = node.integer("qk_matmul_output_mode", 0);
  require(shown >= 0 && shown <= 3, "qk_matmul_output_mode is out of range");
  node.set_output(3, stages[static_cast<size_t>(shown)]);
  return matmul(stages[3], heads.v.cast(dtype));
}

Term attention(SourceNode& node) {
  Heads heads{node.input(0), node.input(1), node.input(2)};
  const bool is_packed = heads.q.rank() == 3;
  if (is_packed) {
    const int64_t groups = node.integer("kv_num_heads");
    heads = {split_heads(heads.q, node.integer("q_num_heads")), split_heads(heads.k, groups),
             split_heads(heads.v, groups), true};
  }
  node.ignore({"q_num_heads", "kv_num_heads", "qk_matmul_output_mode"});
  const bool is_fused = node.real("softcap", 0.0F) <= 0 && !node.wants(3) &&
                        node.dtype("softmax_precision", heads.q.dtype()) == heads.q.dtype();
  if (!is_fused || node.input(4) || node.input(5) || node.wants(1) || node.wants(2))
    heads.prepend(node.input(4), node.input(5));
  node.set_output(1, heads.k);
  node.set_output(2, heads.v);
  heads.ungroup();
  const Term bias = standard_bias(node, heads);
  const Term y = is_fused ? heads.attend(read_scale(node), bias) : attend_in_steps(node, heads, bias);
  return is_packed ? heads.merge(y) : y;
}

Term flex_attention(SourceNode& node) {
  const DType dtype = node.input(0).dtype();
  const DType precision = node.dtype("softmax_precision", dtype == DType::kFloat64 ? dtype : DType::kFloat32);
  Heads heads{node.input(0).cast(precision), node.input(1).cast(precision), node.input(2).cast(precision)};
  heads.ungroup();
  Term scores = matmul(heads.q, heads.k, true) * heads.scale(read_scale(node)).cast(precision);
  if (node.has("score_mod")) scores = apply_graph(node, "score_mod", scores);
  Term weights = scores.apply(op::Softmax{});
  if (node.has("prob_mod")) weights = apply_graph(node, "prob_mod", weights);
  return matmul(weights, heads.v).cast(dtype);
}

Term rotary_embedding(SourceNode& node) {
  const Term input = node.input(0);
  const bool is_packed = input.rank() == 3;
  const int64_t heads = node.integer("num_heads", 0);
  const Term x = is_packed ? split_heads(input, heads) : input;
  const int64_t stated = node.integer("rotary_embedding_dim", 0);
  const Term width = stated > 0 ? x.ints({stated}) : x.size(3);
  const auto table = [&](size_t index) {
    return (node.input(3) ? node.input(index).gather(node.input(3)) : node.input(index)).unsqueeze({is_packed ? 2 : 1});
  };
  const Term cos = table(1);
  const Term sin = table(2);
  const bool interleaved = node.flag("interleaved");
  const Term first = interleaved ? x.slice(3, 0, width, 2) : x.slice(3, 0, width / 2);
  const Term second = interleaved ? x.slice(3, 1, width, 2) : x.slice(3, width / 2, width);
  const Term real = cos * first - sin * second;
  const Term imaginary = sin * first + cos * second;
  Term y = interleaved ? join({real.unsqueeze({4}), imaginary.unsqueeze({4})}, 4).reshape({0, 0, 0, -1})
                       : join({real, imaginary}, 3);
  if (stated > 0) y = join({y, x.slice(3, width, INT64_MAX)}, 3);
  return is_packed ? y.reshape({0, 0, -1}) : y;
}

// The mask is lengths [B], ends and then starts [2 * B], or ones and zeros [B, keys] or [B, queries, keys].
Term microsoft_visibility(const Heads& heads, Term mask) {
  support(mask.rank() >= 1 && mask.rank() <= 3, "a mask with four axes is not supported");
  if (mask.rank() > 1) return less(0, mask).unsqueeze(mask.rank() == 2 ? Dims{1, 2} : Dims{1});
  const Term bounds = mask.cast(DType::kInt64).reshape(mask.ints({-1, heads.q.size(0), 1, 1, 1}));
  const Term positions = count_to(heads.keys());
  const Term start = bounds.slice(0, 1, 2).sum(0);
  return at_most(start, positions).binary(op::BinaryKind::kAnd, less(positions, bounds.at(0)));
}

Term microsoft_attend(SourceNode& node, const Heads& heads, Term mask, Term bias) {
  const float filter = node.real("mask_filter_value", -10000.0F);
  if (mask) bias = plus(bias, heads.hide_unless(microsoft_visibility(heads, mask), filter));
  if (node.flag("unidirectional")) {
    bias = plus(bias, heads.hide_unless(at_most(heads.distances(heads.keys() - heads.queries()), 0)));
  }
  const float scale = node.real("scale", 0.0F);
  return heads.merge(heads.attend(scale != 0 ? std::optional(scale) : std::nullopt, bias));
}

Term microsoft_attention(SourceNode& node) {
  node.ignore({"rotary_embedding_dim"});
  return self_attention(node, node.input(0), node.input(1), node.input(2), node.input(3), node.input(4), node.input(5));
}

Term multi_head_attention(SourceNode& node) {
  support(node.input(0).has_rank(3) && node.input(1) && node.input(2),
          "packed queries, keys and values are not supported");
  support(!node.input(8) && !node.input(9), "a shared cache buffer is not supported");
  const int64_t count = node.integer("num_heads");
  std::array<Term, 3> parts;
  Term start = node.input(0).ints({0});
  for (size_t i = 0; i < 3; ++i) {
    const Term part = node.input(i);
    // Keys and values that come by head have their bias already.
    const Term end = part.rank() == 3 ? start + part.size(2) : start;
    parts[i] = part.rank() == 3 ? split_heads(node.input(3) ? part + node.input(3).slice(0, start, end) : part, count)
                                : swap_heads(part);
    start = end;
  }
  Heads heads{parts[0], parts[1], parts[2], true};
  if (node.input(6) || node.input(7) || node.wants(1) || node.wants(2)) heads.prepend(node.input(6), node.input(7));
  node.set_output(1, heads.k);
  node.set_output(2, heads.v);
  return microsoft_attend(node, heads, node.input(4), node.input(5));
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Attention", attention},
    {"RotaryEmbedding", rotary_embedding},
    {"ai.onnx.preview.FlexAttention", flex_attention},
    {"com.microsoft.Attention", microsoft_attention},
    {"com.microsoft.MultiHeadAttention", multi_head_attention},
});

}  // namespace

Term self_attention(SourceNode& node, Term x, Term weights, Term bias, Term mask, Term past, Term score_bias) {
  support(!node.flag("do_rotary"), "do_rotary is not supported");
  support(!node.flag("past_present_share_buffer"), "a shared cache buffer is not supported");
  const Dims widths = node.dims("qkv_hidden_sizes");
  require(widths.empty() || widths.rank() == 3, "qkv_hidden_sizes must have three entries");
  std::array<Term, 3> parts;
  Term start = x.ints({0});
  for (int i = 0; i < 3; ++i) {
    const Term end = start + (widths.empty() ? weights.size(1) / 3 : x.ints({widths[i]}));
    const Term projected =
        x.apply(op::MatMul{}, {weights.slice(1, start, end), bias ? bias.slice(0, start, end) : bias});
    parts[static_cast<size_t>(i)] = split_heads(projected, node.integer("num_heads"));
    start = end;
  }
  Heads heads{parts[0], parts[1], parts[2], true};
  if (past || node.wants(1)) heads.prepend(past ? past.at(0) : past, past ? past.at(1) : past);
  if (node.wants(1)) node.set_output(1, join({heads.k.unsqueeze({0}), heads.v.unsqueeze({0})}, 0));
  return microsoft_attend(node, heads, mask, score_bias);
}

std::span<const Operator> attention_operators() { return kOperators; }

}  // namespace oarlock::onnx
