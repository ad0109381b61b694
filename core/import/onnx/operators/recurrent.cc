#include "core/graph/ops/recurrent.h"

#include <array>
#include <limits>
#include <utility>

#include "core/graph/ops/linear.h"
#include "core/import/onnx/operator_table.h"
#include "core/import/onnx/operators/shared.h"

namespace oarlock::onnx {
namespace {

using op::Cell;

enum Input : size_t { kData, kWeights, kRecurrence, kBias, kLengths, kFirstHidden, kFirstCell, kPeepholes };

// The activations of all directions, in order. Each takes as many of the listed parameters as it needs.
std::vector<op::Unary> read_activations(SourceNode& node) {
  std::span<const float> alphas = node.reals("activation_alpha");
  std::span<const float> betas = node.reals("activation_beta");
  std::vector<op::Unary> activations;
  for (const std::string_view name : node.texts("activations")) {
    op::Unary& activation = activations.emplace_back(activation_named(name));
    const bool is_hard_sigmoid = activation.kind == op::UnaryKind::kHardSigmoid;
    if ((is_hard_sigmoid || activation.kind == op::UnaryKind::kLeakyRelu) && !alphas.empty()) {
      activation.alpha = std::exchange(alphas, alphas.subspan(1))[0];
    }
    if (is_hard_sigmoid && !betas.empty()) activation.beta = std::exchange(betas, betas.subspan(1))[0];
  }
  return activations;
}

// `pick` gives this direction's part of an input.
std::vector<Term> run_direction(const op::Recurrent& layer, Term x, Term lengths, FunctionRef<Term(Input)> pick) {
  const Term recurrence = pick(kRecurrence);
  const Term rows = recurrence.size(0);
  Term bias = pick(kBias);
  Term reset_bias;
  if (bias) {
    Term recurrent_bias = bias.slice(0, rows, INT64_MAX);
    if (layer.reset_after) {
      const Term units = recurrence.size(1);
      reset_bias = recurrent_bias.slice(0, units * 2, INT64_MAX);
      recurrent_bias = recurrent_bias.slice(0, 0, units * 2).pad(0, 0, units);
    }
    bias = bias.slice(0, 0, rows) + recurrent_bias;
  }
  const Term projected = x.apply(op::MatMul{.transpose_b = true}, {pick(kWeights), bias});
  return projected.apply(layer,
                         {recurrence, pick(kFirstHidden), pick(kFirstCell), lengths, reset_bias, pick(kPeepholes)}, 3);
}

Term recurrent_with(SourceNode& node, Cell cell, Term weights, Term recurrence) {
  enum Direction { kForward, kReverse, kBoth };
  node.ignore({"hidden_size"});  // The weights' shape says the same.
  const size_t direction = node.choice("direction", {"forward", "reverse", "bidirectional"});
  const size_t directions = direction == kBoth ? 2 : 1;
  const bool batch_first = node.flag("layout");
  const std::vector<op::Unary> activations = read_activations(node);
  const size_t each = cell == Cell::kLstm ? 3 : cell == Cell::kGru ? 2 : 1;
  require(activations.empty() || activations.size() >= each * directions, "it lists too few activations");

  op::Recurrent layer{.cell = cell, .clip = node.real("clip", 0.0F)};
  layer.reset_after = cell == Cell::kGru && node.flag("linear_before_reset");
  layer.coupled = cell == Cell::kLstm && node.flag("input_forget");
  if (cell == Cell::kPlain) layer.f = {op::UnaryKind::kTanh};
  const Term x = batch_first ? node.input(kData).transpose({1, 0, 2}) : node.input(kData);
  std::array<std::vector<Term>, 3> outputs;
  for (size_t d = 0; d < directions; ++d) {
    layer.reverse = direction == kReverse || d == 1;
    const std::array slots = {&layer.f, &layer.g, &layer.h};
    for (size_t i = 0; i < each && !activations.empty(); ++i) *slots[i] = activations[d * each + i];
    const auto pick = [&](Input index) {
      const Term all = index == kWeights ? weights : index == kRecurrence ? recurrence : node.input(index);
      const int64_t axis = batch_first && (index == kFirstHidden || index == kFirstCell) ? 1 : 0;
      return !all ? all : directions == 1 ? all.squeeze({axis}) : all.at(static_cast<int64_t>(d), axis);
    };
    const std::vector<Term> results = run_direction(layer, x, node.input(kLengths), pick);
    for (size_t i = 0; i < 3; ++i) outputs[i].push_back(results[i].unsqueeze({i == 0 || batch_first ? 1 : 0}));
  }
  for (size_t i = 1; i < 3; ++i) node.set_output(i, join(outputs[i], batch_first ? 1 : 0));
  const Term y = join(outputs[0], 1);
  return batch_first ? y.transpose({2, 0, 1, 3}) : y;
}

template <Cell kCell>
Term recurrent(SourceNode& node) {
  return recurrent_with(node, kCell, node.input(kWeights), node.input(kRecurrence));
}

// Only the weights are quantised here; ONNX Runtime also rounds each step's inputs to 8 bits.
Term dynamic_quantize_lstm(SourceNode& node) {
  const auto restore = [&](Input index, size_t scale) {
    const auto parameter = [&](size_t input) { return node.input(input).cast(DType::kFloat32).reshape({0, 1, -1}); };
    return ((node.input(index).cast(DType::kFloat32) - parameter(scale + 1)) * parameter(scale)).transpose({0, 2, 1});
  };
  return recurrent_with(node, Cell::kLstm, restore(kWeights, kPeepholes + 1), restore(kRecurrence, kPeepholes + 3));
}

// Each head keeps a [key size, value size] matrix, which every token decays, updates and reads.
Term linear_attention(SourceNode& node) {
  node.ignore({"chunk_size"});
  enum Rule { kLinear, kGated, kDelta, kGatedDelta };
  const size_t rule = node.choice("update_rule", {"linear", "gated", "delta", "gated_delta"}, kGatedDelta);
  const int64_t query_heads = node.integer("q_num_heads");
  const int64_t key_heads = node.integer("kv_num_heads");
  const int64_t heads = node.integer("v_num_heads", 0) > 0 ? node.integer("v_num_heads") : key_heads;
  require(key_heads > 0 && query_heads > 0 && query_heads % key_heads == 0 && heads % key_heads == 0 &&
              (heads == key_heads || query_heads == key_heads),
          "its numbers of heads do not divide each other");
  const auto by_head = [&](size_t input, int64_t count) {
    return node.input(input).cast(DType::kFloat32).reshape({0, 0, count, -1});
  };
  const Term k = by_head(1, key_heads).repeat(2, heads / key_heads);
  const Term v = by_head(2, heads);
  const Term q = by_head(0, key_heads).repeat(2, heads / key_heads).reshape({0, 0, 0, query_heads / key_heads, -1});
  const Term decay = rule == kGated || rule == kGatedDelta ? by_head(4, heads).unary(op::UnaryKind::kExp) : Term();
  const Term beta = rule >= kDelta ? node.input(5).cast(DType::kFloat32).unsqueeze({3, 4}) : Term();
  const Term state_shape = v.ints({v.size(0), heads, k.size(3), v.size(3)});
  const Term first = node.input(3) ? node.input(3).cast(DType::kFloat32) : v.scalar(0).expand(state_shape);

  const Terms results = node.region().loop(v.size(1), {}, {first}, [&](Region& body, Term index, const Terms& carried) {
    const auto token = [&](Term all) { return body.adopt(all).gather(index, 1); };
    Term state = carried[0];
    if (decay) state = state * token(decay).unsqueeze({3});
    const Term key = token(k);
    Term update = token(v).unsqueeze({2});
    if (beta) update = token(beta) * (update - matmul(key.unsqueeze({2}), state));
    state = state + key.unsqueeze({3}) * update;
    Terms outputs{body.constant(Tensor::scalar(true)), state, matmul(token(q), state)};
    if (node.wants(2)) outputs.push_back(state);
    return outputs;
  });
  const auto batch_first = [&](Term stacked, Term rest) {
    return stacked.move_axis(0, 1).reshape(v.ints({v.sizes(0, 2), rest}));
  };
  const DType state_dtype = node.input(node.input(3) ? 3 : 0).dtype();
  node.set_output(1, results[0].cast(state_dtype));
  if (node.wants(2)) node.set_output(2, batch_first(results[2], state_shape.slice(0, 1, 4)).cast(state_dtype));
  const float stated = node.real("scale", 0.0F);
  const Term scale = stated != 0 ? v.scalar(stated) : 1 / k.size(3).cast(DType::kFloat32).unary(op::UnaryKind::kSqrt);
  return (batch_first(results[1], q.count(2, 4) * v.size(3)) * scale).cast(node.input(0).dtype());
}

constexpr auto kOperators = std::to_array<Operator>({
    {"GRU", recurrent<Cell::kGru>},
    {"LSTM", recurrent<Cell::kLstm>},
    {"LinearAttention", linear_attention},
    {"RNN", recurrent<Cell::kPlain>},
    {"com.microsoft.DynamicQuantizeLSTM", dynamic_quantize_lstm},
});

}  // namespace

op::Unary activation_named(std::string_view name) {
  using enum op::UnaryKind;
  std::string lower(name);
  for (char& letter : lower) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  if (lower == "relu") return {kClip, 0, std::numeric_limits<float>::infinity()};
  if (lower == "tanh") return {kTanh};
  if (lower == "sigmoid") return {kSigmoid};
  if (lower == "softplus") return {kSoftplus};
  if (lower == "leakyrelu") return {kLeakyRelu, 0.01F};
  if (lower == "hardsigmoid") return {kHardSigmoid, 0.2F, 0.5F};
  fail(ErrorCode::kUnsupported, "the activation ", quote(name), " is not supported");
}

std::span<const Operator> recurrent_operators() { return kOperators; }

}  // namespace oarlock::onnx
