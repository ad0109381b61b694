// Layers that pool, cut or rearrange sequences.
#include <cmath>

#include "core/graph/ops/numeric.h"
#include "core/graph/ops/search.h"
#include "core/import/legacy/layer.h"

namespace oarlock::legacy {
namespace {

using op::SegmentKind;

size_t transformed_level(const Layer& layer) { return layer.config().trans_type() == "seq" ? 1 : 0; }

// Each sequence cut into windows of `stride` rows, as two levels. The short window is the first or the last.
std::vector<Term> windows(Term offsets, int64_t stride, bool starts_short) {
  const Term counts = (lengths_of(offsets) + (stride - 1)) / stride;
  const std::vector<Term> numbers = (counts * 0).apply(op::Ranges{}, {counts}, 2);
  const Term owners = sequence_ids(numbers[0], numbers[1]);
  const Term sequence_ends = lookup(ends_of(offsets), owners);
  const Term ends = starts_short ? sequence_ends - (lookup(counts, owners) - numbers[0] - 1) * stride
                                 : smaller(lookup(offsets, owners) + (numbers[0] + 1) * stride, sequence_ends);
  return {numbers[1], join({offsets.ints({0}), ends}, 0)};
}

// The input, with a last level that says which rows are pooled together.
Sequences pooled_parts(const Layer& layer) {
  const Term x = layer.matrix();
  const Term offsets = layer.offsets(0, transformed_level(layer));
  const int64_t stride = layer.config().seq_pool_stride();
  if (stride > 0) return {x, windows(layer.offsets(), stride, layer.config().select_first())};
  return transformed_level(layer) == 1 ? Sequences{x, {layer.input().levels[0], offsets}} : Sequences{x, {offsets}};
}

Sequences pool(const Layer& layer, SegmentKind kind) {
  Sequences parts = pooled_parts(layer);
  parts.rows = reduce_sequences(kind, parts.rows, parts.levels.back());
  parts.levels.pop_back();
  return parts;
}

Flow first_or_last(const Layer& layer) {
  return layer.finished(pool(layer, layer.config().select_first() ? SegmentKind::kFirst : SegmentKind::kLast));
}

Flow maximum(const Layer& layer) {
  if (!layer.config().output_max_index()) return layer.finished(pool(layer, SegmentKind::kMax));
  const Sequences places = pool(layer, SegmentKind::kArgMax);
  return Sequences{places.rows.cast(DType::kFloat32), places.levels};
}

Flow average(const Layer& layer) {
  const std::string& strategy = layer.config().average_strategy();
  if (strategy == "sum") return layer.finished(pool(layer, SegmentKind::kSum));
  if (strategy == "squarerootn") return layer.finished(pool(layer, SegmentKind::kRootMean));
  require(strategy == "average", "its strategy ", quote(strategy), " is unknown");
  return layer.finished(pool(layer, SegmentKind::kMean));
}

Flow expand(const Layer& layer) {
  const Term offsets = layer.offsets(1, transformed_level(layer));
  return layer.biased(Sequences{spread_rows(layer.matrix(), layer.input(1).dense(), offsets), layer.input(1).levels});
}

Flow concatenate(const Layer& layer) {
  return layer.finished(
      concatenate_sequences({{layer.matrix(0), {layer.offsets(0)}}, {layer.matrix(1), {layer.offsets(1)}}}));
}

Flow reshape(const Layer& layer) {
  require(layer.size() > 0, "it needs a size");
  const Term x = layer.matrix();
  const Term numbers = layer.offsets() * x.size(1);
  const Term offsets =
      checked(numbers, equal(numbers % layer.size(), 0), "a sequence does not fill its last row") / layer.size();
  return layer.finished(Sequences{x.reshape({-1, layer.size()}), {offsets}});
}

Sequences cut_inside(Term x, Term starts, Term ends, Term first, Term limit) {
  const Term is_inside = join({at_most(first, starts), at_most(starts, ends), at_most(ends, limit)}, 0);
  return cut_sequences(x, checked(starts, is_inside, "a slice lies outside its sequence"), ends);
}

// Inputs 1 and 2 are each sequence's start and length.
Flow subsequence(const Layer& layer) {
  const Term offsets = layer.offsets();
  const Term first = firsts_of(offsets);
  const Term starts = first + layer.ids(1).reshape(first.shape());
  return layer.finished(
      cut_inside(layer.matrix(), starts, starts + layer.ids(2).reshape(first.shape()), first, ends_of(offsets)));
}

// A matrix has a row of indices for each sequence, which -1 ends early.
struct Choices {
  Choices(Term is_end, Term offsets) {
    const Term ends_so_far = is_end.cast(DType::kInt64).apply(op::Cumulative{}, {is_end.ints({1})});
    const Term counts =
        checked(equal(ends_so_far, 0).cast(DType::kInt64).sum(1), equal(is_end.size(0) + 1, offsets.size(0)),
                "it needs a row of indices for each sequence");
    const Term starts = count_to(is_end.size(0)) * is_end.size(1);
    const std::vector<Term> runs = starts.apply(op::Ranges{}, {starts + counts}, 2);
    places = runs[0];
    row_offsets = runs[1];
    const Term owners = sequence_ids(places, row_offsets);
    first = lookup(offsets, owners);
    limit = lookup(ends_of(offsets), owners);
  }

  // The chosen items, counted from the start of the batch.
  Term items(Term indices) const { return first + lookup(indices.flat(), places).cast(DType::kInt64); }

  Term places;
  Term row_offsets;
  Term first, limit;  // Of the sequence that each choice is made in.
};

// Its other inputs are the first rows of the slices, their last rows, or both.
Flow slice(const Layer& layer) {
  const bool has_both = layer.input_count() == 3;
  const Term starts = has_both || layer.config().select_first() ? layer.matrix(1) : Term();
  const Term lasts = has_both ? layer.matrix(2, width_of(starts)) : starts ? Term() : layer.matrix(1);
  Term is_end = equal(layer.matrix(1), -1);
  if (has_both) is_end = is_end.binary(op::BinaryKind::kOr, equal(lasts, -1));
  const Choices choices(is_end, layer.innermost_offsets());
  const Sequences slices = cut_inside(layer.matrix(), starts ? choices.items(starts) : choices.first,
                                      lasts ? choices.items(lasts) + 1 : choices.limit, choices.first, choices.limit);
  const std::vector<Term>& levels = layer.input().levels;
  return levels.size() == 1 ? slices : slices.grouped(lookup(choices.row_offsets, levels[0]));
}

Flow select_subsequences(const Layer& layer) {
  const Sequences inner{layer.matrix(), {layer.offsets(0, 1)}};
  const Choices choices(equal(layer.matrix(1), -1), layer.input().levels[0]);
  const Term items = choices.items(layer.matrix(1));
  const Term is_inside = join({at_most(choices.first, items), less(items, choices.limit)}, 0);
  return inner.select(checked(items, is_inside, "an index lies outside its sequence")).grouped(choices.row_offsets);
}

// Where each sequence's highest scores are, best first, and then -1.
Flow best_scores(const Layer& layer) {
  const Term offsets = layer.innermost_offsets();
  const Term lengths = lengths_of(offsets);
  const Term count = offsets.ints({layer.config().beam_size()});
  const Term width = join({lengths, count}, 0).reduce(op::ReduceKind::kMax, {}, true);
  const Term places =
      pad_sequences(layer.matrix(0, 1).flat(), offsets, width, -HUGE_VAL).apply(op::TopK{}, {count}, 2)[1];
  return Sequences{where(less(places, lengths.unsqueeze({1})), places, -1).cast(DType::kFloat32)};
}

Flow look_ahead(const Layer& layer) {
  const int64_t length = layer.input_config().row_conv_conf().context_length();
  const Term weights = layer.weight(0, {length, layer.size()});
  return layer.activated(
      layer.output((context_rows(layer.matrix(0, layer.size()), layer.offsets(), 0, length) * weights).sum(1)));
}

constexpr LayerType kLayers[] = {
    {"seqlastins", first_or_last},
    {"max", maximum},
    {"average", average},
    {"expand", expand},
    {"seqconcat", concatenate},
    {"seqreshape", reshape},
    {"subseq", subsequence},
    {"seq_slice", slice},
    {"sub_nested_seq", select_subsequences},
    {"kmax_seq_score", best_scores},
    {"row_conv", look_ahead},
};

}  // namespace

std::span<const LayerType> sequence_layers() { return kLayers; }

}  // namespace oarlock::legacy
