#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace oarlock {

// Gathers what a model needs and we lack, so that one load error tells the user all of it.
class UnsupportedOperators {
 public:
  // `reason` is empty if the operator is unknown, and otherwise says what about this node is not supported.
  void add(std::string_view type, std::string_view node, std::string_view reason = {});
  bool empty() const { return entries_.empty(); }
  // Fails as unsupported. Each operator and reason is listed once, with its first node and a count of the others.
  void fail_if_any() const;

 private:
  struct Uses {
    std::string first_node;
    size_t count = 0;
  };
  std::map<std::pair<std::string, std::string>, Uses> entries_;
};

}  // namespace oarlock
