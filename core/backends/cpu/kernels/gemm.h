// The one matrix micro-kernel. It serves matmul, every dense convolution, attention and recurrent cells.
#pragma once

#include <cstdint>

#include "core/backends/cpu/isa.h"
#include "core/backends/cpu/kernels/rows.h"
#include "core/graph/ops/elementwise.h"

namespace oarlock::cpu {

// How a few columns of the right-hand matrix are packed: step after step of `vectors` vectors each.
//
// Ordinarily a step is one row of the matrix. Columns that would leave half a vector or more empty are instead
// folded: a step holds `fold` consecutive rows, with each column's values in neighbouring lanes, and the lanes
// are added up at the end. Where two vectors are folded by 2, a column instead has its own lane in the first and the
// neighbouring lane in the second, which takes one shuffle to add up.
struct PanelShape {
  uint32_t columns = 0;
  uint32_t vectors = 0;
  uint32_t fold = 1;
};

// The left-hand matrix, which is never packed. Its element (row, k) is data[start of row + depth_offsets[k]], so
// it can be a convolution's patches. Folded panels need each `fold` consecutive offsets to be adjacent.
struct GatheredRows {
  InRows rows;
  const int32_t* row_offsets = nullptr;  // If set, these give each row's start in place of rows.stride.
  const int32_t* depth_offsets = nullptr;
};

// The multiples of `step` from low * step to high * step: the values that a quantised tensor can take.
struct Grid {
  float step = 0;
  float low = 0;
  float high = 0;
};

// Where a quantised product's results are rounded. A grid without a step is skipped.
struct Snaps {
  Grid before_addend = {};  // Only for a product of one block of depth: up to kMaxSnappedDepth.
  Grid after_activation = {};
};
constexpr size_t kMaxSnappedDepth = 512;

// What makes real numbers of integer sums: (sum - zero * column sum) * row scale * column scale.
struct Rescale {
  Strided<const float> row_scales;  // A stride of 0 gives every row the same.
  const float* column_scales = nullptr;
  const int32_t* column_sums = nullptr;
  int32_t zero = 0;
  Snaps snaps = {};
};

// output = activation(left * panel + bias + addend)
//
// In narrow arithmetic each float of the left and the panel is a word of two or four values, and depth counts words.
struct PanelProduct {
  GatheredRows left;
  bool is_left_contiguous = false;  // Whether its depth_offsets are 0, 1, 2 and so on.
  size_t rows = 0;
  size_t depth = 0;
  PanelShape shape;
  const float* panel = nullptr;
  const float* bias = nullptr;  // Packed like one step; optional.
  InRows addend;                // Optional; it may be the output itself.
  OutRows output;
  op::Unary activation;
  // Weights that will be needed next, to be fetched into cache meanwhile.
  const float* upcoming = nullptr;
  size_t upcoming_bytes = 0;
  const Rescale* rescale = nullptr;  // For integers only.
};

using PanelMultiply = void (*)(const PanelProduct& product);

struct GemmKernels {
  size_t lanes;
  size_t max_vectors;  // Of a panel. Those folded by 2 have up to 3, and by 4 or by `lanes` up to 2.
  bool can_fold;
  PanelMultiply multiply;
  // Copies a panel, multiplying each depth by its factor.
  void (*scale_panel)(const PanelShape& shape, const float* panel, const float* factors, size_t depth, float* scaled);
};

OARLOCK_DECLARE_FOR_EACH_ISA(extern const GemmKernels kGemm;)
inline const GemmKernels& gemm_kernels() { return OARLOCK_DISPATCH(kGemm); }

}  // namespace oarlock::cpu
