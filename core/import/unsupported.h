#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/function_ref.h"
#include "core/import/import.h"

namespace oarlock {

// What the files say of a model that cannot be imported.
struct Outline {
  struct NamedType {
    std::string name;
    std::optional<TensorType> type = std::nullopt;
  };
  struct Lack {
    std::string type;
    std::string reason;
    std::string first_node;
    size_t count = 0;
  };

  std::string format;
  std::vector<NamedType> inputs;
  std::vector<NamedType> outputs;
  double parameters = 0;  // Not an integer, because the sizes that it sums have not been checked.
  std::vector<Lack> unsupported;

  // From the part that was imported.
  void add_inputs(const Graph& graph);
};

class UnsupportedModel : public Error {
 public:
  UnsupportedModel(const std::string& message, std::shared_ptr<Outline> outline)
      : Error(ErrorCode::kUnsupported, message), outline_(std::move(outline)) {}
  Outline& outline() const { return *outline_; }

 private:
  std::shared_ptr<Outline> outline_;
};

// Calls an importer, and names its format in the model or in the outline that it throws.
ImportedModel import_as(const char* format, FunctionRef<Graph()> import);

// Gathers what a model needs and we lack, so that one load error tells the user all of it.
class UnsupportedOperators {
 public:
  // `reason` is empty if the operator is unknown, and otherwise says what about this node is not supported.
  void add(std::string_view type, std::string_view node, std::string_view reason = {});
  bool empty() const { return entries_.empty(); }
  // Throws UnsupportedModel. Each operator and reason is listed once, with its first node and a count of the others.
  // `describe` fills in the model's inputs, outputs and parameters.
  void fail_if_any(FunctionRef<void(Outline&)> describe) const;

 private:
  std::map<std::pair<std::string, std::string>, Outline::Lack> entries_;
};

}  // namespace oarlock
