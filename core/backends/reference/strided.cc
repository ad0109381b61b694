#include "core/backends/reference/strided.h"

#include <utility>

#include "core/base/error.h"

namespace oarlock::reference {
namespace {

// Two axes of a copy: their sizes, and their strides in bytes.
struct Plane {
  int64_t rows, columns;
  int64_t source_row, source_column;
  int64_t target_row, target_column;
};

// In tiles, so that a transpose uses the whole of each cache line on both sides.
template <size_t kSize>
void copy_plane(const Plane& plane, const std::byte* source, std::byte* target) {
  constexpr int64_t kTileRows = 64;
  constexpr int64_t kTileColumns = 16;
  const auto [rows, columns, source_row, source_column, target_row, target_column] = plane;
  for (int64_t top = 0; top < rows; top += kTileRows) {
    const int64_t bottom = std::min(top + kTileRows, rows);
    for (int64_t left = 0; left < columns; left += kTileColumns) {
      const int64_t right = std::min(left + kTileColumns, columns);
      for (int64_t row = top; row < bottom; ++row) {
        for (int64_t column = left; column < right; ++column) {
          std::memcpy(target + row * target_row + column * target_column,
                      source + row * source_row + column * source_column, kSize);
        }
      }
    }
  }
}

void copy_plane(const Plane& plane, int64_t size, const std::byte* source, std::byte* target) {
  if (size == 1) return copy_plane<1>(plane, source, target);
  if (size == 2) return copy_plane<2>(plane, source, target);
  if (size == 4) return copy_plane<4>(plane, source, target);
  copy_plane<8>(plane, source, target);
}

}  // namespace

Rows::Rows(const Shape& shape, std::initializer_list<Dims> strides)
    : operands_(strides.size()), done_(shape.count() == 0) {
  const Dims* given = strides.begin();
  for (int axis = 0; axis < shape.rank() && !done_; ++axis) {
    if (shape[axis] == 1) continue;
    bool merges = !shape_.empty();
    for (size_t i = 0; merges && i < operands_; ++i) merges = strides_[i].back() == given[i][axis] * shape[axis];
    if (!merges) shape_.push_back(1);
    shape_.back() *= shape[axis];
    for (size_t i = 0; i < operands_; ++i) {
      if (!merges) strides_[i].push_back(0);
      strides_[i].back() = given[i][axis];
    }
  }
  if (shape_.empty()) {
    shape_.push_back(1);
    for (Dims& operand : strides_) operand.push_back(1);
  }
}

void Rows::next() {
  for (int axis = shape_.rank() - 2; axis >= 0; --axis) {
    const bool wraps = ++index_[axis] == shape_[axis];
    for (size_t i = 0; i < operands_; ++i) offsets_[i] += strides_[i][axis] * (wraps ? 1 - shape_[axis] : 1);
    if (!wraps) return;
    index_[axis] = 0;
  }
  done_ = true;
}

bool advance(Dims& index, const Shape& shape) {
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

AxisSplit::AxisSplit(const Shape& shape, int64_t axis) {
  const int along = normalize_axis(axis, shape.rank());
  outer = shape.count(0, along);
  size = shape[along];
  inner = shape.count(along + 1, shape.rank());
}

void copy_view(const Shape& shape, const View& source, const View& target) {
  Rows rows(shape, {source.strides, target.strides});
  if (rows.done()) return;
  if (rows.step(0) == 1 && rows.step(1) == 1) {
    for (; !rows.done(); rows.next()) {
      copy_elements(source.tensor, source.offset + rows.offset(0), target.tensor, target.offset + rows.offset(1),
                    rows.length());
    }
    return;
  }

  // Copy planes made of the last axis and the one along which the source is contiguous.
  const auto size = static_cast<int64_t>(size_of(source.tensor.dtype()));
  Shape outer = rows.shape();
  Plane plane{1, std::exchange(outer.back(), 1), 0, rows.step(0) * size, 0, rows.step(1) * size};
  for (int axis = outer.rank() - 2; axis >= 0 && plane.rows == 1; --axis) {
    if (rows.strides(0)[axis] != 1) continue;
    plane.rows = std::exchange(outer[axis], 1);
    plane.source_row = size;
    plane.target_row = rows.strides(1)[axis] * size;
  }
  for (Rows planes(outer, {rows.strides(0), rows.strides(1)}); !planes.done(); planes.next()) {
    for (int64_t i = 0; i < planes.length(); ++i) {
      copy_plane(plane, size,
                 source.tensor.data<std::byte>() + (source.offset + planes.offset(0) + i * planes.step(0)) * size,
                 target.tensor.data<std::byte>() + (target.offset + planes.offset(1) + i * planes.step(1)) * size);
    }
  }
}

void copy_elements(const Tensor& source, int64_t from, const Tensor& target, int64_t to, int64_t count) {
  const auto size = static_cast<int64_t>(size_of(source.dtype()));
  std::copy_n(source.data<std::byte>() + from * size, count * size, target.data<std::byte>() + to * size);
}

void take(const Tensor& source, int axis, std::span<const int64_t> indices, const Tensor* fill, const Tensor& target) {
  if (target.size() == 0) return;
  const AxisSplit split(source.shape(), axis);
  const auto size = static_cast<int64_t>(size_of(source.dtype()));
  const int64_t block = split.inner * size;
  constexpr uint64_t kZero = 0;
  const auto* filler = static_cast<const std::byte*>(fill != nullptr ? fill->raw() : static_cast<const void*>(&kZero));
  std::byte* out = target.data<std::byte>();
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    for (const int64_t index : indices) {
      if (index >= 0) {
        std::copy_n(source.data<std::byte>() + (outer * split.size + index) * block, block, out);
      } else {
        copy_plane({1, split.inner, 0, 0, 0, size}, size, filler, out);
      }
      out += block;
    }
  }
}

void refuse_index(int64_t index, int64_t size) {
  fail(ErrorCode::kInvalidArgument, "index ", index, " is out of range for an axis of size ", size);
}

}  // namespace oarlock::reference
