#pragma once

#include "core/import/legacy/importer.h"
#include "core/import/legacy/layer.h"

namespace oarlock::legacy {

// The layers of one graph: the whole network's, or one step of a recurrent group.
class Scope {
 public:
  Scope(const Request& request, const Topology::Names& needed, ShapeTracker& builder)
      : request_(request), needed_(needed), builder_(builder) {}
  // For a group inside `outer`.
  Scope(const Scope& outer, ShapeTracker& body);

  const Request& request() const { return request_; }
  ShapeTracker& builder() const { return builder_; }
  bool needs(std::string_view layer) const { return needed_.contains(layer); }

  const Flow& flow(std::string_view layer) const;
  void bind(std::string_view layer, Flow flow) { flows_.insert_or_assign(layer, std::move(flow)); }
  // Does nothing for a layer that is not needed, or is bound already.
  void convert(std::string_view layer);

  // One axis of the shape may be -1.
  Term parameter(const std::string& name, Shape shape) const;

 private:
  const Request& request_;
  const Topology::Names& needed_;
  ShapeTracker& builder_;
  int depth_ = 0;
  std::unordered_map<std::string_view, Flow> flows_;
};

// Whether layers of this type are inputs, groups or their agents, which have no conversion of their own.
bool is_structural(std::string_view type);

// Each binds the group's outputs in `outer`.
void convert_group(Scope& outer, const proto::SubModelConfig& group);
void convert_generator(Scope& outer, const proto::SubModelConfig& group);

// A memory's first value for each of `count` sequences.
Sequences boot_memory(const Scope& outer, const proto::MemoryConfig& memory, Term count);
// What a layer gave in this step, in the shape of the memory that keeps it.
Sequences as_memory(const Flow& flow, const Sequences& previous);

}  // namespace oarlock::legacy
