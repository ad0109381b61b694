// Recurrent layers.
#include "core/graph/ops/recurrent.h"

#include <array>
#include <limits>

#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

using op::Recurrent;
using enum op::UnaryKind;

// In the order that gru_unit numbers them.
constexpr std::array<std::string_view, 4> kActivationNames = {"identity", "sigmoid", "tanh", "relu"};
constexpr std::array<op::Unary, 4> kActivations = {
    {{kIdentity}, {kSigmoid}, {kTanh}, {kClip, 0, std::numeric_limits<float>::infinity()}}};

op::Unary activation(Call& call, std::string_view attribute, std::string_view fallback) {
  const std::string_view name = call.text(attribute, fallback);
  for (size_t i = 0; i < kActivations.size(); ++i) {
    if (name == kActivationNames[i]) return kActivations[i];
  }
  Call::unsupported("the activation ", quote(name));
}

op::Unary numbered_activation(Call& call, std::string_view attribute, int64_t fallback) {
  const int64_t number = call.integer(attribute, fallback);
  if (number < 0 || number >= std::ssize(kActivations)) Call::unsupported("activation number ", number);
  return kActivations[static_cast<size_t>(number)];
}

// The blocks of `units` positions along an axis, in another order.
Term reorder(Term x, int64_t axis, int64_t units, const Dims& order) {
  Terms parts;
  for (const int64_t block : order) parts.push_back(x.slice(axis, block * units, (block + 1) * units));
  return join(parts, axis);
}

int64_t units_of(Term weights, int64_t axis) {
  if (weights.static_size(axis) == kUnknownDim) Call::unsupported("weights whose size is not known at load time");
  return weights.static_size(axis);
}

// One direction of one layer. `weights` are those of the input and the state, and then their biases.
Terms run_direction(Recurrent cell, Term x, const std::array<Term, 4>& weights, Term hidden, Term state, Term lengths) {
  const int64_t units = units_of(weights[1], 1);
  // Paddle's gates are i, f, c, o and r, z, n.
  const Dims order = cell.cell == op::Cell::kLstm  ? Dims{0, 3, 1, 2}
                     : cell.cell == op::Cell::kGru ? Dims{1, 0, 2}
                                                   : Dims{0};
  const auto ours = [&](Term value) { return reorder(value, 0, units, order); };
  Term state_bias = weights[3];
  Term reset_bias;
  if (cell.cell == op::Cell::kGru) {
    reset_bias = state_bias.slice(0, 2 * units, 3 * units);
    state_bias = state_bias.slice(0, 0, 2 * units).pad(0, 0, units);
  }
  const Term projected = matmul(x, ours(weights[0]), true) + ours(weights[2] + state_bias);
  return projected.apply(cell, {ours(weights[1]), hidden, state, lengths, reset_bias}, state ? 3 : 2);
}

void stacked_layers(Call& call) {
  call.ignore({"dropout_prob", "input_size", "hidden_size"});
  constexpr std::array kCells = {op::Cell::kLstm, op::Cell::kGru, op::Cell::kPlain, op::Cell::kPlain};
  const size_t mode = call.choice("mode", {"LSTM", "GRU", "RNN_TANH", "RNN_RELU"});
  Recurrent cell{.cell = kCells[mode], .reset_after = mode == 1};
  if (cell.cell == op::Cell::kPlain) cell.f = kActivations[mode];
  const Terms weights = call.terms("WeightList");
  const Terms first = call.terms("PreState");
  const size_t directions = call.flag("is_bidirec") ? 2 : 1;
  const size_t cells = weights.size() / 4;
  Call::require(
      weights.size() % (4 * directions) == 0 && std::cmp_equal(cells / directions, call.integer("num_layers", 1)),
      "it needs four weights for each layer and direction");
  Call::require(mode != 0 || first.size() == 2, "an LSTM needs two initial states");

  Term x = call.term("Input");
  std::array<Terms, 2> last;
  Terms outputs;
  for (size_t i = 0; i < cells; ++i) {
    cell.reverse = i % directions == 1;
    const auto index = static_cast<int64_t>(i);
    const Terms results = run_direction(
        cell, x, {weights[2 * i], weights[2 * i + 1], weights[2 * (cells + i)], weights[2 * (cells + i) + 1]},
        first[0].at(index), mode == 0 ? first[1].at(index) : Term(), call.optional_term("SequenceLength"));
    outputs.push_back(results[0]);
    for (size_t k = 1; k < results.size(); ++k) last[k - 1].push_back(results[k].unsqueeze({0}));
    if (outputs.size() == directions) x = join(std::exchange(outputs, {}), 2);
  }
  call.set_output("Out", x);
  for (size_t k = 0; k < (mode == 0 ? 2U : 1U); ++k) call.set_optional("State", join(last[k], 0), k);
}

Term biased_input(Call& call) {
  return call.has_input("Bias") ? call.term("Input") + call.term("Bias").flat() : call.term("Input");
}

// Fluid stores the matrix of the update and reset gates, and then the candidate's.
Term gru_weights(Call& call) {
  const int64_t units = units_of(call.term("Weight"), 0);
  const Term blocks = call.term("Weight").reshape({3, units, units});
  return join({blocks.slice(0, 0, 2).reshape({units, 2 * units}), blocks.at(2)}, 1).transpose({1, 0});
}

void gru(Call& call) {
  const Recurrent cell{.cell = op::Cell::kGru,
                       .reverse = call.flag("is_reverse"),
                       .update_takes_candidate = !call.flag("origin_mode"),
                       .f = activation(call, "gate_activation", "sigmoid"),
                       .g = activation(call, "activation", "tanh")};
  const Term offsets = call.sequences("Input").levels.back();
  const Term hidden = biased_input(call).unsqueeze({1}).apply(
      cell, {gru_weights(call), call.optional_term("H0"), {}, {}, {}, {}, offsets});
  call.set_output("Hidden", hidden.squeeze({1}));
}

void gru_step(Call& call) {
  const Recurrent cell{.cell = op::Cell::kGru,
                       .update_takes_candidate = !call.flag("origin_mode"),
                       .f = numbered_activation(call, "gate_activation", 1),
                       .g = numbered_activation(call, "activation", 2)};
  const Term hidden = biased_input(call).unsqueeze({0}).apply(cell, {gru_weights(call), call.term("HiddenPrev")});
  call.set_output("Hidden", hidden.squeeze({0}));
}

// Every cell state, which op::Recurrent does not give. With every h known, the gates' recurrent terms are one product
// and only the cell itself has to be stepped.
Term cell_states(Call& call, const Recurrent& cell, Term x, Term weights, Term hidden, Term peepholes, Term offsets) {
  const int64_t units = units_of(weights, 0);
  const auto first = [&](std::string_view slot) {
    return call.has_input(slot) ? call.term(slot) : x.scalar(0).expand(x.ints({offsets.size(0) - 1, units}));
  };
  const Term ids = sequence_ids(x, offsets);
  const Term rows = count_to(x.size(0));
  const Term starts = equal(rows, lookup(cell.reverse ? ends_of(offsets) - 1 : offsets, ids));
  const Term previous =
      lookup(join({hidden, first("H0")}, 0), where(starts, ids + x.size(0), rows + (cell.reverse ? 1 : -1)));
  const Term gates = x + matmul(previous, weights);
  const Term initial = first("C0");

  StepLoop loop(offsets);
  const StepLoop::Memory memory = loop.remember({initial});
  const Term step = loop.input({gates}, cell.reverse).rows;
  const Term state = memory.previous.rows;
  const auto gate = [&](int64_t index) {
    const Term sum = step.slice(1, index * units, (index + 1) * units);
    if (!peepholes) return sum.apply(cell.f);
    return (sum +
            state * state.make(call.constant(peepholes.id(), "bias")).slice(0, index * units, (index + 1) * units))
        .apply(cell.f);
  };
  const Sequences next{gate(2) * state + gate(0) * step.slice(1, 3 * units, 4 * units).apply(cell.g)};
  loop.update(memory, next);
  const Sequences collected = loop.collect(next);
  loop.finish();
  return loop.result(collected, cell.reverse).rows;
}

// The gates are candidate, input, forget, output. The bias has them too, and then the last three's peepholes.
void lstm(Call& call) {
  const Recurrent cell{.cell = op::Cell::kLstm,
                       .reverse = call.flag("is_reverse"),
                       .f = activation(call, "gate_activation", "sigmoid"),
                       .g = activation(call, "candidate_activation", "tanh"),
                       .h = activation(call, "cell_activation", "tanh")};
  const int64_t units = units_of(call.term("Weight"), 0);
  const auto ours = [&](Term value) { return reorder(value, -1, units, {1, 3, 2, 0}); };
  const Term bias = call.term("Bias").flat();
  const Term peepholes = call.flag("use_peepholes", true) ? reorder(bias, 0, units, {4, 6, 5}) : Term();
  const Term x = ours(call.term("Input")) + ours(bias);
  const Term weights = ours(call.term("Weight"));
  const Term offsets = call.sequences("Input").levels.back();
  const Term hidden = x.unsqueeze({1})
                          .apply(cell, {weights.transpose({1, 0}),
                                        call.optional_term("H0"),
                                        call.optional_term("C0"),
                                        {},
                                        {},
                                        peepholes,
                                        offsets})
                          .squeeze({1});
  call.set_output("Hidden", hidden);
  if (call.output_count("Cell") > 0)
    call.set_output("Cell", cell_states(call, cell, x, weights, hidden, peepholes, offsets));
}

// Each weight is the candidate's matrix, then the reset gate's and the update gate's.
void search_gru(Call& call) {
  call.ignore({"num_input"});
  const int64_t units = call.integer("num_hidden", 0);
  const auto ours = [&](std::string_view slot) {
    const Term blocks = call.term(slot).reshape({3, units, -1});
    return join({blocks.at(2), blocks.at(1), blocks.at(0)}, 0);
  };
  const Sequences x = call.sequences("X");
  const Term hidden =
      matmul(x.rows, ours("Wi"), true)
          .unsqueeze({1})
          .apply(Recurrent{.cell = op::Cell::kGru, .reset_after = true}, {ours("Wh"), {}, {}, {}, {}, {}, x.levels[0]});
  call.set_output("Out", hidden.squeeze({1}));
}

constexpr Conversion kConversions[] = {
    {"rnn", stacked_layers}, {"gru", gru}, {"gru_unit", gru_step}, {"lstm", lstm}, {"search_grnn", search_gru},
};

}  // namespace

std::span<const Conversion> recurrent_conversions() { return kConversions; }

}  // namespace oarlock::paddle
