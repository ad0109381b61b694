// A tensor seen as [outer, length, inner], for operators that work along the middle axis.
#pragma once

#include "core/backends/cpu/steps.h"

namespace oarlock::cpu {

struct Middle {
  size_t outer;
  size_t length;
  size_t inner;

  Middle(const Shape& shape, int first, int last)
      : outer(size_between(shape, 0, first)),
        length(size_between(shape, first, last)),
        inner(size_between(shape, last, shape.rank())) {}
  static Middle around(const Shape& shape, int64_t axis) {
    const int along = normalize_axis(axis, shape.rank());
    return {shape, along, along + 1};
  }

  double size() const { return static_cast<double>(outer * length * inner); }
  // Pieces of work, each a few inner columns of one outer index.
  size_t items() const { return outer * ceil_div(inner, kColumnsPerItem); }

  // Calls visit(outer index, columns) for a range of items.
  template <class Visit>
  void for_each_columns(Range range, const Visit& visit) const {
    const size_t per_outer = ceil_div(inner, kColumnsPerItem);
    while (range.size() > 0) {
      const size_t first = range.begin % per_outer;
      const size_t count = std::min(range.size(), per_outer - first);
      visit(range.begin / per_outer,
            Range{first * kColumnsPerItem, std::min(inner, (first + count) * kColumnsPerItem)});
      range.begin += count;
    }
  }

 private:
  static constexpr size_t kColumnsPerItem = 64;
};

}  // namespace oarlock::cpu
