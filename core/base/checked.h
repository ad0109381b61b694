// Arithmetic on sizes that come from a model or a caller: overflow is an error, never a wrapped size.
#pragma once

#include <cstddef>
#include <cstdint>

namespace oarlock {

int64_t checked_add(int64_t a, int64_t b);
int64_t checked_mul(int64_t a, int64_t b);

// Fails if `bytes` is negative or exceeds what this process could address.
size_t checked_size(int64_t bytes);

template <class T>
constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

}  // namespace oarlock
