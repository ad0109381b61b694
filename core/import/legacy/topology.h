#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/base/blob.h"

namespace oarlock::legacy_proto {
class LayerConfig;
class ModelConfig;
class SubModelConfig;
}  // namespace oarlock::legacy_proto

namespace oarlock::legacy {

namespace proto = legacy_proto;

// Whether the blob starts like a ModelConfig or a TrainerConfig, in binary or as text.
bool is_config(const Blob& blob);

// A network's config, checked and indexed. It is immutable.
class Topology {
 public:
  using Names = std::unordered_set<std::string_view>;

  explicit Topology(const Blob& config);
  ~Topology();

  const proto::ModelConfig& config() const { return *config_; }
  // As a binary ModelConfig.
  std::string serialize() const;

  // These fail if there is nothing of that name.
  const proto::LayerConfig& layer(std::string_view name) const;
  const proto::SubModelConfig& group(std::string_view name) const;
  size_t parameter_index(std::string_view name) const;
  size_t parameter_count() const { return parameters_.size(); }

  // The layers outside all groups, in the order that they run.
  const std::vector<std::string_view>& root_layers() const { return root_layers_; }
  // Every data layer. The first slot_count() are those that the config lists, then any others that its outputs need.
  const std::vector<const proto::LayerConfig*>& inputs() const { return inputs_; }
  size_t slot_count() const { return slot_count_; }
  const std::vector<std::string>& outputs() const { return outputs_; }

  // The layers and groups that these outputs depend on.
  Names needed_by(std::span<const std::string> outputs) const;

 private:
  void index_groups();
  void find_inputs(const proto::SubModelConfig* root);

  std::shared_ptr<const proto::ModelConfig> config_;  // With its arena.
  std::unordered_map<std::string_view, const proto::LayerConfig*> layers_;
  std::unordered_map<std::string_view, const proto::SubModelConfig*> groups_;
  std::unordered_map<std::string_view, size_t> parameters_;
  // What a group, or an agent of one, depends on besides its inputs.
  std::unordered_multimap<std::string_view, std::string_view> links_;
  std::vector<std::string_view> root_layers_;
  std::vector<const proto::LayerConfig*> inputs_;
  size_t slot_count_ = 0;
  std::vector<std::string> outputs_;
};

}  // namespace oarlock::legacy
