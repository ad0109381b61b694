// Converts a list of operators: a program's own, or the body of a loop or a branch.
#pragma once

#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "core/graph/region.h"
#include "core/graph/sequences.h"
#include "core/import/paddle/program.h"
#include "core/import/prune.h"
#include "core/import/unsupported.h"

namespace oarlock::paddle {

// An operator with bodies reads all that they read, and also all that they write, since they may not run.
NodeNames names_of(const Operator& source);

// A variable holds a tensor with its levels of offsets. An array holds a list, and a list for each level.
class Block {
 public:
  Block(const Program& program, Region& region, UnsupportedOperators& unsupported)
      : program_(program), region_(region), unsupported_(unsupported) {}
  Block(const Block& outer, Region& body) : Block(outer.program_, body, outer.unsupported_) { outer_ = &outer; }

  Region& region() const { return region_; }
  // What the file declares, which may be nothing.
  const Variable& variable(std::string_view name) const;
  // The most levels of offsets that the file declares for any variable.
  size_t most_levels() const;

  bool holds(std::string_view name) const { return find(name) != nullptr; }
  // An array that nothing has written is empty. Any other such variable is an error.
  Sequences get(std::string_view name) const;
  void set(std::string_view name, Sequences value) { values_[name] = std::move(value); }

  void add(const Operator& source, const NodeNames& names);
  // Fails as unsupported if any of the operators is.
  void add_body(const std::vector<Operator>& operators);
  // Conversions leave out the results that only training reads.
  void report_if_not_computed(std::string_view name);

 private:
  const Sequences* find(std::string_view name) const;
  bool try_convert(const Operator& source, const NodeNames& names);

  const Program& program_;
  Region& region_;
  UnsupportedOperators& unsupported_;
  const Block* outer_ = nullptr;
  std::unordered_map<std::string_view, Sequences> values_;
  std::unordered_map<std::string_view, const Operator*> not_computed_;
  // Variables that depend on something unsupported. What reads them is checked by its type alone.
  std::unordered_set<std::string_view> lost_;
};

}  // namespace oarlock::paddle
