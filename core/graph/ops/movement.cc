#include "core/graph/ops/movement.h"

#include <utility>

#include "core/base/checked.h"
#include "core/graph/ops/rules.h"

namespace oarlock::op {
namespace {

// Copied axes are left out of the counts on both sides, so the free axis is found even when they are unknown.
Shape reshaped(const std::optional<Shape>& input, const Dims& wanted, bool zero_copies_axis) {
  const auto refuse = [&](std::string_view why) {
    std::string target;
    for (const int64_t dim : wanted) target += concat(target.empty() ? "" : ", ", dim);
    fail(ErrorCode::kInvalidArgument, "cannot reshape ", input ? concat(*input) : "a tensor", " to [", target, "]",
         why);
  };
  Shape result = wanted;
  Shape source = input.value_or(Shape{kUnknownDim});
  int64_t target_count = 1;
  int free_axis = -1;
  bool copies_empty_axis = false;
  for (int axis = 0; axis < wanted.rank(); ++axis) {
    if (wanted[axis] == 0 && zero_copies_axis) {
      if (input && axis >= input->rank()) refuse(": a 0 copies an axis that is not there");
      result[axis] = input ? std::exchange(source[axis], 1) : kUnknownDim;
      copies_empty_axis |= result[axis] == 0;
    } else if (wanted[axis] >= 0) {
      target_count = checked_mul(target_count, wanted[axis]);
    } else {
      if (wanted[axis] != -1 || free_axis >= 0) refuse(": only one size may be negative, and it must be -1");
      free_axis = axis;
    }
  }
  const int64_t source_count = source.count();
  if (source_count == kUnknownDim) return result;
  if (free_axis >= 0) {
    if (target_count == 0 || (source_count % target_count != 0 && !copies_empty_axis)) refuse("");
    result[free_axis] = source_count / target_count;
  } else if (source_count != target_count && !copies_empty_axis) {
    refuse("");
  }
  return result;
}

std::optional<Shape> squeezed(const Shape& input, const Tensor* axes, bool keep_larger) {
  const uint32_t listed = axes == nullptr ? UINT32_MAX : axis_mask(to_dims(*axes), input.rank());
  const bool may_stay = axes == nullptr || keep_larger;
  Shape result;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int64_t size = input[axis];
    if (has_axis(listed, axis)) {
      if (size == kUnknownDim && may_stay) return std::nullopt;
      if (size == 1 || size == kUnknownDim) continue;
      if (!may_stay) fail(ErrorCode::kInvalidArgument, "axis ", axis, " of ", input, " is not 1");
    }
    result.push_back(size);
  }
  return result;
}

int64_t clamp_bound(int64_t bound, int64_t size, int64_t step) {
  const int64_t index = bound < 0 ? bound + size : bound;
  return step > 0 ? std::clamp<int64_t>(index, 0, size) : std::clamp<int64_t>(index, -1, size - 1);
}

}  // namespace

void ShapeOf::infer(Inference& inference) const {
  const std::optional<Shape>& shape = inference.input(0).shape;
  inference.set_output(0, {DType::kInt64, Shape{shape ? shape->rank() : kUnknownDim}});
}

void Reshape::infer(Inference& inference) const {
  const TensorType& x = inference.input(0);
  const int64_t rank = index_count(inference, 1, "shape");
  const Tensor* wanted = inference.value(1);
  inference.set_output(
      0, {x.dtype, wanted == nullptr ? unknown_shape(rank) : reshaped(x.shape, to_dims(*wanted), zero_copies_axis)});
}

void Squeeze::infer(Inference& inference) const {
  const TensorType& x = inference.input(0);
  const int64_t listed = inference.has_input(1) ? index_count(inference, 1, "axes") : kUnknownDim;
  std::optional<Shape> shape;
  if (x.shape && (!inference.has_input(1) || inference.value(1) != nullptr)) {
    shape = squeezed(*x.shape, inference.value(1), keep_larger);
  } else if (x.shape && listed != kUnknownDim && !keep_larger) {
    shape = unknown_shape(x.shape->rank() - listed);
  }
  inference.set_output(0, {x.dtype, shape});
}

void Unsqueeze::infer(Inference& inference) const {
  const TensorType& x = inference.input(0);
  const int64_t listed = index_count(inference, 1, "axes");
  std::optional<Shape> shape;
  if (x.shape && listed != kUnknownDim) shape = unknown_shape(checked_add(x.shape->rank(), listed));
  if (const Tensor* axes = inference.value(1); shape && axes != nullptr) {
    const uint32_t added = axis_mask(to_dims(*axes), shape->rank());
    for (int axis = 0, source = 0; axis < shape->rank(); ++axis) {
      (*shape)[axis] = has_axis(added, axis) ? 1 : (*x.shape)[source++];
    }
  }
  inference.set_output(0, {x.dtype, shape});
}

void Transpose::infer(Inference& inference) const {
  TensorType result = inference.input(0);
  if (permutation.empty()) {
    if (result.shape) std::reverse(result.shape->begin(), result.shape->end());
  } else {
    const Shape input = ranked_input(inference, 0, permutation.rank(), "input");
    inference.require(permutation.is_known(), "a permutation must not have negative axes");
    axis_mask(permutation, input.rank());
    result.shape = input;
    for (int axis = 0; axis < input.rank(); ++axis) (*result.shape)[axis] = input[static_cast<int>(permutation[axis])];
  }
  inference.set_output(0, result);
}

void Concat::infer(Inference& inference) const {
  TensorType result{inference.input(0).dtype};
  int64_t total = 0;
  for (size_t i = 0; i < inference.input_count(); ++i) {
    const std::optional<Shape>& part = typed_input(inference, i, result.dtype).shape;
    if (!part) {
      total = kUnknownDim;
      continue;
    }
    if (!result.shape) result.shape = part;
    Shape& shape = *result.shape;
    const int along = normalize_axis(axis, shape.rank());
    bool fits = part->rank() == shape.rank();
    for (int other = 0; fits && other < shape.rank(); ++other) {
      if (other == along || (*part)[other] == kUnknownDim) continue;
      if (shape[other] == kUnknownDim) shape[other] = (*part)[other];
      fits = shape[other] == (*part)[other];
    }
    inference.require(fits, "shapes ", shape, " and ", *part, " cannot be joined along axis ", axis);
    total = total == kUnknownDim || (*part)[along] == kUnknownDim ? kUnknownDim : checked_add(total, (*part)[along]);
  }
  if (result.shape) (*result.shape)[normalize_axis(axis, result.shape->rank())] = total;
  inference.set_output(0, result);
}

void Split::infer(Inference& inference) const {
  TensorType part = inference.input(0);
  const auto parts = static_cast<int64_t>(inference.output_count());
  if (inference.has_input(1)) unify(index_count(inference, 1, "sizes"), parts, "numbers of sizes and outputs");
  const Tensor* sizes = inference.value(1);
  const int along = part.shape ? normalize_axis(axis, part.shape->rank()) : 0;
  const int64_t whole = part.shape ? (*part.shape)[along] : kUnknownDim;
  int64_t taken = 0;
  for (size_t i = 0; i < inference.output_count(); ++i) {
    int64_t size = kUnknownDim;
    if (sizes != nullptr) {
      size = int_at(*sizes, i);
      inference.require(size >= 0, "a part cannot have size ", size);
    } else if (!inference.has_input(1) && whole != kUnknownDim) {
      size = std::min(checked_add(whole, parts - 1) / parts, whole - taken);
    }
    taken = checked_add(taken, size);
    if (part.shape) (*part.shape)[along] = size;
    inference.set_output(i, part);
  }
  if (sizes != nullptr) unify(whole, taken, "size of the axis and the sum of the parts");
}

Slice::Ranges Slice::ranges(const Shape& input, const Tensor& starts, const Tensor& ends, const Tensor* axes,
                            const Tensor* steps) {
  Ranges result{Dims::filled(input.rank(), 0), Dims::filled(input.rank(), 1), input};
  if (axes != nullptr) axis_mask(to_dims(*axes), input.rank());
  for (size_t i = 0; i < starts.size(); ++i) {
    const int axis = normalize_axis(axes == nullptr ? static_cast<int64_t>(i) : int_at(*axes, i), input.rank());
    const int64_t step = steps == nullptr ? 1 : std::max(int_at(*steps, i), -INT64_MAX);
    if (step == 0) fail(ErrorCode::kInvalidArgument, "a step must not be 0");
    if (input[axis] == kUnknownDim) continue;
    const int64_t start = clamp_bound(int_at(starts, i), input[axis], step);
    const int64_t end = clamp_bound(int_at(ends, i), input[axis], step);
    const int64_t distance = step > 0 ? end - start : start - end;
    const int64_t count = distance <= 0 ? 0 : (distance - 1) / std::abs(step) + 1;
    result.starts[axis] = count == 0 ? 0 : start;
    result.steps[axis] = count <= 1 ? 1 : step;  // A step that is never taken could overflow a stride.
    result.shape[axis] = count;
  }
  return result;
}

void Slice::infer(Inference& inference) const {
  TensorType result = inference.input(0);
  inference.input(2);
  int64_t listed = index_count(inference, 1, "starts");
  bool known = true;
  for (size_t i = 1; i <= 4; ++i) {
    if (!inference.has_input(i)) continue;
    listed = unify(listed, index_count(inference, i, "bounds"), "numbers of starts, ends, axes and steps");
    known &= inference.value(i) != nullptr;
  }
  if (result.shape && known) {
    result.shape =
        ranges(*result.shape, *inference.value(1), *inference.value(2), inference.value(3), inference.value(4)).shape;
  } else if (result.shape) {
    const int rank = result.shape->rank();
    uint32_t sliced = UINT32_MAX;
    if (inference.value(3) != nullptr) sliced = axis_mask(to_dims(*inference.value(3)), rank);
    if (!inference.has_input(3) && listed >= 0 && listed < rank) sliced = (1U << listed) - 1;
    for (int axis = 0; axis < rank; ++axis) {
      if (has_axis(sliced, axis)) (*result.shape)[axis] = kUnknownDim;
    }
  }
  inference.set_output(0, result);
}

void Gather::infer(Inference& inference) const {
  const TensorType& x = inference.input(0);
  const TensorType& indices = index_input(inference, 1, "indices");
  std::optional<Shape> shape;
  if (x.shape && indices.shape) {
    const int along = normalize_axis(axis, x.shape->rank());
    shape = x.shape->slice(0, along);
    for (const int64_t size : *indices.shape) shape->push_back(size);
    for (int after = along + 1; after < x.shape->rank(); ++after) shape->push_back((*x.shape)[after]);
  }
  inference.set_output(0, {x.dtype, shape});
}

void Expand::infer(Inference& inference) const {
  const TensorType& x = inference.input(0);
  inference.set_output(0, {x.dtype, broadcast(x.shape, shape_input(inference, 1))});
}

int64_t PaddedAxis::source(int64_t position) const {
  const int64_t index = position - before;
  if (index >= 0 && index < kept) return first + index;
  if (mode == PadMode::kConstant) return -1;
  if (mode == PadMode::kEdge || kept == 1) return first + (index < 0 ? 0 : kept - 1);
  const int64_t period = mode == PadMode::kWrap ? kept : 2 * (kept - 1);
  const int64_t phase = (index % period + period) % period;
  return first + (phase < kept ? phase : period - phase);
}

PaddedAxis Pad::along(const Shape& shape, const Tensor& pads, int axis) const {
  const int64_t begin = int_at(pads, static_cast<size_t>(axis));
  const int64_t end = int_at(pads, static_cast<size_t>(shape.rank()) + static_cast<size_t>(axis));
  const int64_t first = std::max<int64_t>(-begin, 0);
  return {mode, std::max<int64_t>(begin, 0), first, shape[axis] - first + std::min<int64_t>(end, 0)};
}

void Pad::infer(Inference& inference) const {
  TensorType result = inference.input(0);
  const int64_t listed = index_count(inference, 1, "pads");
  if (inference.has_input(2)) {
    typed_input(inference, 2, result.dtype);
    require_scalar(inference, 2, "fill value");
  }
  if (!result.shape && listed != kUnknownDim) result.shape = unknown_shape(listed / 2);
  const Tensor* pads = inference.value(1);
  const int rank = result.shape ? result.shape->rank() : 0;
  if (result.shape) unify(listed, int64_t{2} * rank, "number of pads and twice the number of axes");
  for (int axis = 0; axis < rank; ++axis) {
    int64_t& size = (*result.shape)[axis];
    if (pads == nullptr) size = kUnknownDim;
    if (size == kUnknownDim) continue;
    const int64_t begin = int_at(*pads, static_cast<size_t>(axis));
    const int64_t end = int_at(*pads, static_cast<size_t>(rank) + static_cast<size_t>(axis));
    const int64_t kept = checked_add(size + std::min<int64_t>(begin, 0), std::min<int64_t>(end, 0));
    const int64_t padded = checked_add(checked_add(size, begin), end);
    inference.require(padded >= 0 && begin != INT64_MIN && (mode == PadMode::kConstant || kept > 0 || padded == 0),
                      "axis ", axis, " of size ", size, " cannot be padded by ", begin, " and ", end);
    size = padded;
  }
  inference.set_output(0, result);
}

}  // namespace oarlock::op
