// Matrix products, normalisation, recurrent cells and the parts of matrices.
#include "core/graph/ops/linear.h"

#include "core/graph/formulas.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/numeric.h"
#include "core/import/tensorflow/call.h"

namespace oarlock::tensorflow {
namespace {

using enum op::UnaryKind;

Term product(Call& call, std::string_view transpose_a, std::string_view transpose_b) {
  call.ignore({"a_is_sparse", "b_is_sparse"});
  const Term a = call.input(0);
  const DType type = call.dtype("Tout", a.dtype());  // BatchMatMulV3 may add up in a wider type.
  return a.cast(type).apply(op::MatMul{call.flag(transpose_a), call.flag(transpose_b)}, {call.input(1).cast(type)});
}

Term matrix_product(Call& call) { return product(call, "transpose_a", "transpose_b"); }
Term batched_product(Call& call) { return product(call, "adj_x", "adj_y"); }

Term batch_norm(Call& call) {
  call.ignore({"U", "exponential_avg_factor"});
  const Term x = call.input(0);
  const int64_t axis = is_channels_first(call) ? 1 : -1;
  const bool measures = call.flag("is_training", true);
  Terms statistics = measures ? Terms() : call.inputs(3, 5);
  if (measures) {
    const Term rows = (axis == 1 ? x.move_axis(1, -1) : x).widened().reshape(x.ints({-1, x.size(axis)}));
    const Term mean = rows.reduce(op::ReduceKind::kMean, x.ints({0}), false);
    const Term centred = rows - mean;
    statistics = {mean, (centred * centred).reduce(op::ReduceKind::kMean, x.ints({0}), false)};
  }
  require(statistics.size() == 2, "it needs five inputs");
  const Term scale = call.input(1);
  const Term bias = call.input(2);
  return {x.builder(), x.builder().batch_norm(x.id(), axis, scale.id(), bias.id(), statistics[0].id(),
                                              statistics[1].id(), call.real("epsilon", 1e-4F))};
}

// Inputs: x, mean, variance, bias, scale.
Term old_batch_norm(Call& call) {
  const Terms in = {call.input(0), call.input(1), call.input(2), call.input(3), call.input(4)};
  const Term scale = call.flag("scale_after_normalization") ? in[4] : in[0].scalar(1);
  return {in[0].builder(), in[0].builder().batch_norm(in[0].id(), -1, scale.id(), in[3].id(), in[1].id(), in[2].id(),
                                                      call.real("variance_epsilon", 0))};
}

Term lrn(Call& call) {
  return local_response(call.input(0), call.integer("depth_radius", 5), call.real("bias", 1), call.real("alpha", 1),
                        call.real("beta", 0.5F));
}

constexpr std::string_view kLstmOutputs = "i cs f o ci co h";
constexpr size_t kLstmCell = 1;
constexpr size_t kLstmHidden = 6;

// `in` is x, the cell, h, the weights, three peepholes and the bias. Gives kLstmOutputs.
Terms lstm_step(Call& call, const Terms& in) {
  require(in.size() == 8, "it has the wrong number of inputs");
  const bool is_v2 = call.node().op == "BlockLSTMV2";
  const Terms gates = (matmul(join({in[0], in[2]}, 1), in[3]) + in[7]).apply(op::Split{1}, {}, 4);
  const auto gate = [&](Term sum, Term cell, Term peephole) {
    return (call.flag("use_peephole") ? sum + cell * peephole : sum).unary(kSigmoid);
  };
  const Term input = gate(gates[0], in[1], in[4]);
  const Term forget = gate(gates[is_v2 ? 1 : 2] + call.real("forget_bias", is_v2 ? 0 : 1), in[1], in[5]);
  const Term candidate = gates[is_v2 ? 2 : 1].unary(kTanh);
  Term cell = candidate * input + in[1] * forget;
  if (const float clip = call.real("cell_clip", is_v2 ? 0 : 3); clip > 0) cell = cell.unary(kClip, -clip, clip);
  const Term output = gate(gates[3], cell, in[6]);
  const Term squashed = cell.unary(kTanh);
  return {input, cell, forget, output, candidate, squashed, squashed * output};
}

// Inputs: the number of steps to run, then as for lstm_step, with a time axis in front of x.
Term block_lstm(Call& call) {
  const Term steps = call.input(0).cast(DType::kInt64);
  const Terms in = call.inputs(1);
  require(in.size() == 8, "it needs nine inputs");
  Terms results =
      call.scope().region().loop(steps, {}, {in[1], in[2]}, [&](Region& body, Term step, const Terms& state) {
        Terms now = {body.adopt(in[0]).gather(step), state[0], state[1]};
        for (size_t i = now.size(); i < in.size(); ++i) now.push_back(body.adopt(in[i]));
        Terms made = lstm_step(call, now);
        made.insert(made.begin(), {body.constant(Tensor::scalar(true)), made[kLstmCell], made[kLstmHidden]});
        return made;
      });
  results.erase(results.begin(), results.begin() + 2);
  for (Term& sequence : results) sequence = sequence.reshape({0, 0, 0}).pad(0, 0, in[0].size(0) - steps);
  return call.set_outputs(results);
}

Term gru_cell(Call& call) {
  const Term x = call.input(0);
  const Term h = call.input(1);
  const Terms gates =
      (matmul(join({x, h}, 1), call.input(2)) + call.input(4)).unary(kSigmoid).apply(op::Split{1}, {}, 2);
  const Term candidate = (matmul(join({x, h * gates[0]}, 1), call.input(3)) + call.input(5)).unary(kTanh);
  return call.set_outputs({gates[0], gates[1], candidate, gates[1] * (h - candidate) + candidate});
}

// [rows, columns], of each element's column less its row.
Term diagonal_numbers(Term rows, Term columns) { return count_to(columns) - count_to(rows).unsqueeze({1}); }

void require_main_diagonal(Call& call, size_t input) {
  call.ignore({"align"});
  if (call.input_count() <= input) return;
  const Dims chosen = call.constant_dims(input, "diagonal");
  support(chosen == Dims::filled(chosen.rank(), 0), "a diagonal other than the main one");
}

Term make_diagonal(Term x, Term others) {
  return where(equal(diagonal_numbers(x.size(-1), x.size(-1)), 0), x.unsqueeze({-1}), others);
}

Term diagonal_of(Term x) {
  const Term count = smaller(x.size(-2), x.size(-1));
  return x.reshape(x.ints({x.sizes(0, -2), x.count(-2)})).gather(count_to(count) * (x.size(-1) + 1), -1);
}

Term matrix_diag(Call& call) {
  require_main_diagonal(call, 1);
  const Term x = call.input(0);
  if (call.input_count() == 1) return make_diagonal(x, x.scalar(0));
  support(call.constant_integer(2, "rows") == -1 && call.constant_integer(3, "columns") == -1, "a stated size");
  return make_diagonal(x, call.input(4));
}

Term matrix_diag_part(Call& call) {
  require_main_diagonal(call, 1);
  return diagonal_of(call.input(0));
}

Term matrix_set_diag(Call& call) {
  require_main_diagonal(call, 2);
  const Term x = call.input(0);
  const Term diagonal = call.input(1);
  const Term by_column = diagonal.gather(smaller(count_to(x.size(-1)), diagonal.size(-1) - 1), -1);
  return where(equal(diagonal_numbers(x.size(-2), x.size(-1)), 0), by_column.unsqueeze({-2}), x);
}

Term diag(Call& call) {
  const Term x = call.input(0);
  return make_diagonal(x.flat(), x.scalar(0)).reshape(x.ints({x.shape(), x.shape()}));
}

Term diag_part(Call& call) {
  const Term x = call.input(0);
  const int half = x.rank() / 2;
  return diagonal_of(x.reshape(x.ints({x.count(0, half), x.count(half)}))).reshape(x.sizes(0, half));
}

// A negative number of diagonals means all of them.
Term band_part(Call& call) {
  const Term x = call.input(0);
  const Term numbers = diagonal_numbers(x.size(-2), x.size(-1));
  const auto within = [&](Term distance, size_t input) {
    const Term limit = call.input(input).cast(DType::kInt64);
    return less(limit, 0).binary(op::BinaryKind::kOr, at_most(distance, limit));
  };
  return where(within(0 - numbers, 1).binary(op::BinaryKind::kAnd, within(numbers, 2)), x, 0);
}

Term determinant(Call& call) { return call.input(0).apply(op::Determinant{}); }

Term log_determinant(Call& call) {
  const Term x = call.input(0);
  const Term value = x.cast(DType::kFloat64).apply(op::Determinant{});
  return call.set_outputs({value.unary(kSign).cast(x.dtype()), value.unary(kAbs).unary(kLog).cast(x.dtype())});
}

constexpr std::string_view kNormOutputs = "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3";

constexpr Conversion kConversions[] = {
    {"BatchMatMul", batched_product},
    {"BatchMatMulV2", batched_product},
    {"BatchMatMulV3", batched_product},
    {"BatchNormWithGlobalNormalization", old_batch_norm},
    {"BlockLSTM", block_lstm, kLstmOutputs},
    {"BlockLSTMV2", block_lstm, kLstmOutputs},
    {"Diag", diag},
    {"DiagPart", diag_part},
    {"Einsum", [](Call& call) { return einsum(call.attribute("equation").s(), call.inputs()); }},
    {"FusedBatchNorm", batch_norm, kNormOutputs},
    {"FusedBatchNormV2", batch_norm, kNormOutputs},
    {"FusedBatchNormV3", batch_norm, kNormOutputs},
    {"GRUBlockCell", gru_cell, "r u c h"},
    {"LRN", lrn},
    {"LSTMBlockCell", [](Call& call) { return call.set_outputs(lstm_step(call, call.inputs())); }, kLstmOutputs},
    {"LogMatrixDeterminant", log_determinant, "sign log_abs_determinant"},
    {"MatMul", matrix_product},
    {"MatrixBandPart", band_part},
    {"MatrixDeterminant", determinant},
    {"MatrixDiag", matrix_diag},
    {"MatrixDiagPart", matrix_diag_part},
    {"MatrixDiagPartV2", matrix_diag_part},
    {"MatrixDiagPartV3", matrix_diag_part},
    {"MatrixDiagV2", matrix_diag},
    {"MatrixDiagV3", matrix_diag},
    {"MatrixSetDiag", matrix_set_diag},
    {"MatrixSetDiagV2", matrix_set_diag},
    {"MatrixSetDiagV3", matrix_set_diag},
    {"SparseMatMul", matrix_product},
};

}  // namespace

std::span<const Conversion> linear_conversions() { return kConversions; }

}  // namespace oarlock::tensorflow
