// The arithmetic of single elements, in the wide types of convert.h.
#pragma once

#include <cmath>
#include <type_traits>

#include "core/graph/ops/elementwise.h"

namespace oarlock::reference {

double apply_unary(const op::Unary& op, double x);

// Integers wrap, so they are added and multiplied without a sign.
template <class Wide>
using Wrapping = std::conditional_t<std::is_integral_v<Wide>, uint64_t, Wide>;

template <class Wide>
Wide add(Wide a, Wide b) {
  return static_cast<Wide>(static_cast<Wrapping<Wide>>(a) + static_cast<Wrapping<Wide>>(b));
}

template <class Wide>
Wide subtract(Wide a, Wide b) {
  return static_cast<Wide>(static_cast<Wrapping<Wide>>(a) - static_cast<Wrapping<Wide>>(b));
}

template <class Wide>
Wide multiply(Wide a, Wide b) {
  return static_cast<Wide>(static_cast<Wrapping<Wide>>(a) * static_cast<Wrapping<Wide>>(b));
}

template <class Wide>
bool is_nan(Wide value) {
  if constexpr (std::is_floating_point_v<Wide>) return std::isnan(value);
  return false;
}

// These two give NaN if either input is NaN.
template <class Wide>
Wide maximum(Wide a, Wide b) {
  return a > b || is_nan(a) ? a : b;
}

template <class Wide>
Wide minimum(Wide a, Wide b) {
  return a < b || is_nan(a) ? a : b;
}

}  // namespace oarlock::reference
