// Elementwise kernels. The output may be the same memory as an input that is laid out like it.
#pragma once

#include "core/backends/cpu/isa.h"
#include "core/backends/cpu/kernels/rows.h"
#include "core/graph/ops/elementwise.h"

namespace oarlock::cpu {

// An input of a binary operator. A stride of 0 repeats one row.
struct Operand {
  InRows rows;
  bool is_splat = false;  // Each row is a single element, repeated.
};

struct ElementwiseKernels {
  bool (*has_unary)(op::UnaryKind kind);
  bool (*has_binary)(op::BinaryKind kind);
  void (*unary)(const op::Unary& unary, InRows input, OutRows output, size_t rows, size_t columns);
  void (*binary)(op::BinaryKind kind, const Operand& a, const Operand& b, OutRows output, size_t rows, size_t columns);
  // One step of an LSTM with the usual activations and no options, after its product. It overwrites the gates.
  void (*plain_lstm)(float* gates, const float* input, float* cell, float* hidden, size_t units);
  // The same for PyTorch's kind of GRU, which resets after its product.
  void (*plain_gru)(float* gates, const float* input, const float* reset_bias, float* hidden, size_t units);
};

OARLOCK_DECLARE_FOR_EACH_ISA(extern const ElementwiseKernels kElementwise;)
inline const ElementwiseKernels& elementwise_kernels() { return OARLOCK_DISPATCH(kElementwise); }

}  // namespace oarlock::cpu
