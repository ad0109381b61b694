// Matrix products of any size, on the micro-kernel of kernels/gemm.h.
#pragma once

#include <span>
#include <vector>

#include "core/backends/cpu/kernels/gemm.h"
#include "core/backends/cpu/work.h"
#include "core/base/tensor.h"

namespace oarlock::cpu {

// A right-hand matrix as it is stored: a row for each depth, or if transposed, one for each column.
struct MatrixSource {
  InRows rows;
  bool is_transposed = false;
};

// output = activation(left * right + bias + addend). If the left has no depth_offsets, its rows are contiguous.
struct Product {
  GatheredRows left;
  size_t rows = 0;
  OutRows output;
  InRows addend = {};
  op::Unary activation = {};
  Range depths = {};                  // If not empty, the left has only these depths, and the bias is left out.
  bool starts_at_last_panel = false;  // The results are the same; the caller may know which weights are in the cache.
};

// The Rescale of a whole product. Each block of depth has its own scales and sums.
struct BlockRescale {
  Rescale first;
  size_t row_scale_stride = 0;  // From one block to the next.
};

// How a right-hand matrix of some size is packed: the bias, and then blocks of depth, each split into panels of
// columns. That is the order in which a product reads them, so what comes next in memory is what to prefetch.
class MatrixLayout {
 public:
  // `depth_run` says how many of the left-hand matrix's consecutive depths are adjacent in memory.
  MatrixLayout(size_t depth, size_t columns, size_t depth_run);
  // For narrow arithmetic, where `depth` counts words.
  MatrixLayout(size_t depth, size_t columns, PanelMultiply kernel, size_t max_block_depth);

  size_t depth() const { return depth_; }
  size_t columns() const { return columns_; }
  size_t floats() const { return bias_floats_ + depth_ * step_floats_; }
  size_t panels() const { return panels_.size(); }
  size_t padded_columns() const { return bias_floats_; }
  size_t blocks() const { return ceil_div(depth_, block_depth_); }
  Range block_from(size_t depth) const { return {depth, std::min(depth_, depth + block_depth_)}; }

  Range columns_of(Share share) const;

  // `bias` is optional.
  void pack(const MatrixSource& source, const float* bias, float* packed) const;
  // Writes a row of columns() floats for each depth.
  void unpack(const float* packed, float* matrix) const;
  // Copies a packed matrix, multiplying each depth by its factor.
  void scale_depths(const float* packed, const float* factors, float* scaled) const;
  // Computes one share of the columns. `packed_end` may lie beyond this matrix, if others follow it in memory.
  void multiply(const float* packed, const float* packed_end, const Product& product, Share share = {},
                const BlockRescale* rescale = nullptr) const;

 private:
  struct Panel {
    PanelShape shape;
    size_t first_column;
    size_t bias_offset;
    size_t step_offset;  // The floats that the panels before this one take for each depth.
    size_t step_floats;
  };

  void divide(size_t columns, size_t depth_run, size_t max_block_depth);
  void add_panel(size_t columns, size_t vectors, size_t fold);
  // A lone row takes so little time that dividing it into blocks would show.
  void multiply_row(const float* packed, const Product& product, Range panels) const;
  const Panel& panel_in_turn(const Product& product, Range panels, size_t turn) const {
    return panels_[product.starts_at_last_panel ? panels.end - 1 - (turn - panels.begin) : turn];
  }
  size_t panel_offset(const Panel& panel, Range depths) const {
    return bias_floats_ + depths.begin * step_floats_ + depths.size() * panel.step_offset;
  }

  const GemmKernels* kernels_ = &gemm_kernels();
  PanelMultiply multiply_ = kernels_->multiply;
  size_t depth_;
  size_t columns_ = 0;
  size_t block_depth_ = 0;
  size_t block_rows_ = 0;
  size_t bias_floats_ = 0;
  size_t step_floats_ = 0;
  std::vector<Panel> panels_;
};

// Constant matrices of one size, packed one after another.
class PackedMatrices {
 public:
  PackedMatrices(MatrixLayout layout, size_t count);

  const MatrixLayout& layout() const { return layout_; }
  size_t bytes() const { return memory_.bytes(); }
  bool are_finite() const;
  void pack(size_t index, const MatrixSource& source, const float* bias) { layout_.pack(source, bias, at(index)); }
  void unpack(size_t index, float* matrix) const { layout_.unpack(at(index), matrix); }
  // Of the first matrix.
  void scale_depths(const float* factors, float* scaled) const { layout_.scale_depths(at(0), factors, scaled); }
  void multiply(size_t index, const Product& product, Share share = {}, const BlockRescale* rescale = nullptr) const {
    layout_.multiply(at(index), memory_.data<float>() + memory_.size(), product, share, rescale);
  }

 private:
  float* at(size_t index) const { return memory_.data<float>() + index * layout_.floats(); }

  MatrixLayout layout_;
  Tensor memory_;
};

bool is_finite(std::span<const float> values);

// Uninitialised floats.
Tensor make_floats(size_t count);

}  // namespace oarlock::cpu
