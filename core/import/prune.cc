#include "core/import/prune.h"

namespace oarlock {

Pruned prune(std::span<const NodeNames> nodes, std::span<const std::string> outputs) {
  Pruned pruned{std::vector<bool>(nodes.size()), {outputs.begin(), outputs.end()}};
  for (size_t index = nodes.size(); index-- > 0;) {
    for (const std::string_view name : nodes[index].writes) {
      if (!name.empty() && pruned.sources.erase(name) > 0) pruned.is_needed[index] = true;
    }
    if (!pruned.is_needed[index]) continue;
    for (const std::string_view name : nodes[index].reads) {
      if (!name.empty()) pruned.sources.insert(name);
    }
  }
  return pruned;
}

}  // namespace oarlock
