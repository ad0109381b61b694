// Kernels compute in one of four wide types (float, double, int64_t, uint64_t), so that none is compiled for
// all thirteen element types.
#pragma once

#include "core/base/tensor.h"

namespace oarlock::reference {

// How many elements a kernel converts at a time.
constexpr int64_t kChunk = 256;

// Reads `count` elements, `step` apart, starting at element `first`.
template <class Wide>
void load(const Tensor& source, int64_t first, int64_t step, int64_t count, Wide* values);

// Writes consecutive elements. Integers wrap; floats are cut towards zero, and saturate in 32 bits or more.
template <class Wide>
void store(const Wide* values, int64_t count, const Tensor& target, int64_t first);

// Calls `function` with a zero of the wide type that holds every value of `dtype`.
template <class Function>
void with_wide_type(DType dtype, const Function& function) {
  if (dtype == DType::kFloat64) return function(double{});
  if (is_float(dtype)) return function(float{});
  if (dtype == DType::kUInt64) return function(uint64_t{});
  return function(int64_t{});
}

// Likewise, but every floating-point type is computed in double.
template <class Function>
void with_widest_type(DType dtype, const Function& function) {
  if (is_float(dtype)) return function(double{});
  if (dtype == DType::kUInt64) return function(uint64_t{});
  return function(int64_t{});
}

// The two have the same number of elements.
void convert_into(const Tensor& source, const Tensor& target);
// `source` itself if it has that type already.
Tensor convert(const Tensor& source, DType dtype);
inline Tensor to_double(const Tensor& source) { return convert(source, DType::kFloat64); }

// The first element.
inline double number_of(const Tensor& tensor) {
  double number = 0;
  load(tensor, 0, 1, 1, &number);
  return number;
}

inline int64_t count_of(const Tensor& tensor) { return static_cast<int64_t>(tensor.size()); }

}  // namespace oarlock::reference
