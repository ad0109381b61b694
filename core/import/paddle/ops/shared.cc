#include "core/import/paddle/ops/shared.h"

#include "core/graph/ops/detection.h"
#include "core/graph/ops/indexing.h"
#include "core/graph/ops/search.h"

namespace oarlock::paddle {

Sequences append_sequences(const std::vector<Sequences>& parts) {
  Terms rows;
  size_t levels = kMaxLevels;
  for (const Sequences& part : parts) {
    rows.push_back(part.rows);
    levels = std::min(levels, part.levels.size());
  }
  Sequences result{join(rows, 0)};
  for (size_t level = 0; level < levels; ++level) {
    Terms lengths;
    for (const Sequences& part : parts) lengths.push_back(lengths_of(part.levels[level]));
    result.levels.push_back(offsets_of(join(lengths, 0)));
  }
  return result;
}

Term longest_of(Term offsets) { return lengths_of(offsets).pad(0, 0, 1).reduce(op::ReduceKind::kMax, {}, true); }

Sequences unpad_sequences(Term x, Term lengths) {
  lengths = lengths.cast(DType::kInt64).flat();
  lengths = checked(lengths, at_most(lengths, x.size(1)), "a length is more than the padded one");
  const Term starts = count_to(x.size(0)) * x.size(1);
  return cut_sequences(x.reshape(x.ints({x.count(0, 2), x.sizes(2)})), starts, starts + lengths);
}

Term offsets_of_ids(Term ids, Term count) {
  const Term ones = ids.scalar(1).expand(ids.shape());
  return offsets_of(ids.scalar(0).expand(count).apply(op::ScatterElements{0, op::BinaryKind::kAdd}, {ids, ones}));
}

Term sorting_order(Term keys, bool descending) { return keys.apply(op::TopK{0, descending}, {keys.size(0)}, 2)[1]; }

Term positions_of(Term mask) { return mask.flat().apply(op::NonZero{}).flat(); }

Term best_of_each(Term scores, Term groups, Term count, int64_t limit) {
  const Term by_score = sorting_order(scores, true);
  const Term order = lookup(by_score, sorting_order(lookup(groups, by_score)));
  if (limit < 0) return order;
  const Term offsets = offsets_of_ids(groups, count);
  return cut_sequences(order, firsts_of(offsets), firsts_of(offsets) + smaller(lengths_of(offsets), limit)).rows;
}

Term image_offsets(Call& call, std::string_view boxes, std::string_view counts) {
  if (!call.has_input(counts)) return call.sequences(boxes).levels.back();
  return offsets_of(call.term(counts).cast(DType::kInt64).flat());
}

Term decode_boxes(Term priors, Term deltas, bool inclusive) {
  const Term flat = deltas.reshape({1, -1, 4});
  return priors.expand(deltas.shape())
      .reshape({-1, 4})
      .apply(op::DecodeBoxes{inclusive}, {flat})
      .reshape(deltas.shape());
}

Term clip_boxes(Term boxes, Term limits) { return larger(smaller(boxes, join({limits, limits}, -1)), 0); }

}  // namespace oarlock::paddle
