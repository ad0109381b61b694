// Operators that combine the elements along some axes.
#pragma once

#include <cstdint>

#include "core/graph/op.h"

namespace oarlock::op {

enum class ReduceKind : uint8_t { kSum, kMean, kMax, kMin, kProduct };

// Inputs: x, axes (integers, which may be negative). Omitted axes mean all of them; empty axes mean none.
struct Reduce {
  static constexpr std::string_view kName = "Reduce";
  ReduceKind kind = ReduceKind::kSum;
  bool keep_dims = true;
  void infer(Inference& inference) const;
};

// Input: x.
struct Softmax {
  static constexpr std::string_view kName = "Softmax";
  int64_t axis = -1;
  bool log = false;
  void infer(Inference& inference) const;
};

// Normalises the last axis. Inputs: x, and optionally a scale and a bias, each with one axis of that length.
struct LayerNorm {
  static constexpr std::string_view kName = "LayerNorm";
  float epsilon = 1e-5F;
  void infer(Inference& inference) const;
};

}  // namespace oarlock::op
