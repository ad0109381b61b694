// Kernels that make or read booleans, which are bytes, and those that change an element's type.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/backends/cpu/isa.h"
#include "core/graph/ops/elementwise.h"

namespace oarlock::cpu {

// Consecutive elements, or one that is repeated.
template <class T>
struct Run {
  const T* data;
  bool is_splat = false;
};

using Convert = void (*)(const void* input, void* output, size_t count);

struct MaskKernels {
  // kEqual, kLess or kLessEqual.
  void (*compare)(op::BinaryKind kind, Run<float> a, Run<float> b, uint8_t* output, size_t count);
  // kAnd, kOr or kXor. The output may be an input.
  void (*combine)(op::BinaryKind kind, Run<uint8_t> a, Run<uint8_t> b, uint8_t* output, size_t count);
  void (*select)(Run<uint8_t> condition, Run<float> if_true, Run<float> if_false, float* output, size_t count);
  // Null unless one type is float32 and the other is a common one of at most four bytes.
  Convert (*find_converter)(DType from, DType to);
};

OARLOCK_DECLARE_FOR_EACH_ISA(extern const MaskKernels kMasks;)
inline const MaskKernels& mask_kernels() { return OARLOCK_DISPATCH(kMasks); }

}  // namespace oarlock::cpu
