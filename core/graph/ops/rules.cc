#include "core/graph/ops/rules.h"

namespace oarlock::op {

Dims to_dims(const Tensor& tensor) {
  Dims dims;
  for (size_t i = 0; i < tensor.size(); ++i) dims.push_back(int_at(tensor, i));
  return dims;
}

uint32_t axis_mask(const Dims& axes, int rank) {
  uint32_t mask = 0;
  for (const int64_t listed : axes) {
    const int axis = normalize_axis(listed, rank);
    if (has_axis(mask, axis)) fail(ErrorCode::kInvalidArgument, "axis ", axis, " is listed twice");
    mask |= 1U << axis;
  }
  return mask;
}

int64_t count_of(const TensorType& type) { return type.shape ? type.shape->count() : kUnknownDim; }

std::optional<Shape> unknown_shape(int64_t rank) {
  if (rank < 0) return std::nullopt;
  return Shape::filled(static_cast<int>(std::min<int64_t>(rank, kMaxRank + 1)), kUnknownDim);
}

std::optional<Shape> broadcast(const std::optional<Shape>& a, const std::optional<Shape>& b) {
  if (!a || !b) return std::nullopt;
  return oarlock::broadcast(*a, *b);
}

int64_t unify(int64_t a, int64_t b, std::string_view what) {
  if (a == kUnknownDim) return b;
  if (b != kUnknownDim && a != b) fail(ErrorCode::kInvalidArgument, "the ", what, " disagree: ", a, " and ", b);
  return a;
}

TensorType either(const TensorType& a, const TensorType& b) {
  if (a.dtype != b.dtype || a.is_list != b.is_list) {
    fail(ErrorCode::kInvalidArgument, "a value cannot be both ", a, " and ", b);
  }
  if (!a.shape || !b.shape || a.shape->rank() != b.shape->rank()) return {a.dtype, std::nullopt, a.is_list};
  TensorType result = a;
  for (int axis = 0; axis < a.shape->rank(); ++axis) {
    if ((*a.shape)[axis] != (*b.shape)[axis]) (*result.shape)[axis] = kUnknownDim;
  }
  return result;
}

const TensorType& float_input(const Inference& inference, size_t index) {
  const TensorType& type = inference.input(index);
  inference.require(is_float(type.dtype), "input ", index, " must be floating-point, not ", type.dtype);
  return type;
}

const TensorType& typed_input(const Inference& inference, size_t index, DType dtype) {
  const TensorType& type = inference.input(index);
  inference.require(type.dtype == dtype, "input ", index, " must be ", dtype, ", not ", type.dtype);
  return type;
}

const TensorType& index_input(const Inference& inference, size_t index, std::string_view what) {
  const TensorType& type = inference.input(index);
  inference.require(type.dtype == DType::kInt64 || type.dtype == DType::kInt32, "the ", what,
                    " must be int32 or int64, not ", type.dtype);
  return type;
}

void require_scalar(const Inference& inference, size_t index, std::string_view what) {
  const TensorType& type = inference.input(index);
  const int64_t count = count_of(type);
  inference.require(count == 1 || count == kUnknownDim, "the ", what, " must be one element, not ", type);
}

int64_t index_count(const Inference& inference, size_t index, std::string_view what) {
  const TensorType& type = index_input(inference, index, what);
  inference.require(!type.shape || type.shape->rank() <= 1, "the ", what, " must have one axis, not ", type);
  return count_of(type);
}

std::optional<Shape> shape_input(const Inference& inference, size_t index) {
  const int64_t rank = index_count(inference, index, "shape");
  if (inference.value(index) == nullptr) return unknown_shape(rank);
  const Shape shape = to_dims(*inference.value(index));
  inference.require(shape.is_known(), "the shape must not have negative sizes");
  return shape;
}

Shape ranked_input(const Inference& inference, size_t index, int rank, std::string_view what) {
  const TensorType& type = inference.input(index);
  if (!type.shape) return Shape::filled(rank, kUnknownDim);
  inference.require(type.shape->rank() == rank, "the ", what, " must have ", rank, " axes, not ", *type.shape);
  return *type.shape;
}

void require_vector(const Inference& inference, size_t index, DType dtype, int64_t length, std::string_view what) {
  if (!inference.has_input(index)) return;
  typed_input(inference, index, dtype);
  const int64_t given = ranked_input(inference, index, 1, what)[0];
  inference.require(given == length || given == kUnknownDim || length == kUnknownDim, "the ", what, " must have ",
                    length, " elements, not ", given);
}

}  // namespace oarlock::op
