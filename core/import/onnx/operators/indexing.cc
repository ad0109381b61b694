#include "core/graph/ops/indexing.h"

#include <array>

#include "core/graph/ops/search.h"
#include "core/import/onnx/operator_table.h"
#include "core/import/onnx/operators/shared.h"

namespace oarlock::onnx {
namespace {

Term gather_elements(SourceNode& node) {
  return node.input(0).apply(op::GatherElements{node.integer("axis", 0)}, {node.input(1)});
}

Term gather_nd(SourceNode& node) {
  return node.input(0).apply(op::GatherNd{node.integer("batch_dims", 0)}, {node.input(1)});
}

template <class Scatter>
Term scatter(SourceNode& node, Scatter op) {
  using enum op::BinaryKind;
  constexpr std::array<std::optional<op::BinaryKind>, 6> kKinds = {kAdd, std::nullopt, kAdd, kMul, kMax, kMin};
  const size_t reduction = node.choice("reduction", {"mean", "none", "add", "mul", "max", "min"}, 1);
  op.combine = kKinds[reduction];
  const auto run = [&](Term x, Term updates) { return x.apply(op, {node.input(1), updates}); };
  const Term x = node.input(0);
  const Term updates = node.input(2);
  if (reduction != 0) return run(x, updates);

  const DType wide = is_float(x.dtype()) ? DType::kFloat64 : x.dtype() == DType::kUInt64 ? x.dtype() : DType::kInt64;
  const Term sums = run(x.cast(wide), updates.cast(wide));
  const Term counts = run(sums.scalar(1).expand(x.shape()), sums.scalar(1).expand(updates.shape()));
  return ((is_float(wide) ? sums : sums - sums % counts) / counts).cast(x.dtype());
}

Term scatter_elements(SourceNode& node) { return scatter(node, op::ScatterElements{node.integer("axis", 0)}); }
Term scatter_nd(SourceNode& node) { return scatter(node, op::ScatterNd{}); }

Term tensor_scatter(SourceNode& node) {
  const Term cache = node.input(0);
  const Term update = node.input(1);
  const int64_t axis = node.integer("axis", -2);
  Term positions = count_to(update.size(axis)).along(cache, axis);
  if (node.input(2)) positions = positions + node.input(2).along(cache, 0);
  if (node.choice("mode", {"linear", "circular"}) == 1) positions = positions % cache.size(axis);
  return cache.apply(op::ScatterElements{axis}, {positions.expand(update.shape()), update});
}

Term reverse_sequence(SourceNode& node) {
  const Term x = node.input(0);
  const int64_t time_axis = node.integer("time_axis", 0);
  const Term steps = count_to(x.size(time_axis)).along(x, time_axis);
  const Term lengths = node.input(1).along(x, node.integer("batch_axis", 1));
  const Term sources = where(less(steps, lengths), lengths - 1 - steps, steps);
  return x.apply(op::GatherElements{time_axis}, {sources.expand(x.shape())});
}

Term one_hot(SourceNode& node) {
  const int64_t axis = node.integer("axis", -1);
  const Term depth = node.input(1).cast(DType::kInt64).reshape(Dims());
  const Term given = node.input(0).cast(DType::kInt64).unsqueeze({axis});
  const Term hot = equal(where(less(given, 0), given + depth, given), count_to(depth).along(given, axis));
  return where(hot, node.input(2).at(1), node.input(2).at(0));
}

// For each element of the last two axes, its column minus its row.
Term diagonals(Term x) { return count_to(x.size(-1)) - count_to(x.size(-2)).unsqueeze({1}); }

Term trilu(SourceNode& node) {
  const Term x = node.input(0);
  const Term k = node.input(1) ? node.input(1) : x.ints({0});
  return where(node.flag("upper", true) ? at_most(k, diagonals(x)) : at_most(diagonals(x), k), x, 0);
}

Term eye_like(SourceNode& node) {
  const Term x = node.input(0);
  return equal(diagonals(x), node.integer("k", 0)).cast(node.dtype("dtype", x.dtype()));
}

Term non_zero(SourceNode& node) { return node.input(0).apply(op::NonZero{}); }

Term compress(SourceNode& node) {
  const Term chosen = node.input(1).flat().apply(op::NonZero{}).flat();
  return (node.has("axis") ? node.input(0) : node.input(0).flat()).gather(chosen, node.integer("axis", 0));
}

Term unique(SourceNode& node) {
  const Term x = node.has("axis") ? node.input(0) : node.input(0).flat();
  const int64_t axis = node.integer("axis", 0);
  const std::vector<Term> found =
      as_matrix(x.move_axis(axis, 0), 1).apply(op::UniqueRows{node.flag("sorted", true)}, {}, 3);
  for (size_t i = 0; i < found.size(); ++i) node.set_output(1 + i, found[i]);
  return x.gather(found[0], axis);
}

Term non_max_suppression(SourceNode& node) {
  const Term boxes = node.input(0);
  const Term limit = node.input(2) ? node.input(2) : boxes.ints({0});
  const Term overlap = node.input(3) ? node.input(3) : boxes.scalar(0);
  return boxes.apply(op::NonMaxSuppression{node.flag("center_point_box")},
                     {node.input(1), limit, overlap, node.input(4)});
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Compress", compress},
    {"EyeLike", eye_like},
    {"GatherElements", gather_elements},
    {"GatherND", gather_nd},
    {"NonMaxSuppression", non_max_suppression},
    {"NonZero", non_zero},
    {"OneHot", one_hot},
    {"ReverseSequence", reverse_sequence},
    {"Scatter", scatter_elements},
    {"ScatterElements", scatter_elements},
    {"ScatterND", scatter_nd},
    {"TensorScatter", tensor_scatter},
    {"Trilu", trilu},
    {"Unique", unique},
});

}  // namespace

std::span<const Operator> indexing_operators() { return kOperators; }

}  // namespace oarlock::onnx
