#include "core/import/legacy/inputs.h"

#include "core/import/legacy/layer.h"

namespace oarlock::legacy {
namespace {

constexpr size_t kMaxLevels = 2;

// What the readers of a layer need it to be.
struct Demand {
  bool ids = false;
  size_t levels = 0;
};

bool is_one_of(std::string_view type, std::initializer_list<std::string_view> types) {
  return std::ranges::find(types, type) != types.end();
}

bool reads_ids(const proto::LayerConfig& layer, int input) {
  return layer.inputs(input).proj_conf().type() == "table" ||
         (input == 0 ? is_one_of(layer.type(), {"eos_id", "multiplex"})
                     : is_one_of(layer.type(), {"subseq", "crf_decoding"}));
}

// `wanted` is the number of levels that the layer's own readers need.
size_t levels_read(const proto::LayerConfig& layer, int input, size_t wanted) {
  const std::string& type = layer.type();
  const size_t by_transform = layer.trans_type() == "seq" ? 2 : 1;
  if (is_one_of(type, {"seqlastins", "max", "average"})) return by_transform;
  if (type == "expand") return input == 0 ? 0 : std::max(wanted, by_transform);
  if (type == "blockexpand") return 0;
  if (type == "seqconcat" || layer.inputs(input).proj_conf().type() == "context") return std::max<size_t>(wanted, 1);
  if (input > 0) return 0;
  if (type == "sub_nested_seq") return 2;
  const bool needs_sequences =
      layer.active_type() == "sequence_softmax" ||
      is_one_of(type, {"lstmemory", "gated_recurrent", "recurrent", "mkl_packed_recurrent", "row_conv", "seqreshape",
                       "subseq", "seq_slice", "kmax_seq_score", "crf_decoding"});
  return std::max<size_t>(wanted, needs_sequences ? 1 : 0);
}

std::unordered_map<std::string_view, Demand> find_demands(const Topology& topology) {
  // For each agent, the layer that it shows, and how many more levels that one has.
  std::unordered_map<std::string_view, std::pair<std::string_view, int>> agents;
  for (const auto& group : topology.config().sub_models()) {
    for (const auto& link : group.in_links()) agents[link.link_name()] = {link.layer_name(), 1};
    for (const auto& link : group.out_links()) agents[link.link_name()] = {link.layer_name(), -1};
    for (const auto& memory : group.memories()) agents[memory.link_name()] = {memory.boot_layer_name(), 0};
  }
  std::unordered_map<std::string_view, Demand> demands;
  const auto add = [&](std::string_view name, bool ids, size_t levels) {
    Demand& demand = demands[name];
    demand = {demand.ids || ids, std::min(std::max(demand.levels, levels), kMaxLevels)};
  };
  const auto& layers = topology.config().layers();
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    const Demand own = demands[layer->name()];
    if (const auto agent = agents.find(layer->name()); agent != agents.end()) {
      const auto [source, more] = agent->second;
      add(source, own.ids, static_cast<size_t>(std::max(static_cast<int>(own.levels) + more, 0)));
    }
    for (int i = 0; i < layer->inputs_size(); ++i) {
      add(layer->inputs(i).input_layer_name(), reads_ids(*layer, i), levels_read(*layer, i, own.levels));
    }
  }
  return demands;
}

}  // namespace

std::vector<InputForm> usual_forms(const Topology& topology) {
  auto demands = find_demands(topology);
  std::vector<InputForm> forms;
  for (const proto::LayerConfig* data : topology.inputs()) {
    const auto [ids, levels] = demands[data->name()];
    forms.push_back(ids ? InputForm{InputForm::Kind::kIds, {}, levels}
                        : InputForm{InputForm::Kind::kDense, configured_row(*data, to_size(data->size())), levels});
  }
  return forms;
}

Shape configured_row(const proto::LayerConfig& data, int64_t width) {
  Shape frame = {to_size(data.height()), to_size(data.width())};
  if (data.depth() > 1) frame.insert(0, to_size(data.depth()));
  const int64_t pixels = frame.count();
  if (pixels == 0 || width % pixels != 0) return {width};
  frame.insert(0, width / pixels);
  return frame;
}

const std::string& name_of(const proto::LayerConfig& layer) { return layer.name(); }

}  // namespace oarlock::legacy
