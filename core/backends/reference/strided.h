// Walks and copies strided views. Elements are moved by their size, whatever their type.
#pragma once

#include <array>
#include <span>

#include "core/base/tensor.h"

namespace oarlock::reference {

// Visits a shape in row-major order, a row at a time, for up to three operands with strides of their own.
// Axes that every operand crosses evenly are merged, so rows are as long as they can be.
class Rows {
 public:
  Rows(const Shape& shape, std::initializer_list<Dims> strides);

  bool done() const { return done_; }
  void next();
  int64_t length() const { return shape_.back(); }
  // Where the operand's row starts, and the distance between its elements.
  int64_t offset(size_t operand) const { return offsets_[operand]; }
  int64_t step(size_t operand) const { return strides_[operand].back(); }

  // The merged axes; there is at least one.
  const Shape& shape() const { return shape_; }
  const Dims& strides(size_t operand) const { return strides_[operand]; }

 private:
  static constexpr size_t kMaxOperands = 3;

  size_t operands_;
  Shape shape_;
  Dims index_;
  std::array<Dims, kMaxOperands> strides_;
  std::array<int64_t, kMaxOperands> offsets_{};
  bool done_;
};

// Steps `index` to the next position inside `shape`. After the last one it is all zeros again, and the result false.
bool advance(Dims& index, const Shape& shape);

// A shape seen as [outer, size, inner] around one axis.
struct AxisSplit {
  AxisSplit(const Shape& shape, int64_t axis);
  int64_t outer;
  int64_t size;
  int64_t inner;
};

struct View {
  const Tensor& tensor;
  Dims strides;
  int64_t offset = 0;
};

void copy_view(const Shape& shape, const View& source, const View& target);
void copy_elements(const Tensor& source, int64_t from, const Tensor& target, int64_t to, int64_t count = 1);

// numpy's take along `axis`, into `target`. A negative index takes the one element of `fill`, or zero without it.
void take(const Tensor& source, int axis, std::span<const int64_t> indices, const Tensor* fill, const Tensor& target);

[[noreturn]] void refuse_index(int64_t index, int64_t size);

// Maps an index in [-size, size) to [0, size), and fails on any other.
inline int64_t wrap_index(int64_t index, int64_t size) {
  if (index < -size || index >= size) refuse_index(index, size);
  return index < 0 ? index + size : index;
}

}  // namespace oarlock::reference
