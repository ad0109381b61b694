// Reads and writes at positions that are data. Indices are int32 or int64; negative ones count from the end.
#pragma once

#include <optional>

#include "core/graph/ops/elementwise.h"

namespace oarlock::op {

// Inputs: x, indices of the same rank. Like numpy's take_along_axis, but along other axes they may be shorter than x.
struct GatherElements {
  static constexpr std::string_view kName = "GatherElements";
  int64_t axis = 0;
  void infer(Inference& inference) const;
};

// Inputs: x, indices as for GatherElements, and an update for each. Output: x with those elements changed.
struct ScatterElements {
  static constexpr std::string_view kName = "ScatterElements";
  int64_t axis = 0;
  std::optional<BinaryKind> combine = {};  // kAdd, kMul, kMax or kMin; otherwise the last update replaces the element.
  void infer(Inference& inference) const;
};

// Inputs: x, indices whose last axis holds coordinates into x. The two share their first `batch_axes` axes.
struct GatherNd {
  static constexpr std::string_view kName = "GatherNd";
  int64_t batch_axes = 0;
  void infer(Inference& inference) const;
};

// Inputs: x, indices as for GatherNd, and updates of the shape that GatherNd would give.
struct ScatterNd {
  static constexpr std::string_view kName = "ScatterNd";
  std::optional<BinaryKind> combine = {};
  void infer(Inference& inference) const;
};

}  // namespace oarlock::op
