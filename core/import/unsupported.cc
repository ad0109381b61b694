#include "core/import/unsupported.h"

#include "core/base/error.h"

namespace oarlock {

void UnsupportedOperators::add(std::string_view type, std::string_view node, std::string_view reason) {
  Uses& uses = entries_[{std::string(type), std::string(reason)}];
  if (uses.count++ == 0) uses.first_node = node;
}

void UnsupportedOperators::fail_if_any() const {
  if (entries_.empty()) return;
  std::string list;
  for (const auto& [key, uses] : entries_) {
    const auto& [type, reason] = key;
    list += concat("\n  ", quote(type), " at node ", quote(uses.first_node));
    if (uses.count > 1) list += concat(" and ", uses.count - 1, " more");
    if (!reason.empty()) list += concat(": ", reason);
  }
  fail(ErrorCode::kUnsupported, "the model uses unsupported operators:", list);
}

}  // namespace oarlock
