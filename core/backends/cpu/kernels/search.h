// Kernels that find the best elements, in the order of core/graph/ops/search.h.
#pragma once

#include <cstdint>

#include "core/backends/cpu/isa.h"
#include "core/backends/cpu/kernels/rows.h"
#include "core/graph/ops/search.h"

namespace oarlock::cpu {

// An element and its position as one number, which is larger for a better element, and then for an earlier one.
using Ranked = int64_t;
inline int64_t position_of(Ranked ranked) { return ~static_cast<uint32_t>(ranked); }

// Every axis that is searched has fewer than 2^31 elements.
struct SearchKernels {
  void (*best_of_rows)(const op::ArgExtreme& search, InRows input, int64_t* positions, size_t rows, size_t columns);
  void (*best_of_columns)(const op::ArgExtreme& search, InRows input, int64_t* positions, size_t rows, size_t columns);
  // Appends the elements that beat an earlier one, `rival`, or all if that is null. Returns the new end, and may write
  // one entry beyond it.
  Ranked* (*collect)(bool largest, const float* row, Range positions, const Ranked* rival, Ranked* end);
};

OARLOCK_DECLARE_FOR_EACH_ISA(extern const SearchKernels kSearch;)
inline const SearchKernels& search_kernels() { return OARLOCK_DISPATCH(kSearch); }

}  // namespace oarlock::cpu
