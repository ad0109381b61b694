// Layers that give ids.
#include "core/graph/ops/numeric.h"
#include "core/graph/ops/search.h"
#include "core/import/legacy/importer.h"
#include "core/import/legacy/layer.h"

namespace oarlock::legacy {
namespace {

Flow best_ids(const Layer& layer) {
  const int64_t count = layer.config().has_beam_size() ? layer.config().beam_size() : layer.request().beam_size;
  const Term x = layer.matrix();
  const std::vector<Term> best = x.apply(op::TopK{}, {smaller(x.size(1), count)}, 2);
  Flow flow = layer.output(count == 1 ? best[1].flat() : best[1]);
  flow.prob = best[0];
  return flow;
}

// Each row holds the probabilities of its columns.
Flow sample_ids(const Layer& layer) {
  const Term x = layer.matrix();
  const auto own_seed = static_cast<uint32_t>(layer.request().seed + std::hash<std::string>()(layer.config().name()));
  const op::Random uniform{.seed = std::make_shared<std::atomic<uint32_t>>(own_seed)};
  const Term draws = x.ints({x.size(0), 1}).apply(uniform);
  const Term passed = at_most(x.apply(op::Cumulative{}, {x.ints({1})}), draws).cast(DType::kInt64).sum(1);
  return layer.output(smaller(passed, x.size(1) - 1));
}

Flow is_end(const Layer& layer) {
  return layer.output(equal(layer.ids(0), layer.config().eos_id()).cast(DType::kInt64));
}

// With labels as input 1, the value marks where the path differs from them.
Flow decode_crf(const Layer& layer) {
  const Term scores = layer.matrix();
  const int64_t tags = fixed_width(scores);
  Flow flow = layer.output(scores.apply(op::Viterbi{}, {layer.weight(0, {tags + 2, tags}), layer.offsets()}));
  if (layer.input_count() > 1) {
    const Term agrees = equal(flow.rows, layer.ids(1).reshape(flow.rows.shape()));
    flow.value_beside_ids = (1 - agrees.cast(DType::kFloat32)).unsqueeze({1});
  }
  return flow;
}

constexpr LayerType kLayers[] = {

    {"maxid", best_ids},
    {"sampling_id", sample_ids},
    {"eos_id", is_end},
    {"crf_decoding", decode_crf},
};

}  // namespace

std::span<const LayerType> decoding_layers() { return kLayers; }

}  // namespace oarlock::legacy
