#include "core/base/shape.h"

#include "core/base/checked.h"
#include "core/base/error.h"

namespace oarlock {

Dims::Dims(std::span<const int64_t> dims) {
  for (const int64_t dim : dims) push_back(dim);
}

Dims Dims::filled(int rank, int64_t value) {
  Dims dims;
  for (int axis = 0; axis < rank; ++axis) dims.push_back(value);
  return dims;
}

void Dims::push_back(int64_t dim) {
  if (rank_ == kMaxRank) fail(ErrorCode::kUnsupported, "a tensor may have at most ", kMaxRank, " axes");
  (*this)[rank_++] = dim;
}

void Dims::insert(int axis, int64_t dim) {
  push_back(dim);
  std::rotate(begin() + axis, end() - 1, end());
}

void Dims::erase(int axis) {
  std::copy(begin() + axis + 1, end(), begin() + axis);
  --rank_;
}

Dims Dims::slice(int first, int last) const { return Dims(std::span<const int64_t>(begin() + first, begin() + last)); }

bool Dims::is_known() const {
  return std::all_of(begin(), end(), [](int64_t dim) { return dim >= 0; });
}

int64_t Dims::count(int first, int last) const {
  int64_t product = 1;
  for (int axis = first; axis < last; ++axis) {
    if ((*this)[axis] < 0) return kUnknownDim;
    product = checked_mul(product, (*this)[axis]);
  }
  return product;
}

Dims Dims::strides() const {
  Dims strides = *this;
  int64_t step = 1;
  for (int axis = rank_ - 1; axis >= 0; --axis) {
    strides[axis] = step;
    step = checked_mul(step, (*this)[axis]);
  }
  return strides;
}

void append_text(std::string& text, const Dims& dims) {
  text += '[';
  for (int axis = 0; axis < dims.rank(); ++axis) {
    if (axis > 0) text += ", ";
    text += dims[axis] == kUnknownDim ? "?" : std::to_string(dims[axis]);
  }
  text += ']';
}

int normalize_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail(ErrorCode::kInvalidArgument, "axis ", axis, " is out of range for a tensor with ", rank, " axes");
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Shape broadcast(const Shape& a, const Shape& b) {
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Shape result = a.rank() < b.rank() ? b : a;
  const int lead = result.rank() - shorter.rank();
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    int64_t& dim = result[lead + axis];
    const int64_t other = shorter[axis];
    if (other == 1 || other == dim) continue;
    if (dim == 1 || dim == kUnknownDim) {
      dim = other;
    } else if (other != kUnknownDim) {
      fail(ErrorCode::kInvalidArgument, "shapes ", a, " and ", b, " cannot be broadcast together");
    }
  }
  return result;
}

Dims broadcast_strides(const Shape& shape, const Shape& target) {
  const Dims own = shape.strides();
  Dims strides = Dims::filled(target.rank(), 0);
  const int lead = target.rank() - shape.rank();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != 1) strides[lead + axis] = own[axis];
  }
  return strides;
}

}  // namespace oarlock
