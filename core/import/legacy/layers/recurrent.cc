// Recurrent layers. Their input is projected already, by the layer before.
#include "core/graph/ops/recurrent.h"

#include "core/import/legacy/layer.h"

namespace oarlock::legacy {
namespace {

using op::Recurrent;

op::Unary cell_activation(const std::string& name) {
  const std::optional<op::Unary> unary = simple_activation(name);
  if (!unary) fail(ErrorCode::kUnsupported, "the activation ", quote(name), " is not supported inside a cell");
  return *unary;
}

// Some of the blocks of `size` columns that the last axis is made of.
Term blocks(Term x, int64_t size, int64_t first, int64_t count = 1) {
  return x.slice(-1, first * size, (first + count) * size);
}

Term reorder_blocks(Term x, int64_t size, std::initializer_list<int64_t> order) {
  std::vector<Term> parts;
  for (const int64_t block : order) parts.push_back(blocks(x, size, block));
  return join(parts, -1);
}

Term plus(Term x, Term optional) { return optional ? x + optional : x; }

// `weights` are [size, gates x size].
Term run_layer(const Layer& layer, Recurrent op, Term x, Term weights, Term peepholes = {}) {
  op.reverse = layer.config().reversed();
  const Term offsets = layer.offsets();
  return x.unsqueeze({1}).apply(op, {weights.transpose({1, 0}), {}, {}, {}, {}, peepholes, offsets}).squeeze({1});
}

Flow plain(const Layer& layer) {
  const int64_t size = layer.size();
  const Term x = plus(layer.matrix(0, size), layer.bias(size));
  const std::string& activation = layer.config().active_type();
  if (const auto unary = simple_activation(activation)) {
    return layer.output(run_layer(layer, {.cell = op::Cell::kPlain, .f = *unary}, x, layer.weight(0, {size, size})));
  }
  const bool reverse = layer.config().reversed();
  const Term offsets = layer.offsets();
  StepLoop loop(offsets);
  const StepLoop::Memory memory = loop.remember({x.scalar(0).expand(x.ints({offsets.size(0) - 1, size}))});
  const Term previous = memory.previous.rows;
  const Term recurrent = matmul(previous, previous.make(layer.weight(0, {size, size}).constant()));
  const Sequences hidden{activate(loop.input({x}, reverse).rows + recurrent, activation)};
  loop.update(memory, hidden);
  const Sequences collected = loop.collect(hidden);
  loop.finish();
  return layer.output(loop.result(collected, reverse).rows);
}

// The gates are candidate, input, forget, output. The bias has them too, and then the last three's peepholes.
Flow lstm(const Layer& layer) {
  const proto::LayerConfig& config = layer.config();
  const int64_t size = layer.size();
  const Term bias = layer.bias(7 * size);
  require(static_cast<bool>(bias), "it needs a bias");
  const auto in_our_order = [&](Term x) { return reorder_blocks(x, size, {1, 3, 2, 0}); };
  const Recurrent op{.cell = op::Cell::kLstm,
                     .f = cell_activation(config.active_gate_type()),
                     .g = cell_activation(config.active_type()),
                     .h = cell_activation(config.active_state_type())};
  return layer.output(
      layer.dropped(run_layer(layer, op, in_our_order(layer.matrix(0, 4 * size) + blocks(bias, size, 0, 4)),
                              in_our_order(layer.weight(0, {size, 4 * size})), reorder_blocks(bias, size, {4, 6, 5}))));
}

// The weight is the update and reset gates' matrix, and then the candidate's.
std::pair<Term, Term> gru_weights(const Layer& layer) {
  const int64_t size = layer.size();
  const Term weights = layer.weight(0, {3, size, size});
  return {weights.slice(0, 0, 2).reshape({size, 2 * size}), weights.at(2)};
}

Term gru_input(const Layer& layer) { return plus(layer.matrix(0, 3 * layer.size()), layer.bias(3 * layer.size())); }

Flow gru(const Layer& layer) {
  const auto [gates, candidate] = gru_weights(layer);
  const Recurrent op{.cell = op::Cell::kGru,
                     .update_takes_candidate = true,
                     .f = cell_activation(layer.config().active_gate_type()),
                     .g = cell_activation(layer.config().active_type())};
  return layer.output(run_layer(layer, op, gru_input(layer), join({gates, candidate}, 1)));
}

Flow gru_step(const Layer& layer) {
  const int64_t size = layer.size();
  const auto [gate_weights, candidate_weights] = gru_weights(layer);
  const Term x = gru_input(layer);
  const Term previous = layer.matrix(1, size);
  const Term gates =
      activate(matmul(previous, gate_weights) + blocks(x, size, 0, 2), layer.config().active_gate_type());
  const Term candidate = activate(matmul(blocks(gates, size, 1) * previous, candidate_weights) + blocks(x, size, 2),
                                  layer.config().active_type());
  return layer.output(previous + blocks(gates, size, 0) * (candidate - previous));
}

struct LstmState {
  Term hidden;
  Term cell;
};

// With a forget gate for each of the previous cells. `peepholes` are for the input, forget and output gates.
LstmState lstm_cell(const Layer& layer, Term gates, const std::vector<Term>& previous, Term peepholes) {
  const proto::LayerConfig& config = layer.config();
  const int64_t size = layer.size();
  const auto open = [&](int64_t gate, Term cell) {
    const Term sum = blocks(gates, size, gate);
    return activate(peepholes ? sum + cell * blocks(peepholes, size, gate - 1) : sum, config.active_gate_type());
  };
  const Term total = previous.size() == 1 ? previous[0] : previous[0] + previous[1];
  Term cell = activate(blocks(gates, size, 0), config.active_type()) * open(1, total);
  int64_t gate = 2;
  for (const Term& old : previous) cell = cell + old * open(gate++, old);
  return {open(gate, cell) * activate(cell, config.active_state_type()), cell};
}

Flow lstm_step(const Layer& layer) {
  const int64_t size = layer.size();
  const auto [hidden, cell] =
      lstm_cell(layer, layer.matrix(0, 4 * size), {layer.matrix(1, size)}, layer.bias(3 * size));
  Flow flow = layer.output(hidden);
  flow.extra = cell;
  return flow;
}

// An LSTM over a grid of patches, in which each cell follows the one above it and the one beside it. All the cells of
// a diagonal are one step; they are told apart by their row.
Flow grid_lstm(const Layer& layer) {
  const int64_t size = layer.size();
  const Term grid = layer.input().grid;
  const Term bias = layer.bias(9 * size);
  require(layer.config().directions_size() == 2 && grid && bias,
          "it needs two directions, a bias, and patches from a blockexpand layer");
  const Term height = grid.slice(0, 0, 1);
  const Term width = grid.slice(0, 1, 2);
  const Term images = layer.offsets().size(0) - 1;
  Term x = (layer.matrix(0, 5 * size) + blocks(bias, size, 0, 5)).reshape(grid.ints({images, grid, 5 * size}));
  const auto flip = [&](Term cells) {
    for (const int axis : {0, 1}) {
      if (!layer.config().directions(axis)) cells = cells.slice(axis + 1, -1, INT64_MIN, -1);
    }
    return cells;
  };
  // Shifting row i right by i makes a column of each diagonal.
  const Term rows = count_to(height).unsqueeze({1});
  const Term diagonals = height + width - 1;
  const Term columns = count_to(diagonals) - rows;
  const Term is_cell = at_most(0, columns).binary(op::BinaryKind::kAnd, less(columns, width));
  const Term places = where(is_cell, rows * width + columns, -1).transpose({1, 0});
  x = lookup(flip(x).transpose({1, 2, 0, 3}).reshape(grid.ints({-1, images, 5 * size})), places);

  LoopBuilder loop(x.builder());
  const Term zeros = x.scalar(0).expand(grid.ints({height, images, size}));
  const LstmState left{loop.carry(zeros), loop.carry(zeros)};
  const auto above = [](Term state) { return state.pad(0, 1, -1); };
  const Term gates = lookup(loop.capture(x), loop.iteration()) +
                     matmul(left.hidden + above(left.hidden), loop.capture(layer.weight(0, {size, 5 * size})));
  const LstmState next = lstm_cell(layer, gates, {above(left.cell), left.cell}, loop.capture(blocks(bias, size, 5, 4)));
  const Term is_inside = at_most(0, lookup(loop.capture(places), loop.iteration())).unsqueeze({1, 2});
  loop.update(left.hidden, where(is_inside, next.hidden, 0));
  loop.update(left.cell, where(is_inside, next.cell, 0));
  loop.collect(next.hidden);
  loop.finish(diagonals);

  const Term cells = lookup(loop.joined(next.hidden), (rows + count_to(width)) * height + rows);
  return layer.output(flip(cells.transpose({2, 0, 1, 3})).reshape({-1, size}));
}

Flow extra_output(const Layer& layer) {
  const std::string& name = layer.input_config().input_layer_argument();
  require((name == "state" || name == "mask") && layer.input().extra, "its input has no output named ", quote(name));
  return layer.output(layer.input().extra);
}

constexpr LayerType kLayers[] = {
    {"recurrent", plain},     {"mkl_packed_recurrent", plain}, {"lstmemory", lstm},        {"gated_recurrent", gru},
    {"lstm_step", lstm_step}, {"gru_step", gru_step},          {"mdlstmemory", grid_lstm}, {"get_output", extra_output},
};

}  // namespace

std::span<const LayerType> recurrent_layers() { return kLayers; }

}  // namespace oarlock::legacy
