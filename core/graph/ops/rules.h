// What shape rules share.
#pragma once

#include <optional>
#include <string_view>

#include "core/graph/inference.h"

namespace oarlock::op {

// Element `index` of an int32 or int64 tensor.
inline int64_t int_at(const Tensor& tensor, size_t index) {
  return tensor.dtype() == DType::kInt64 ? tensor.data<int64_t>()[index] : tensor.data<int32_t>()[index];
}

// The elements of an int32 or int64 tensor that has one for each axis.
Dims to_dims(const Tensor& tensor);

// The listed axes as one bit each. Fails if one is repeated or out of range.
uint32_t axis_mask(const Dims& axes, int rank);
constexpr bool has_axis(uint32_t mask, int axis) { return ((mask >> axis) & 1U) != 0; }

// The number of elements, or kUnknownDim.
int64_t count_of(const TensorType& type);
// A shape of unknown axes, or none if `rank` is itself kUnknownDim.
std::optional<Shape> unknown_shape(int64_t rank);
// An unknown rank on either side gives an unknown rank.
std::optional<Shape> broadcast(const std::optional<Shape>& a, const std::optional<Shape>& b);
// The more specific of two sizes that must be equal. `what` is plural, as in "input channels".
int64_t unify(int64_t a, int64_t b, std::string_view what);
// What holds for a value that may be of either type.
TensorType either(const TensorType& a, const TensorType& b);

// These return the type of input `index`, and fail unless it is as their names say. `what` names the input.
const TensorType& float_input(const Inference& inference, size_t index);
const TensorType& typed_input(const Inference& inference, size_t index, DType dtype);
const TensorType& index_input(const Inference& inference, size_t index, std::string_view what);
// Checks that the input holds one element.
void require_scalar(const Inference& inference, size_t index, std::string_view what);
// The length (or kUnknownDim) of an int32 or int64 input that has at most one axis.
int64_t index_count(const Inference& inference, size_t index, std::string_view what);
// The shape that an input spells out, as far as it is known.
std::optional<Shape> shape_input(const Inference& inference, size_t index);
// The shape of an input that must have `rank` axes; they are all unknown if its rank is.
Shape ranked_input(const Inference& inference, size_t index, int rank, std::string_view what);
// Checks that an optional input has one axis of `length` elements of `dtype`.
void require_vector(const Inference& inference, size_t index, DType dtype, int64_t length, std::string_view what);

}  // namespace oarlock::op
