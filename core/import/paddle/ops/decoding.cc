// Operators that turn scores into sequences of ids.

#include "core/graph/ops/indexing.h"
#include "core/graph/ops/lists.h"
#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

using enum op::BinaryKind;

Term inverse(Term mask) { return mask.unary(op::UnaryKind::kNot); }
Term total_of(Term offsets) { return offsets.slice(0, -1, INT64_MAX); }

// The sequences of an input that has offsets, or is padded to the lengths in another.
Sequences read_steps(Call& call, std::string_view slot, std::string_view lengths) {
  return call.has_input(lengths) ? unpad_sequences(call.term(slot), call.term(lengths)) : call.sequences(slot);
}

Sequences keep_rows(Term rows, Term offsets, Term kept) {
  return {lookup(rows, kept), {offsets_of_ids(lookup(sequence_ids(rows, offsets), kept), offsets.size(0) - 1)}};
}

void crf_decoding(Call& call) {
  const Sequences x = read_steps(call, "Emission", "Length");
  Term tags = x.rows.apply(op::Viterbi{}, {call.term("Transition"), x.levels.back()});
  if (call.has_input("Label")) {
    const Term labels = call.has_input("Length") ? read_steps(call, "Label", "Length").rows : call.term("Label");
    tags = equal(tags, labels.flat()).cast(DType::kInt64);
  }
  if (!call.has_input("Length")) return call.set_sequences("ViterbiPath", {tags.unsqueeze({1}), x.levels});
  call.set_sequences("ViterbiPath", {pad_sequences(tags, x.levels[0], call.term("Emission").size(1), 0)});
}

// With the two marks, the last row of the transitions holds the start scores, and the one before it the end scores.
void viterbi_decode(Call& call) {
  const Sequences x = read_steps(call, "Input", "Length");
  const Term offsets = x.levels[0];
  const Term moves = call.term("Transition");
  const Term edges = call.flag("include_bos_eos_tag", true) ? moves.gather(moves.ints({-1, -2}))
                                                            : moves.scalar(0).expand(moves.ints({2, moves.size(1)}));
  const Term weights = join({edges, moves}, 0);
  const Term tags = x.rows.apply(op::Viterbi{}, {weights, offsets});
  call.set_sequences("Path", {pad_sequences(tags, offsets, longest_of(offsets), 0)});

  const Term rows = count_to(tags.size(0));
  const Term ids = sequence_ids(tags, offsets);
  const Term sources = where(equal(rows, lookup(offsets, ids)), 0, lookup(tags, rows - 1) + 2);
  const Term endings = where(equal(rows + 1, lookup(ends_of(offsets), ids)), rows.scalar(1), -1);
  const Term totals = x.rows + lookup(weights, sources) + lookup(weights, endings);
  const Term taken = totals.apply(op::GatherElements{1}, {tags.unsqueeze({1})}).flat();
  call.set_optional("Scores", reduce_sequences(op::SegmentKind::kSum, taken, offsets));
}

// Follows each beam of [steps, batch, beams] back from the last step.
void gather_tree(Call& call) {
  const Term ids = call.term("Ids");
  const Term parents = call.term("Parents");
  const auto step_back = [&](Region& body, Term iteration, const Terms& beams) {
    const auto taken = [&](Term all) {
      return body.adopt(all).gather(-1 - iteration).apply(op::GatherElements{1}, {beams[0]});
    };
    return Terms{body.constant(Tensor::scalar(true)), taken(parents), taken(ids)};
  };
  const Term last = count_to(ids.size(2)).cast(parents.dtype()).expand(ids.sizes(1));
  const Term backwards = call.block().region().loop(ids.size(0), {}, {last}, step_back)[1];
  call.set_output("Out", backwards.slice(0, -1, -INT64_MAX, -1).reshape(ids.shape()));
}

void ctc_align(Call& call) {
  const Sequences x = read_steps(call, "Input", "InputLength");
  const Term ids = x.rows.flat();
  const Term offsets = x.row_offsets(0);
  Term is_kept = inverse(equal(ids, call.integer("blank", 0)));
  if (call.flag("merge_repeated", true)) {
    const Term rows = count_to(ids.size(0));
    const Term is_first = equal(rows, lookup(offsets, sequence_ids(ids, offsets)));
    is_kept = is_kept.binary(kAnd, is_first.binary(kOr, inverse(equal(ids, lookup(ids, rows - 1)))));
  }
  const Sequences y = keep_rows(ids, offsets, positions_of(is_kept));
  const double fill = call.real("padding_value", 0);
  if (!call.has_input("InputLength")) return call.set_sequences("Output", {y.rows.unsqueeze({1}), y.levels});
  call.set_sequences("Output", {pad_sequences(y.rows, y.levels[0], call.term("Input").size(1), fill)});
  call.set_optional("OutputLength", lengths_of(y.levels[0]).cast(ids.dtype()).unsqueeze({1}));
}

// One step: each source keeps its best extensions, and a prefix that has ended stays as it is.
void beam_search(Call& call) {
  const Sequences input = call.sequences("scores");
  const int level = normalize_axis(call.integer("level", 0), static_cast<int>(input.levels.size()));
  const Term sources = input.row_offsets(static_cast<size_t>(level));
  const Term source_count = sources.size(0) - 1;
  const Term width = input.rows.size(1);
  const Term columns = count_to(width);
  const Term previous = call.term("pre_scores").reshape({-1, 1});
  const int64_t end = call.integer("end_id", 0);
  const Term has_ended = equal(call.term("pre_ids").reshape({-1, 1}), end);
  const Term totals = call.flag("is_accumulated", true) ? input.rows : previous + input.rows.unary(op::UnaryKind::kLog);
  const Term scores = where(has_ended, previous, totals).flat();
  const Term ids = where(has_ended, end, call.has_input("ids") ? call.term("ids") : columns).flat();

  const Term source_of = sequence_ids(input.rows, sources);
  Term chosen = positions_of(inverse(has_ended).binary(kOr, equal(columns, 0)));
  chosen = lookup(chosen, best_of_each(lookup(scores, chosen), lookup(source_of, chosen / width), source_count,
                                       call.integer("beam_size", 1)));
  // A source is dropped once all that it keeps had ended before this step.
  const Term owners = lookup(source_of, chosen / width);
  const Term live = lookup(owners, positions_of(inverse(lookup(has_ended, chosen / width))));
  chosen = lookup(chosen, positions_of(less(0, lookup(lengths_of(offsets_of_ids(live, source_count)), owners))));
  chosen = lookup(chosen, sorting_order(chosen / width));

  const Terms levels = {sources, offsets_of_ids(chosen / width, input.rows.size(0))};
  call.set_sequences("selected_ids", {lookup(ids, chosen).unsqueeze({1}), levels});
  call.set_sequences("selected_scores", {lookup(scores, chosen).unsqueeze({1}), levels});
  call.set_optional("parent_idx", (chosen / width).cast(DType::kInt32));
}

// The ids of all steps are the nodes of one tree, in which a step's prefixes are the nodes of the step before.
void beam_search_decode(Call& call) {
  const Sequences steps = call.sequences("Ids", 2);
  const Term ids = steps.rows.apply(op::ListConcat{}).flat();
  const Term scores = call.term("Scores").apply(op::ListConcat{}).flat();
  const Term sources = steps.levels[0].apply(op::ListConcat{0, true}).reshape({0, -1});  // [steps, sources + 1]
  const Term children = steps.levels[1].apply(op::ListConcat{}).flat();  // Each step's offsets, end to end.
  const Term prefix_counts = sources.at(-1, 1);
  const Term starts = offsets_of(prefix_counts + 1);
  const Term child_counts = cut_sequences(lengths_of(children), firsts_of(starts), ends_of(starts) - 1).rows;
  const Term parents = larger(sequence_ids(ids, offsets_of(child_counts)) - prefix_counts.at(0), -1);

  // Each source's sentences end at the last step where it has any node.
  const Term first_nodes = firsts_of(offsets_of(lookup(children, ends_of(starts) - 1))).unsqueeze({1});
  const Term bounds = lookup(children, sources + firsts_of(starts).unsqueeze({1})) + first_nodes;
  const Term has_nodes = less(bounds.slice(1, 0, -1), bounds.slice(1, 1, INT64_MAX));
  const auto last = [&](Term bound) {
    return where(has_nodes, bound, 0).reduce(op::ReduceKind::kMax, ids.ints({0}), false);
  };
  const Sequences leaves =
      cut_sequences(count_to(ids.size(0)), last(bounds.slice(1, 0, -1)), last(bounds.slice(1, 1, INT64_MAX)));
  Terms fields = {sequence_ids(leaves.rows, leaves.levels[0]), leaves.rows, lookup(scores, leaves.rows)};
  for (Term& field : fields) field = field.cast(DType::kFloat64).unsqueeze({1});
  const Term floors = scores.scalar(0).expand(leaves.count());
  const Terms paths = join(fields, 1).apply(op::BeamPaths{call.integer("beam_size", 1)}, {parents, floors}, 4);

  // Of the end marks, only the last stays.
  const Term nodes = paths[0];
  const Term is_last =
      equal(count_to(total_of(paths[1])) + 1, lookup(ends_of(paths[1]), sequence_ids(nodes, paths[1])));
  const Term is_word = inverse(equal(lookup(ids, nodes), call.integer("end_id", 0)));
  const Sequences kept = keep_rows(nodes, paths[1], positions_of(is_word.binary(kOr, is_last))).grouped(paths[2]);
  call.set_sequences("SentenceIds", {lookup(ids, kept.rows), kept.levels});
  call.set_sequences("SentenceScores", {lookup(scores, kept.rows), kept.levels});
}

constexpr Conversion kConversions[] = {
    {"crf_decoding", crf_decoding}, {"viterbi_decode", viterbi_decode}, {"gather_tree", gather_tree},
    {"ctc_align", ctc_align},       {"beam_search", beam_search},       {"beam_search_decode", beam_search_decode},
};

}  // namespace

std::span<const Conversion> decoding_conversions() { return kConversions; }

}  // namespace oarlock::paddle
