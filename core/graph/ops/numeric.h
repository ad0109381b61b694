// Generators, running totals, and the few numerical routines that cannot be composed.
#pragma once

#include <atomic>
#include <memory>

#include "core/base/dtype.h"
#include "core/graph/op.h"

namespace oarlock::op {

// Inputs: start, limit, step, each one element of float32, float64, int32 or int64. Like numpy's arange.
struct Range {
  static constexpr std::string_view kName = "Range";
  void infer(Inference& inference) const;
};

// Input: a shape. Output: float32 values, from the standard normal distribution or uniform in [0, 1).
struct Random {
  static constexpr std::string_view kName = "Random";
  static constexpr bool kIsImpure = true;
  bool normal = false;
  std::shared_ptr<std::atomic<uint32_t>> seed;  // Each run takes the next.
  void infer(Inference& inference) const;
};

enum class Accumulation : uint8_t { kSum, kProduct, kLogSumExp };

// Inputs: x, the axis (one integer).
struct Cumulative {
  static constexpr std::string_view kName = "Cumulative";
  Accumulation kind = Accumulation::kSum;
  bool exclusive = false;  // Whether an element is left out of its own total.
  bool reverse = false;
  void infer(Inference& inference) const;
};

// Input: x. Output: the same bits as another type of the same size.
struct BitCast {
  static constexpr std::string_view kName = "BitCast";
  DType to = DType::kFloat32;
  void infer(Inference& inference) const;
};

// Input: x [..., n, n]. Output: [...].
struct Determinant {
  static constexpr std::string_view kName = "Determinant";
  void infer(Inference& inference) const;
};

// The discrete Fourier transform of x [..., n, 2], whose last axis holds real and imaginary parts.
struct Fourier {
  static constexpr std::string_view kName = "Fourier";
  bool inverse = false;  // Includes the division by n.
  void infer(Inference& inference) const;
};

}  // namespace oarlock::op
