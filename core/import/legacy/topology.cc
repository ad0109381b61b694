#include "core/import/legacy/topology.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/import/legacy/model_config.pb.h"
#include "core/import/legacy/model_config.text.h"
#include "core/import/message_arena.h"
#include "core/import/text/text_protobuf.h"

namespace oarlock::legacy {
namespace {

constexpr std::string_view kWhat = "legacy Paddle config";
constexpr std::string_view kNetworkTypes[] = {"nn", "recurrent_nn", "multi_nn"};

// A ModelConfig starts with its type as field 1.
bool starts_model(std::string_view head) {
  return std::ranges::any_of(kNetworkTypes, [&](std::string_view type) {
    return head.starts_with(concat('\x0a', static_cast<char>(type.size()), type));
  });
}

// A TrainerConfig starts with the ModelConfig as field 1.
bool starts_trainer(std::string_view head) {
  if (!head.starts_with('\x0a')) return false;
  size_t last = 1;
  while (last < head.size() && (head[last] & 0x80) != 0) ++last;
  return last < head.size() && starts_model(head.substr(last + 1));
}

bool starts_text_trainer(std::string_view head) {
  return head.starts_with("model_config{") || head.starts_with("model_config:{");
}

bool starts_text_model(std::string_view head) {
  return std::ranges::any_of(kNetworkTypes, [&](std::string_view type) {
    return head.starts_with(concat("type:\"", type, '"')) || head.starts_with(concat("type:'", type, '\''));
  });
}

constexpr size_t kHeadBytes = 32;

std::shared_ptr<const proto::ModelConfig> parse_config(const Blob& blob) {
  const auto arena = std::make_shared<MessageArena>();
  auto& trainer = arena->make<proto::TrainerConfig>();
  proto::ModelConfig& model = *trainer.mutable_model_config();
  const std::string text = text_protobuf_head(blob);
  if (starts_text_trainer(text)) {
    std::string unknown;
    parse_text_protobuf(blob, text_schemas::model_config, trainer, kWhat, &unknown);
    if (!unknown.empty() && !unknown.ends_with("'TrainerConfig'")) throw_error(ErrorCode::kUnsupported, unknown);
  } else if (starts_text_model(text)) {
    parse_text_protobuf(blob, text_schemas::model_config, model, kWhat);
  } else if (starts_trainer(blob.head(kHeadBytes))) {
    parse_protobuf(blob, trainer, kWhat);
  } else {
    parse_protobuf(blob, model, kWhat);
  }
  if (!model.IsInitialized() || model.layers().empty()) {
    fail(ErrorCode::kInvalidModel, quote(blob.name()), " is not a complete ", kWhat, ": it lacks a required field");
  }
  return {arena, &model};
}

template <class Map>
typename Map::mapped_type find_named(const Map& map, std::string_view name, std::string_view kind) {
  const auto found = map.find(name);
  if (found == map.end()) fail(ErrorCode::kInvalidModel, "the config has no ", kind, " named ", quote(name));
  return found->second;
}

template <class Map>
void add_named(Map& map, std::string_view name, typename Map::mapped_type value, std::string_view kind) {
  if (!map.emplace(name, value).second) fail(ErrorCode::kInvalidModel, "two ", kind, "s are named ", quote(name));
}

}  // namespace

bool is_config(const Blob& blob) {
  const std::string head = blob.head(kHeadBytes);
  if (starts_model(head) || starts_trainer(head)) return true;
  const std::string text = text_protobuf_head(blob);
  return starts_text_model(text) || starts_text_trainer(text);
}

Topology::Topology(const Blob& config) : config_(parse_config(config)) {
  for (const auto& layer : config_->layers()) add_named(layers_, layer.name(), &layer, "layer");
  for (const auto& entry : config_->parameters()) add_named(parameters_, entry.name(), parameters_.size(), "parameter");
  index_groups();

  const auto root = std::ranges::find(config_->sub_models(), "root", &proto::SubModelConfig::name);
  const bool has_root = config_->type() == "recurrent_nn" && root != config_->sub_models().end();
  const auto& outputs = has_root ? root->output_layer_names() : config_->output_layer_names();
  outputs_.assign(outputs.begin(), outputs.end());
  find_inputs(has_root ? &*root : nullptr);
}

Topology::~Topology() = default;

std::string Topology::serialize() const { return config_->SerializePartialAsString(); }
const proto::LayerConfig& Topology::layer(std::string_view name) const { return *find_named(layers_, name, "layer"); }
const proto::SubModelConfig& Topology::group(std::string_view name) const {
  return *find_named(groups_, name, "group");
}
size_t Topology::parameter_index(std::string_view name) const { return find_named(parameters_, name, "parameter"); }

void Topology::index_groups() {
  Names grouped;
  for (const auto& group : config_->sub_models()) {
    if (!group.is_recurrent_layer_group()) continue;
    add_named(groups_, group.name(), &group, "group");
    for (const std::string& name : group.layer_names()) {
      if (!grouped.insert(name).second) fail(ErrorCode::kInvalidModel, "layer ", quote(name), " is in two groups");
    }
    // Every input counts, used or not, because any of them may be what gives the group its steps or its batch.
    for (const auto& link : group.in_links()) links_.emplace(group.name(), link.layer_name());
    for (const auto& link : group.out_links()) {
      links_.emplace(link.link_name(), link.layer_name());
      links_.emplace(link.link_name(), group.name());
    }
    for (const auto& memory : group.memories()) {
      links_.emplace(memory.link_name(), memory.layer_name());
      if (!memory.has_boot_layer_name()) continue;
      links_.emplace(group.has_generator() ? group.name() : memory.link_name(), memory.boot_layer_name());
    }
    if (!group.has_generator()) continue;
    links_.emplace(group.name(), group.generator().eos_layer_name());
    if (!group.out_links().empty()) links_.emplace(group.name(), group.out_links(0).layer_name());
  }
  for (const auto& layer : config_->layers()) {
    if (!grouped.contains(layer.name())) root_layers_.push_back(layer.name());
  }
}

void Topology::find_inputs(const proto::SubModelConfig* root) {
  Names found;
  const auto add = [&](std::string_view name) {
    const proto::LayerConfig& data = layer(name);
    // A generator's result is a data layer too.
    const bool is_new_input = data.type() == "data" && !links_.contains(name) && found.insert(name).second;
    if (is_new_input) inputs_.push_back(&data);
    return is_new_input;
  };
  for (const std::string& name : root != nullptr ? root->input_layer_names() : config_->input_layer_names()) {
    if (!add(name)) fail(ErrorCode::kInvalidModel, "input ", quote(name), " is listed twice, or is not a data layer");
  }
  const Names needed = needed_by(outputs_);
  for (const std::string_view name : root_layers_) {
    if (needed.contains(name)) add(name);
  }
  slot_count_ = inputs_.size();
  for (const std::string_view name : root_layers_) add(name);
}

Topology::Names Topology::needed_by(std::span<const std::string> outputs) const {
  Names needed;
  std::vector<std::string_view> pending(outputs.begin(), outputs.end());
  while (!pending.empty()) {
    const proto::LayerConfig& next = layer(pending.back());
    pending.pop_back();
    if (!needed.insert(next.name()).second) continue;
    for (const auto& input : next.inputs()) pending.push_back(input.input_layer_name());
    for (auto [link, end] = links_.equal_range(next.name()); link != end; ++link) pending.push_back(link->second);
  }
  return needed;
}

}  // namespace oarlock::legacy
