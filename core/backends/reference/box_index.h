// Finds the boxes that overlap a given one without looking at the rest, which keeps suppression near-linear.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "core/base/function_ref.h"

namespace oarlock::reference {

using Box = std::array<float, 4>;  // The low ends of both axes, then the high ends.

class BoxIndex {
 public:
  // Takes a box's position in the order of adding, and its intersection over union. Returning true ends the search.
  using Visit = FunctionRef<bool(size_t position, float overlap)>;

  // With `inclusive`, the high ends are the last pixels inside, which adds 1 to every size.
  explicit BoxIndex(bool inclusive) : extra_(inclusive ? 1 : 0) {}

  size_t size() const { return entries_.size(); }
  void add(const Box& box);
  // Visits, in any order, the boxes whose overlap with `box` is above `threshold`. Returns whether a visit ended it.
  bool search(const Box& box, float threshold, Visit visit) const;
  bool covers(const Box& box, float threshold) const;

 private:
  struct Entry {
    Box box;
    size_t position;
  };
  struct Query;

  void build(size_t first_leaf, size_t leaves);
  bool search_tree(size_t first_leaf, size_t leaves, const Query& query) const;
  bool search_entries(size_t first, size_t end, const Query& query) const;

  float extra_;
  // A k-d tree for each bit that is set in the number of full leaves, the largest first; then the newest few boxes.
  // Adding a box merges trees as adding 1 carries bits, so each box is sorted a logarithmic number of times.
  std::vector<Entry> entries_;
  std::vector<Box> bounds_;  // Of each subtree, in the order left side, root, right side.
};

}  // namespace oarlock::reference
