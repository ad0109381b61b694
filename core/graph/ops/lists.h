// Operators on lists of tensors. The shape in a list's type, if it has one, is what all its items have in common.
// A position is one int32 or int64, and a negative one counts from the end.
#pragma once

#include <cstdint>

#include "core/graph/op.h"

namespace oarlock::op {

// Inputs: a list, a tensor, and optionally its position, which is otherwise the end.
struct ListInsert {
  static constexpr std::string_view kName = "ListInsert";
  void infer(Inference& inference) const;
};

// Inputs: a list, positions (never negative), and what to put there: one tensor, or a list with an item for each. A
// position past the end makes the list longer. Input 0 may be just a length. Gaps are zeros like the first new item.
struct ListScatter {
  static constexpr std::string_view kName = "ListScatter";
  void infer(Inference& inference) const;
};

// Inputs: a list, a position.
struct ListErase {
  static constexpr std::string_view kName = "ListErase";
  void infer(Inference& inference) const;
};

// Inputs: a list, a position.
struct ListAt {
  static constexpr std::string_view kName = "ListAt";
  void infer(Inference& inference) const;
};

// Input: a list. Output: an int64 scalar.
struct ListLength {
  static constexpr std::string_view kName = "ListLength";
  void infer(Inference& inference) const;
};

// Input: a list that is not empty.
struct ListConcat {
  static constexpr std::string_view kName = "ListConcat";
  int64_t axis = 0;
  bool stack = false;  // Whether `axis` is a new one.
  void infer(Inference& inference) const;
};

// Inputs: x, and optionally the size of each part, or one size (a scalar) for all but the last. Without sizes, the
// parts are single positions and lose the axis.
struct ListSplit {
  static constexpr std::string_view kName = "ListSplit";
  int64_t axis = 0;
  void infer(Inference& inference) const;
};

}  // namespace oarlock::op
