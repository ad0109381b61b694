#include "core/backends/cpu/matrix.h"

#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "core/backends/cpu/kernels/movement.h"
#include "core/backends/cpu/kernels/quantize.h"
#include "core/base/interruption.h"

namespace oarlock::cpu {
namespace {

constexpr size_t kMaxBlockDepth = 768;
constexpr uint64_t kLongProduct = uint64_t{1} << 28;  // Multiplications; a few milliseconds of them.

constexpr std::array<int32_t, kMaxBlockDepth> kContiguous = [] {
  std::array<int32_t, kMaxBlockDepth> offsets{};
  for (size_t i = 0; i < offsets.size(); ++i) offsets[i] = static_cast<int32_t>(i);
  return offsets;
}();

// Where element (depth, column) of a panel is packed.
size_t packed_index(size_t depth, size_t column, const PanelShape& shape, size_t lanes) {
  const size_t within = depth & (shape.fold - 1);
  const size_t step = (depth >> std::countr_zero(shape.fold)) * shape.vectors * lanes;
  if (shape.fold != 2 || shape.vectors == 1 || column >= lanes) return step + column * shape.fold + within;
  return step + (column % 2 == within ? column : lanes + (column ^ 1));
}

inline GatheredRows block_of(const GatheredRows& left, size_t row, size_t depth) {
  const bool has_depths = left.depth_offsets != nullptr;
  return {left.rows.from(left.row_offsets != nullptr ? 0 : row, has_depths ? 0 : depth),
          left.row_offsets != nullptr ? left.row_offsets + row : nullptr,
          has_depths ? left.depth_offsets + depth : kContiguous.data()};
}

// The matrix's last panel, if it is worth folding; otherwise it has no columns. Folding fills vectors that would be
// half empty, and gives a tile the two vectors that it needs not to be limited by its loads. It costs a few shuffles
// for each row, so it takes some depth to pay.
PanelShape folded_panel(const GemmKernels& kernels, size_t depth, size_t columns, size_t depth_run) {
  const size_t lanes = kernels.lanes;
  if (!kernels.can_fold || depth_run % 2 != 0 || depth < (columns <= lanes ? 8 : 16)) return {};
  const bool can_quarter = depth_run % 4 == 0;
  const auto panel = [](size_t width, uint32_t vectors, uint32_t fold) {
    return PanelShape{static_cast<uint32_t>(width), vectors, fold};
  };
  const size_t rest = columns % lanes;
  if (columns <= 2 && depth_run % lanes == 0 && depth >= 8 * lanes) {
    return panel(columns, static_cast<uint32_t>(columns), static_cast<uint32_t>(lanes));
  }
  if (columns <= lanes / 4 && can_quarter) return panel(columns, 1, 4);
  if (columns <= lanes / 2) return can_quarter && depth >= 32 ? panel(columns, 2, 4) : panel(columns, 1, 2);
  if (columns <= lanes) return depth >= 32 || lanes == 8 ? panel(columns, 2, 2) : PanelShape{};
  if (rest == 0 || rest > lanes / 2 || columns > 8 * lanes) return {};
  return columns / lanes == 2 ? panel(rest, 1, 2) : panel(lanes + rest, 3, 2);
}

}  // namespace

bool is_finite(std::span<const float> values) {
  float peak = 0;
  quantize_kernels().peaks({values.data(), 0}, 1, values.size(), &peak);
  return !std::isnan(peak);
}

Tensor make_floats(size_t count) { return {DType::kFloat32, {static_cast<int64_t>(count)}}; }

MatrixLayout::MatrixLayout(size_t depth, size_t columns, size_t depth_run) : depth_(depth) {
  divide(columns, depth_run, kMaxBlockDepth);
}

MatrixLayout::MatrixLayout(size_t depth, size_t columns, PanelMultiply kernel, size_t max_block_depth)
    : multiply_(kernel), depth_(depth) {
  divide(columns, 1, std::min(max_block_depth, kMaxBlockDepth));
}

void MatrixLayout::divide(size_t columns, size_t depth_run, size_t max_block_depth) {
  // A block of the left-hand matrix, a panel and the next panel all have to stay in the second-level cache.
  const size_t budget = l2_cache_bytes() / sizeof(float);
  const size_t lanes = kernels_->lanes;
  const size_t deepest = std::min(max_block_depth, budget / 4 / (kernels_->max_vectors * lanes) / 16 * 16);
  block_depth_ = round_up<size_t>(ceil_div(depth_, ceil_div(depth_, deepest)), 16);
  block_rows_ = std::max<size_t>(budget * 3 / 8 / block_depth_, 96);

  const PanelShape last = folded_panel(*kernels_, depth_, columns, depth_run);
  const size_t folded = last.columns;
  const size_t vectors = ceil_div(columns - folded, lanes);
  const size_t count = ceil_div(vectors, kernels_->max_vectors);
  for (size_t index = 0; index < count; ++index) {
    const size_t width = Share{index, count}.of(vectors).size();
    add_panel(std::min(width * lanes, columns - folded - columns_), width, 1);
  }
  if (folded > 0) add_panel(folded, last.vectors, last.fold);
  checked_product(depth_ + 16, step_floats_, sizeof(float));
}

void MatrixLayout::add_panel(size_t columns, size_t vectors, size_t fold) {
  const PanelShape shape{static_cast<uint32_t>(columns), static_cast<uint32_t>(vectors), static_cast<uint32_t>(fold)};
  const size_t floats = vectors * kernels_->lanes;
  panels_.push_back({shape, columns_, bias_floats_, step_floats_, floats / fold});
  columns_ += columns;
  bias_floats_ += floats;
  step_floats_ += floats / fold;
}

Range MatrixLayout::columns_of(Share share) const {
  const Range mine = share.of(panels_.size());
  const auto start_of = [&](size_t panel) { return panel < panels_.size() ? panels_[panel].first_column : columns_; };
  return {start_of(mine.begin), start_of(mine.end)};
}

void MatrixLayout::pack(const MatrixSource& source, const float* bias, float* packed) const {
  const MovementKernels& movement = movement_kernels();
  std::fill_n(packed, bias_floats_, 0.0F);
  for (const Panel& panel : panels_) {
    const size_t columns = panel.shape.columns;
    for (size_t column = 0; bias != nullptr && column < columns; ++column) {
      packed[panel.bias_offset + packed_index(0, column, panel.shape, kernels_->lanes)] =
          bias[panel.first_column + column];
    }
  }
  for (Range depths = block_from(0); depths.size() > 0; depths = block_from(depths.end)) {
    for (const Panel& panel : panels_) {
      const size_t columns = panel.shape.columns;
      const OutRows to{packed + panel_offset(panel, depths), panel.step_floats};
      const InRows from = source.is_transposed ? source.rows.from(panel.first_column, depths.begin)
                                               : source.rows.from(depths.begin, panel.first_column);
      if (columns < to.stride) std::fill_n(to.data, depths.size() * to.stride, 0.0F);
      if (panel.shape.fold > 1) {
        for (size_t depth = 0; depth < depths.size(); ++depth) {
          for (size_t column = 0; column < columns; ++column) {
            to.data[packed_index(depth, column, panel.shape, kernels_->lanes)] =
                source.is_transposed ? from.row(column)[depth] : from.row(depth)[column];
          }
        }
      } else if (source.is_transposed) {
        movement.transpose(from, to, columns, depths.size());
      } else {
        movement.copy(from, to, depths.size(), columns);
      }
    }
  }
}

void MatrixLayout::unpack(const float* packed, float* matrix) const {
  for (Range depths = block_from(0); depths.size() > 0; depths = block_from(depths.end)) {
    for (const Panel& panel : panels_) {
      const float* from = packed + panel_offset(panel, depths);
      for (size_t depth = 0; depth < depths.size(); ++depth) {
        float* to = matrix + (depths.begin + depth) * columns_ + panel.first_column;
        for (size_t column = 0; column < panel.shape.columns; ++column) {
          to[column] = from[packed_index(depth, column, panel.shape, kernels_->lanes)];
        }
      }
    }
  }
}

void MatrixLayout::scale_depths(const float* packed, const float* factors, float* scaled) const {
  std::copy_n(packed, bias_floats_, scaled);
  for (Range depths = block_from(0); depths.size() > 0; depths = block_from(depths.end)) {
    for (const Panel& panel : panels_) {
      const size_t offset = panel_offset(panel, depths);
      kernels_->scale_panel(panel.shape, packed + offset, factors + depths.begin, depths.size(), scaled + offset);
    }
  }
}

void MatrixLayout::multiply(const float* packed, const float* packed_end, const Product& product, Share share,
                            const BlockRescale* rescale) const {
  const Range mine = share.of(panels_.size());
  const bool is_whole = product.depths.size() == 0;
  if (product.rows == 1 && depth_ <= block_depth_ && is_whole && rescale == nullptr)
    return multiply_row(packed, product, mine);
  const Range wanted = is_whole ? Range{0, depth_} : product.depths;
  const size_t row_blocks = product.rows <= block_rows_ ? 1 : ceil_div(product.rows, block_rows_);
  const bool is_long = uint64_t{product.rows} * depth_ * columns_ > kLongProduct;
  for (size_t row_block = 0; row_block < row_blocks; ++row_block) {
    const Range rows = Share{row_block, row_blocks}.of(product.rows);
    for (Range depths = block_from(is_whole ? 0 : wanted.begin / block_depth_ * block_depth_);
         depths.begin < wanted.end; depths = block_from(depths.end)) {
      if (is_long && is_interrupted()) return;
      const Range used{std::max(depths.begin, wanted.begin), std::min(depths.end, wanted.end)};
      const GatheredRows left = block_of(product.left, rows.begin, used.begin - wanted.begin);
      const bool is_first = used.begin == wanted.begin;
      const bool is_last = used.end == wanted.end;
      for (size_t index = mine.begin; index < mine.end; ++index) {
        const Panel& panel = panel_in_turn(product, mine, index);
        const float* weights = packed + panel_offset(panel, depths);
        const OutRows output = product.output.from(rows.begin, panel.first_column);
        const size_t skipped = used.begin - depths.begin;
        const float* upcoming = index + 1 == mine.end && !is_last
                                    ? packed + panel_offset(panels_[mine.begin], block_from(depths.end))
                                    : weights + depths.size() * panel.step_floats;
        if (skipped > 0 && index + 1 < mine.end && !product.starts_at_last_panel)
          upcoming += skipped * panels_[index + 1].step_floats;
        Rescale own;
        if (rescale != nullptr) {
          const size_t block = depths.begin / block_depth_;
          const size_t column = block * padded_columns() + panel.first_column;
          const Rescale& first = rescale->first;
          own = {first.row_scales.from(rows.begin, block * rescale->row_scale_stride), first.column_scales + column,
                 first.column_sums + column, first.zero, is_last ? first.snaps : Snaps{}};
        }
        // Later blocks add to what the earlier ones have left in the output.
        multiply_(
            {.left = left,
             .is_left_contiguous = product.left.depth_offsets == nullptr,
             .rows = rows.size(),
             .depth = used.size(),
             .shape = panel.shape,
             .panel = weights + skipped * panel.step_floats,
             .bias = is_first && is_whole ? packed + panel.bias_offset : nullptr,
             .addend = is_first ? product.addend.from(rows.begin, panel.first_column) : InRows(output),
             .output = output,
             .activation = is_last ? product.activation : op::Unary{},
             .upcoming = upcoming,
             .upcoming_bytes =
                 std::min(used.size() * panel.step_floats, static_cast<size_t>(packed_end - upcoming)) * sizeof(float),
             .rescale = rescale != nullptr ? &own : nullptr});
      }
    }
  }
}

void MatrixLayout::multiply_row(const float* packed, const Product& product, Range panels) const {
  const GatheredRows left = block_of(product.left, 0, 0);
  for (size_t index = panels.begin; index < panels.end; ++index) {
    const Panel& panel = panel_in_turn(product, panels, index);
    multiply_({.left = left,
               .is_left_contiguous = product.left.depth_offsets == nullptr,
               .rows = 1,
               .depth = depth_,
               .shape = panel.shape,
               .panel = packed + panel_offset(panel, {0, depth_}),
               .bias = packed + panel.bias_offset,
               .addend = product.addend.from(0, panel.first_column),
               .output = product.output.from(0, panel.first_column),
               .activation = product.activation});
  }
}

PackedMatrices::PackedMatrices(MatrixLayout layout, size_t count)
    : layout_(std::move(layout)), memory_(make_floats(checked_product(layout_.floats(), count))) {}

bool PackedMatrices::are_finite() const { return is_finite({at(0), memory_.size()}); }

}  // namespace oarlock::cpu
