// A group with a generator feeds its own words back, in a beam search. A beam of 1 is a greedy search.
#include "core/graph/ops/indexing.h"
#include "core/import/legacy/scope.h"

namespace oarlock::legacy {
namespace {

Term count_samples(const Scope& outer, const proto::SubModelConfig& group) {
  Term count;
  for (const auto& memory : group.memories()) {
    if (!memory.has_boot_layer_name()) continue;
    const Term own = outer.flow(memory.boot_layer_name()).sequences().count();
    count = !count ? own : checked(count, equal(count, own), "its boot layers must have the same batch size");
  }
  require(static_cast<bool>(count), "a generator needs a memory with a boot layer, to give its batch size");
  return count;
}

// The state of op::BeamStep, as values of the loop's body.
struct Beam {
  Beam(LoopBuilder& loop, Term samples) {
    const Term indices = count_to(samples).cast(DType::kFloat64).unsqueeze({1});
    const Term roots = join({indices, indices * 0 - 1, indices * 0}, 1);
    live = loop.carry(roots);
    ended = loop.carry(samples.make(Tensor(DType::kFloat64, {0, op::kPathColumns})));
    floors = loop.carry(samples.scalar(0, DType::kFloat32).expand(samples));
    nodes = loop.carry(samples.ints({0}));
  }

  Term live, ended, floors, nodes;
};

// The score of each candidate word, [paths, candidates].
Term step_scores(const proto::GeneratorConfig& config, const Flow& words, Term candidates) {
  if (config.beam_size() == 1) return candidates.cast(DType::kFloat32) * 0;
  require(static_cast<bool>(words.prob), "a beam search needs a maxid layer as its first output");
  return config.log_prob() ? words.prob.unary(op::UnaryKind::kLog) : words.prob;
}

// `size` times -1, with `values` at `places`.
Term scattered(Term size, Term places, Term values) {
  return values.scalar(-1).expand(size).apply(op::ScatterElements{}, {places, values});
}

// Several results for a sample are told apart by marks among the words: each has its length before it and -1 after it.
Flow mark_results(Term words, Term word_scores, const std::vector<Term>& paths, int64_t results) {
  const Term path_offsets = paths[1];
  const Term sample_offsets = paths[2];
  const Term path_scores = paths[3];
  const Term count = path_scores.size(0);
  const Term path_of_word = sequence_ids(words, path_offsets);
  const Term places = count_to(words.size(0)) + path_of_word;
  const Term marked_offsets = path_offsets + count_to(count + 1) * 2;

  const Term ids = scattered(words.size(0) + count * 2, join({places + path_of_word + 1, firsts_of(marked_offsets)}, 0),
                             join({words, lengths_of(path_offsets)}, 0));
  Flow flow(Sequences{ids, {lookup(marked_offsets, sample_offsets)}});
  flow.value_beside_ids = scattered(words.size(0) + count, places, word_scores).unsqueeze({1});
  flow.prob = pad_sequences(path_scores, sample_offsets, words.ints({results}), 0);
  return flow;
}

}  // namespace

void convert_generator(Scope& outer, const proto::SubModelConfig& group) {
  const proto::GeneratorConfig& config = group.generator();
  const int64_t results = config.num_results_per_sample();
  require(results >= 1 && results <= config.beam_size(), "a beam of ", config.beam_size(), " cannot give ", results,
          " results");
  require(!group.out_links().empty() && group.in_links().empty(), "a generator needs an output, and no sequence input");
  const std::string& word_layer = group.out_links(0).layer_name();

  const Term samples = count_samples(outer, group);
  LoopBuilder loop(outer.builder());
  Scope step(outer, loop.iteration().builder());
  const Beam beam(loop, samples);
  std::vector<std::pair<std::string_view, Sequences>> memories;
  for (const auto& memory : group.memories()) {
    if (!outer.needs(memory.link_name())) continue;
    memories.emplace_back(memory.layer_name(), carry(loop, boot_memory(outer, memory, samples)));
    step.bind(memory.link_name(), memories.back().second);
  }

  for (const std::string& name : group.layer_names()) step.convert(name);

  step.builder().set_node_name(group.name());
  const auto candidates_of = [&](const std::string& layer) {
    const Flow& flow = step.flow(layer);
    require(flow.holds_ids(), "layer ", quote(layer), " must give ids");
    return config.beam_size() == 1 ? as_matrix(flow.rows).slice(1, 0, 1) : as_matrix(flow.rows);
  };
  const Term candidates = candidates_of(word_layer);
  const Term scores = step_scores(config, step.flow(word_layer), candidates);
  const Term ends = equal(candidates_of(config.eos_layer_name()), 1)
                        .binary(op::BinaryKind::kOr, at_most(config.max_num_frames(), loop.iteration() + 1));
  const std::vector<Term> next =
      scores.apply(op::BeamStep{config.beam_size()}, {ends, beam.live, beam.ended, beam.floors, beam.nodes}, 5);
  const Term chosen = next[3];
  const Term parents = next[4];
  const Term live_count = next[0].size(0);
  loop.update(beam.live, next[0]);
  loop.update(beam.ended, next[1]);
  loop.update(beam.floors, next[2]);
  loop.update(beam.nodes, beam.nodes + chosen.size(0));

  // These have an entry for each new node of the tree.
  const Term words = lookup(candidates.flat(), chosen);
  const Term word_scores = lookup(scores.flat(), chosen);
  const Term sources = chosen / candidates.size(1);
  const Term live_sources = sources.slice(0, 0, live_count);
  for (const auto& [layer, carried] : memories) {
    update(loop, carried,
           layer == word_layer ? Sequences{words.slice(0, 0, live_count)}
                               : as_memory(step.flow(layer), carried).select(live_sources));
  }
  for (const Term& collected : {parents, words, word_scores}) loop.collect(collected);
  std::vector<std::pair<std::string_view, Sequences>> others;
  for (int i = 1; i < group.out_links_size(); ++i) {
    const proto::LinkConfig& link = group.out_links(i);
    if (!outer.needs(link.link_name())) continue;
    others.emplace_back(link.link_name(), collect(loop, step.flow(link.layer_name()).sequences().select(sources)));
  }
  loop.finish(samples.ints({config.max_num_frames()}), less(0, samples), less(0, live_count));

  const std::vector<Term> paths =
      loop.last(beam.ended).apply(op::BeamPaths{results}, {loop.joined(parents), loop.last(beam.floors)}, 4);
  const Term path_words = lookup(loop.joined(words), paths[0]);
  const Term offsets = results == 1 ? lookup(paths[1], paths[2]) : paths[1];
  outer.bind(group.out_links(0).link_name(),
             results == 1 ? Flow(Sequences{path_words, {offsets}})
                          : mark_results(path_words, lookup(loop.joined(word_scores), paths[0]), paths, results));
  for (const auto& [name, collected] : others)
    outer.bind(name, joined(loop, collected).select(paths[0]).grouped(offsets));
}

}  // namespace oarlock::legacy
