#include "core/import/unsupported.h"

namespace oarlock {

void Outline::add_inputs(const Graph& graph) {
  for (const Port& input : graph.inputs) inputs.push_back({input.name, input.declared});
}

ImportedModel import_as(const char* format, FunctionRef<Graph()> import) {
  try {
    return {import(), format};
  } catch (const UnsupportedModel& refusal) {
    refusal.outline().format = format;
    throw;
  }
}

void UnsupportedOperators::add(std::string_view type, std::string_view node, std::string_view reason) {
  Outline::Lack& lack = entries_[{std::string(type), std::string(reason)}];
  if (lack.count == 0) lack = {std::string(type), std::string(reason), std::string(node)};
  ++lack.count;
}

void UnsupportedOperators::fail_if_any(FunctionRef<void(Outline&)> describe) const {
  if (entries_.empty()) return;
  const auto outline = std::make_shared<Outline>();
  std::string message = "the model uses unsupported operators:";
  for (const auto& [key, lack] : entries_) {
    message += concat("\n  ", quote(lack.type), " at node ", quote(lack.first_node));
    if (lack.count > 1) message += concat(" and ", lack.count - 1, " more");
    if (!lack.reason.empty()) message += concat(": ", lack.reason);
    outline->unsupported.push_back(lack);
  }
  describe(*outline);
  throw UnsupportedModel(message, outline);
}

}  // namespace oarlock
