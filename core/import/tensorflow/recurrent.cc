#include "core/import/tensorflow/recurrent.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/error.h"
#include "core/graph/ops/linear.h"
#include "core/graph/ops/lists.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/recurrent.h"

namespace oarlock::tensorflow {
namespace {

using enum op::BinaryKind;
using enum op::UnaryKind;

void expect(bool condition) {
  if (!condition) fail(ErrorCode::kUnsupported, "it is not a recurrent layer");
}

// The tensor that `list` was made from, if that can be seen; otherwise omitted.
Term unsplit(Term list) {
  for (const Node& node : list.builder().graph().nodes) {
    const auto* split = node.op.as<op::ListSplit>();
    if (split == nullptr || node.outputs[0] != list.id() || split->axis != 0 || node.inputs.size() > 1) continue;
    return {list.builder(), node.inputs[0]};
  }
  const Tensor constant = list.constant();
  return constant.is_list() && !constant.items().empty() ? list.apply(op::ListConcat{0, true}) : Term();
}

// `list` with its first items replaced by the rows of `rows`. Where it can, this works on tensors, whose shapes a plan
// knows ahead.
Term overwrite(Term list, Term rows) {
  const Term old = unsplit(list);
  if (!old) return list.apply(op::ListScatter{}, {count_to(rows.size(0)), rows.apply(op::ListSplit{})});
  const Term rest = old.slice(0, rows.size(0), INT64_MAX);
  return join({rows, rest.reshape(rows.ints({rest.size(0), rows.sizes(1)}))}, 0).apply(op::ListSplit{});
}

// x W + h R + b, where x is the step's input. The three are values outside the loop, and any may be omitted.
using Affine = std::array<Term, 3>;
enum Part : uint8_t { kInputWeights, kHiddenWeights, kBias };

class Matcher {
 public:
  explicit Matcher(const LoopStep& step) : step_(step), producers_(step.body.graph().values.size()) {
    for (const Node& node : step.body.graph().nodes) {
      for (const ValueId output : node.outputs) producers_[output] = &node;
    }
  }

  Terms run() {
    // Each variable must be a counter, a list that collects h, or the state.
    std::vector<size_t> lists;
    std::vector<size_t> states;
    for (size_t i = 0; i < step_.variables.size(); ++i) {
      if (!is_counter(variable(i))) (step_.variables[i].type().is_list ? lists : states).push_back(i);
    }
    expect(states.size() == 1 || states.size() == 2);
    if (states.size() == 2 && binary(next(states[0]), kAdd)) std::swap(states[0], states[1]);
    hidden_ = variable(states[0]);
    const ValueId output = next(states[0]);
    const Term first_hidden = step_.initial[states[0]];
    expect(first_hidden.has_rank(2) && is_float(first_hidden.dtype()));
    const std::vector<Affine> gates = states.size() == 2 ? lstm(output, variable(states[1]), next(states[1]))
                                      : activated(output, kTanh) != kNoValue ? plain(output)
                                                                             : gru(output);
    const Term trips = larger(limit_of(step_.condition.id()), 0);
    const Terms results = emit(gates, trips, first_hidden, states.size() == 2 ? step_.initial[states[1]] : Term());

    Terms last(step_.variables.size(), trips);
    for (size_t i = 0; i < states.size(); ++i) last[states[i]] = results[1 + i];
    for (const size_t i : lists) {
      const Node* write = made_by<op::ListScatter>(next(i));
      expect(write != nullptr && write->inputs[0] == variable(i) && write->inputs[2] == output);
      // A layer that returns only its last step writes each to the same place.
      last[i] = is_counter(write->inputs[1])
                    ? overwrite(step_.initial[i], results[0])
                    : step_.initial[i].apply(op::ListScatter{}, {invariant(write->inputs[1]), results[1]});
    }
    return last;
  }

 private:
  ValueId variable(size_t index) const { return step_.variables[index].id(); }
  ValueId next(size_t index) const { return step_.next[index].id(); }
  Term inner(ValueId value) const { return {step_.body.builder(), value}; }

  template <class T>
  const Node* made_by(ValueId value) const {
    return value < producers_.size() && producers_[value] != nullptr && producers_[value]->op.is<T>()
               ? producers_[value]
               : nullptr;
  }

  const Node* binary(ValueId value, op::BinaryKind kind) const {
    const Node* node = made_by<op::Binary>(value);
    return node != nullptr && node->op.as<op::Binary>()->kind == kind ? node : nullptr;
  }

  // What `value` is that activation of, or kNoValue.
  ValueId activated(ValueId value, op::UnaryKind kind) const {
    const Node* node = made_by<op::Unary>(value);
    return node != nullptr && node->op.as<op::Unary>()->kind == kind ? node->inputs[0] : kNoValue;
  }

  // The operands of a sum or a product, with one that `comes_first` accepts first.
  std::array<ValueId, 2> operands(ValueId value, op::BinaryKind kind, FunctionRef<bool(ValueId)> comes_first) const {
    const Node* node = binary(value, kind);
    expect(node != nullptr);
    const size_t first = comes_first(node->inputs[0]) ? 0 : 1;
    expect(comes_first(node->inputs[first]));
    return {node->inputs[first], node->inputs[1 - first]};
  }

  // `value` is sigmoid(a) * b. Returns a and b.
  std::array<ValueId, 2> gated(ValueId value) const {
    const auto [gate, other] = operands(value, kMul, [&](ValueId v) { return activated(v, kSigmoid) != kNoValue; });
    return {activated(gate, kSigmoid), other};
  }

  bool has_factor(ValueId value, ValueId factor) const {
    const Node* node = binary(value, kMul);
    return node != nullptr && std::ranges::count(node->inputs, factor) > 0;
  }

  // Whether it is a variable that goes 0, 1, 2...
  bool is_counter(ValueId value) const {
    for (size_t i = 0; i < step_.variables.size(); ++i) {
      const Node* sum = binary(next(i), kAdd);
      if (variable(i) != value || sum == nullptr || sum->inputs[0] != value) continue;
      const bool is_index = step_.variables[i].type() == TensorType{DType::kInt32, Shape()};
      return is_index && step_.initial[i].number() == 0.0 && inner(sum->inputs[1]).number() == 1.0;
    }
    return false;
  }

  Term invariant(ValueId value) const {
    const Term outer = step_.body.outer_value(inner(value));
    expect(static_cast<bool>(outer));
    return outer;
  }

  Term limit_of(ValueId condition) {
    spend();
    if (const Node* both = binary(condition, kAnd))
      return smaller(limit_of(both->inputs[0]), limit_of(both->inputs[1]));
    const Node* test = binary(condition, kLess);
    expect(test != nullptr && is_counter(test->inputs[0]));
    return invariant(test->inputs[1]);
  }

  // The first call decides which list holds the steps' inputs.
  bool is_input(ValueId value) {
    if (const Node* ranked = made_by<op::Reshape>(value)) {
      const Tensor shape = inner(ranked->inputs[1]).constant();
      if (!ranked->op.as<op::Reshape>()->zero_copies_axis || !shape.defined() || Dims(shape.to_ints()) != Dims{0, 0})
        return false;
      value = ranked->inputs[0];
    }
    const Node* read = made_by<op::ListAt>(value);
    if (read == nullptr || !is_counter(read->inputs[1])) return false;
    if (inputs_ == kNoValue) inputs_ = read->inputs[0];
    return inputs_ == read->inputs[0];
  }

  Affine product(const Node& node) {
    const op::MatMul& options = *node.op.as<op::MatMul>();
    const Term weights = invariant(node.inputs[1]);
    expect(!options.transpose_a && !options.transpose_b && weights.has_rank(2) && weights.type().is_known());
    if (node.inputs[0] == hidden_) return {Term(), weights, Term()};
    if (is_input(node.inputs[0])) return {weights, Term(), Term()};
    // TensorFlow 1's cells multiply x and h together.
    const Node* both = made_by<op::Concat>(node.inputs[0]);
    expect(both != nullptr && normalize_axis(both->op.as<op::Concat>()->axis, 2) == 1 && both->inputs.size() == 2 &&
           is_input(both->inputs[0]) && both->inputs[1] == hidden_ && inner(hidden_).static_size(1) > 0);
    const int64_t units = inner(hidden_).static_size(1);
    return {weights.slice(0, 0, -units), weights.slice(0, -units, INT64_MAX), Term()};
  }

  // A Split or a Slice of the columns applies to each part alike.
  Affine columns(const Node& node, ValueId output) {
    Affine parts = affine(node.inputs[0]);
    const auto given = [&](size_t input) {
      return node.input(input) == kNoValue ? Term() : invariant(node.inputs[input]);
    };
    const auto* split = node.op.as<op::Split>();
    const std::optional<double> axis = split != nullptr ? std::optional<double>(split->axis) : given(3).number();
    expect(axis == 1.0 || axis == -1.0);
    const auto index = static_cast<size_t>(std::ranges::find(node.outputs, output) - node.outputs.begin());
    for (Term& part : parts) {
      if (!part) continue;
      expect(part.static_size(-1) == inner(node.inputs[0]).static_size(-1));
      part = split != nullptr ? part.apply(op::Split{-1}, {given(1)}, node.outputs.size())[index]
                              : part.apply(op::Slice{}, {given(1), given(2), part.ints({-1}), given(4)});
    }
    return parts;
  }

  Affine affine(ValueId value) {
    spend();
    expect(value != kNoValue);
    if (const Node* node = made_by<op::MatMul>(value)) return product(*node);
    if (made_by<op::Split>(value) != nullptr || made_by<op::Slice>(value) != nullptr)
      return columns(*producers_[value], value);
    const Node* sum = binary(value, kAdd);
    if (sum == nullptr) {
      const Term bias = invariant(value);
      expect(bias.rank() <= 1);
      return {Term(), Term(), bias};
    }
    Affine total = affine(sum->inputs[0]);
    const Affine other = affine(sum->inputs[1]);
    for (size_t i = 0; i < total.size(); ++i) {
      if (other[i]) total[i] = total[i] ? total[i] + other[i] : other[i];
    }
    return total;
  }

  std::vector<Affine> plain(ValueId output) {
    layer_.cell = op::Cell::kPlain;
    layer_.f = {kTanh};
    return {affine(activated(output, kTanh))};
  }

  // c = sigmoid(f) * c + sigmoid(i) * tanh(g), and h = sigmoid(o) * tanh(c).
  std::vector<Affine> lstm(ValueId output, ValueId cell, ValueId next_cell) {
    const auto [o, squashed] = gated(output);
    expect(activated(squashed, kTanh) == next_cell);
    const auto [kept, added] = operands(next_cell, kAdd, [&](ValueId v) { return has_factor(v, cell); });
    const auto [i, candidate] = gated(added);
    return {affine(i), affine(o), affine(gated(kept)[0]), affine(activated(candidate, kTanh))};
  }

  // h = sigmoid(z) * h + (1 - sigmoid(z)) * tanh(a + sigmoid(r) * b), where a reads only x and b only h.
  std::vector<Affine> gru(ValueId output) {
    layer_.cell = op::Cell::kGru;
    layer_.reset_after = true;
    const auto [kept, added] = operands(output, kAdd, [&](ValueId v) { return has_factor(v, hidden_); });
    const ValueId z = gated(kept)[0];
    const auto [rest, candidate] = operands(added, kMul, [&](ValueId v) { return binary(v, kSub) != nullptr; });
    const Node& difference = *binary(rest, kSub);
    expect(inner(difference.inputs[0]).number() == 1.0 && activated(difference.inputs[1], kSigmoid) == z);
    const auto [reset, direct] =
        operands(activated(candidate, kTanh), kAdd, [&](ValueId v) { return binary(v, kMul) != nullptr; });
    const auto [r, recurrent] = gated(reset);
    Affine n = affine(direct);
    const Affine of_hidden = affine(recurrent);
    expect(!n[kHiddenWeights] && !of_hidden[kInputWeights]);
    n[kHiddenWeights] = of_hidden[kHiddenWeights];
    reset_bias_ = of_hidden[kBias];
    return {affine(z), affine(r), n};
  }

  Terms emit(const std::vector<Affine>& gates, Term trips, Term hidden, Term cell) const {
    std::array<Terms, 3> parts;
    for (const Affine& gate : gates) {
      expect(gate[kInputWeights] && gate[kHiddenWeights]);
      const int64_t units = gate[kHiddenWeights].static_size(0);
      expect(gate[kInputWeights].static_size(1) == units && gate[kHiddenWeights].static_size(1) == units);
      parts[kInputWeights].push_back(gate[kInputWeights]);
      parts[kHiddenWeights].push_back(gate[kHiddenWeights]);
      parts[kBias].push_back((gate[kBias] ? gate[kBias] : hidden.scalar(0)).expand(hidden.ints({units})));
    }
    const Term x = stack_items(invariant(inputs_)).slice(0, 0, trips).reshape({0, 0, 0});
    const Term projected = matmul(x, join(parts[kInputWeights], 1)) + join(parts[kBias], 0);
    // A first state of one row broadcasts in the loop.
    const auto whole = [&](Term state) { return state ? state.expand(x.ints({x.size(1), 1})) : state; };
    const Term weights = join(parts[kHiddenWeights], 1).transpose({1, 0});
    return projected.apply(layer_, {weights, whole(hidden), whole(cell), Term(), reset_bias_}, cell ? 3 : 2);
  }

  // Shared values are visited once for each use, so this bounds the work and the depth.
  void spend() { expect(--budget_ > 0); }

  const LoopStep& step_;
  std::vector<const Node*> producers_;
  ValueId hidden_ = kNoValue;
  ValueId inputs_ = kNoValue;
  op::Recurrent layer_;
  Term reset_bias_;
  int budget_ = 100;
};

}  // namespace

Term stack_items(Term list) {
  const Term whole = unsplit(list);
  return whole ? whole : list.apply(op::ListConcat{0, true});
}

Terms as_recurrent_layer(Region& region, const LoopStep& step) {
  Graph& graph = region.graph();
  const auto nodes = static_cast<ptrdiff_t>(graph.nodes.size());
  try {
    return Matcher(step).run();
  } catch (const Error&) {
    graph.nodes.erase(graph.nodes.begin() + nodes, graph.nodes.end());
    return {};
  }
}

}  // namespace oarlock::tensorflow
