#include "core/graph/sequences.h"

#include "core/base/error.h"

namespace oarlock {
namespace {

using op::SegmentKind;

std::vector<Term> ranges(Term starts, Term ends) { return starts.apply(op::Ranges{}, {ends}, 2); }
Term column(Term vector) { return vector.unsqueeze({1}); }

}  // namespace

Term checked(Term x, Term conditions, std::string message) {
  return x.apply(op::Require{std::move(message)}, {conditions});
}

Term lookup(Term table, Term indices) { return table.apply(op::Lookup{}, {indices}); }

Term firsts_of(Term offsets) { return offsets.slice(0, 0, -1); }
Term ends_of(Term offsets) { return offsets.slice(0, 1, INT64_MAX); }
Term lengths_of(Term offsets) { return ends_of(offsets) - firsts_of(offsets); }
Term offsets_of(Term lengths) { return ranges(lengths * 0, lengths)[1]; }

Term checked_offsets(Term offsets, Term items, std::string_view what) {
  const Term conditions = join({equal(offsets.size(0), 0).unary(op::UnaryKind::kNot), equal(offsets.slice(0, 0, 1), 0),
                                at_most(0, lengths_of(offsets)), equal(offsets.slice(0, -1, INT64_MAX), items)},
                               0);
  return checked(offsets, conditions, concat(what, " must rise from 0 to the number of items"));
}

Term sequence_ids(Term x, Term offsets) { return offsets.apply(op::SegmentIds{}, {x.size(0)}); }
Term reduce_sequences(SegmentKind kind, Term x, Term offsets) { return x.apply(op::SegmentReduce{kind}, {offsets}); }

Term softmax_sequences(Term x, Term offsets) {
  const Term ids = sequence_ids(x, offsets);
  const Term powers = (x - lookup(reduce_sequences(SegmentKind::kMax, x, offsets), ids)).unary(op::UnaryKind::kExp);
  return powers / lookup(reduce_sequences(SegmentKind::kSum, powers, offsets), ids);
}

Term spread_rows(Term x, Term like, Term offsets) {
  offsets = checked(offsets, equal(x.size(0) + 1, offsets.size(0)), "it needs one row for each sequence");
  return lookup(x, sequence_ids(like, offsets));
}

Term pad_sequences(Term x, Term offsets, Term width, double fill) {
  const Term rows = column(firsts_of(offsets)) + count_to(width);
  return lookup(x.pad(0, 0, 1, x.scalar(fill)), where(less(rows, column(ends_of(offsets))), rows, x.size(0)));
}

Term context_rows(Term x, Term offsets, int64_t start, int64_t length, Term padding) {
  const Term ids = sequence_ids(x, offsets);
  const Term rows = column(count_to(x.size(0))) + (count_to(x.ints({length})) + start);
  const Term from_first = rows - column(lookup(offsets, ids));
  const Term from_end = rows - column(lookup(ends_of(offsets), ids));
  const Term is_before = less(from_first, 0);
  const Term is_outside = is_before.binary(op::BinaryKind::kOr, at_most(0, from_end));
  if (!padding) return lookup(x, where(is_outside, -1, rows));
  const Term padding_rows = where(is_before, from_first, from_end) + (x.size(0) + std::max<int64_t>(-start, 0));
  return lookup(join({x, padding}, 0), where(is_outside, padding_rows, rows));
}

Term Sequences::count() const { return levels.empty() ? rows.size(0) : levels[0].size(0) - 1; }

Term Sequences::row_offsets(size_t level) const {
  Term offsets = levels[level];
  while (++level < levels.size()) offsets = lookup(levels[level], offsets);
  return offsets;
}

Sequences Sequences::grouped(Term offsets) const {
  Sequences result = *this;
  result.levels.insert(result.levels.begin(), offsets);
  return result;
}

Sequences Sequences::select(Term indices) const {
  Sequences result;
  for (const Term& level : levels) {
    const std::vector<Term> runs = ranges(lookup(level, indices), lookup(ends_of(level), indices));
    indices = runs[0];
    result.levels.push_back(runs[1]);
  }
  result.rows = lookup(rows, indices);
  return result;
}

Sequences Sequences::head(Term count) const {
  Sequences result;
  for (const Term& level : levels) {
    result.levels.push_back(level.slice(0, 0, count + 1));
    count = lookup(level, count);
  }
  result.rows = rows.slice(0, 0, count);
  return result;
}

Sequences cut_sequences(Term x, Term starts, Term ends) {
  const std::vector<Term> runs = ranges(starts, ends);
  return {lookup(x, runs[0]), {runs[1]}};
}

Sequences concatenate_sequences(const std::vector<Sequences>& parts) {
  std::vector<Term> rows;
  std::vector<Term> columns;
  Term offsets = parts[0].levels[0] * 0;
  Term rows_before = offsets.ints({0});
  for (const Sequences& part : parts) {
    const Term own =
        checked(part.levels[0], equal(part.count(), parts[0].count()), "its inputs need the same number of sequences");
    rows.push_back(part.rows);
    columns.push_back(column(own + rows_before));
    offsets = offsets + own;
    rows_before = rows_before + part.rows.size(0);
  }
  const Term bounds = join(columns, 1);
  return {cut_sequences(join(rows, 0), firsts_of(bounds), ends_of(bounds)).rows, {offsets}};
}

Sequences carry(LoopBuilder& loop, const Sequences& first) {
  Sequences carried{loop.carry(first.rows)};
  for (const Term& level : first.levels) carried.levels.push_back(loop.carry(level));
  return carried;
}

void update(LoopBuilder& loop, const Sequences& carried, const Sequences& next) {
  if (next.levels.size() != carried.levels.size()) {
    fail(ErrorCode::kInvalidArgument, "a memory starts with ", carried.levels.size(),
         " levels of sequences, but then has ", next.levels.size());
  }
  loop.update(carried.rows, next.rows);
  for (size_t i = 0; i < next.levels.size(); ++i) loop.update(carried.levels[i], next.levels[i]);
}

// Offsets cannot be joined end to end, but lengths can.
Sequences collect(LoopBuilder& loop, const Sequences& value) {
  Sequences collected{value.rows};
  loop.collect(value.rows);
  for (const Term& level : value.levels) loop.collect(collected.levels.emplace_back(lengths_of(level)));
  return collected;
}

Sequences joined(const LoopBuilder& loop, const Sequences& collected) {
  Sequences result{loop.joined(collected.rows)};
  for (const Term& lengths : collected.levels) result.levels.push_back(offsets_of(loop.joined(lengths)));
  return result;
}

StepLoop::StepLoop(Term offsets) : offsets_(offsets), loop_(offsets.builder()), step_offsets_(order(false)[3]) {
  // One empty step after the last lets every iteration look ahead.
  const Term starts = ends_of(step_offsets_);
  const Term ends = join({ends_of(starts), step_offsets_.slice(0, -1, INT64_MAX)}, 0);
  places_ = loop_.carry(count_to(lookup(join({starts, offsets.ints({0})}, 0), offsets.ints({0}))));
  const Term step = loop_.iteration();
  loop_.update(places_, ranges(lookup(loop_.capture(starts), step), lookup(loop_.capture(ends), step))[0]);
}

const std::vector<Term>& StepLoop::order(bool reverse) {
  std::vector<Term>& outputs = orders_[reverse ? 1 : 0];
  if (outputs.empty()) outputs = offsets_.apply(op::StepOrder{reverse}, {}, 4);
  return outputs;
}

Sequences StepLoop::input(const Sequences& items, bool reverse) {
  Sequences ordered = items.select(order(reverse)[1]);
  ordered.rows = loop_.capture(ordered.rows);
  for (Term& level : ordered.levels) level = loop_.capture(level);
  return ordered.select(places_);
}

StepLoop::Memory StepLoop::remember(const Sequences& first) {
  const Term longest_first = checked(order(false)[0], equal(first.count() + 1, offsets_.size(0)),
                                     "a memory or static input needs one item for each sequence");
  const Sequences carried = carry(loop_, first.select(longest_first));
  return {carried.head(places_.size(0)), carried};
}

void StepLoop::finish() { loop_.finish(step_offsets_.size(0) - 1); }

Sequences StepLoop::result(const Sequences& collected, bool reverse) {
  const Sequences steps = joined(loop_, collected);
  const Term places = order(reverse)[2];
  return steps
      .select(checked(places, equal(steps.count(), places.size(0)), "a step must give one item for each sequence"))
      .grouped(offsets_);
}

}  // namespace oarlock
