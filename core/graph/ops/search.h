// Operators that find elements, and give their positions as int64. In an ordering, NaN is larger than any number.
#pragma once

#include "core/graph/op.h"
#include "core/graph/ops/window.h"

namespace oarlock::op {

// Input: x. The output keeps `axis`, with size 1.
struct ArgExtreme {
  static constexpr std::string_view kName = "ArgExtreme";
  int64_t axis = -1;
  bool largest = true;
  bool last = false;  // Which of equal elements is taken.
  void infer(Inference& inference) const;
};

// Inputs: x, k (one integer). Outputs: the values, best first, and their positions. Equal ones keep their order.
struct TopK {
  static constexpr std::string_view kName = "TopK";
  int64_t axis = -1;
  bool largest = true;
  void infer(Inference& inference) const;
};

// Input: x [N, spatial..., C]. Output: for each result of a max pool, its position among the flattened spatial axes.
struct PoolArgMax {
  static constexpr std::string_view kName = "PoolArgMax";
  Window window;
  void infer(Inference& inference) const;
};

// Input: x. Output: [axes of x, elements that are not zero].
struct NonZero {
  static constexpr std::string_view kName = "NonZero";
  void infer(Inference& inference) const;
};

// Input: a matrix. Outputs: where each distinct row first occurs, which of those each row equals, and their counts.
struct UniqueRows {
  static constexpr std::string_view kName = "UniqueRows";
  bool sorted = true;  // Otherwise they are in order of first occurrence.
  void infer(Inference& inference) const;
};

// Inputs: boxes [B, N, 4], scores [B, classes, N], the most to keep for each class (one integer), the largest overlap
// (intersection over union) allowed, and optionally the score to exceed.
// Output: a row of (image, class, box) for each box kept.
struct NonMaxSuppression {
  static constexpr std::string_view kName = "NonMaxSuppression";
  bool centred = false;  // Whether a box is its centre and size, instead of two opposite corners.
  void infer(Inference& inference) const;
};

}  // namespace oarlock::op
