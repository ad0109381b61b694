#include "core/graph/ops/numeric.h"

#include <cmath>

#include "core/graph/ops/rules.h"

namespace oarlock::op {
namespace {

int64_t range_length(const Tensor& start, const Tensor& limit, const Tensor& step) {
  constexpr int64_t kLongest = int64_t{1} << 53;
  if (is_float(start.dtype())) {
    const auto real = [](const Tensor& x) {
      return x.dtype() == DType::kFloat32 ? *x.data<float>() : *x.data<double>();
    };
    const double length = std::ceil((real(limit) - real(start)) / real(step));
    if (real(step) != 0 && length < kLongest) return length > 0 ? static_cast<int64_t>(length) : 0;
  } else if (const int64_t stride = int_at(step, 0); stride != 0) {
    const int64_t low = int_at(stride > 0 ? start : limit, 0);
    const int64_t high = int_at(stride > 0 ? limit : start, 0);
    if (high <= low) return 0;
    const uint64_t magnitude = stride > 0 ? static_cast<uint64_t>(stride) : 0 - static_cast<uint64_t>(stride);
    const uint64_t steps = (static_cast<uint64_t>(high) - static_cast<uint64_t>(low) - 1) / magnitude;
    if (steps < kLongest) return static_cast<int64_t>(steps) + 1;
  }
  fail(ErrorCode::kInvalidArgument, "the range has a step of 0, or is too long");
}

}  // namespace

void Range::infer(Inference& inference) const {
  const DType dtype = inference.input(0).dtype;
  inference.require(size_of(dtype) >= 4 && dtype <= DType::kInt64, "a range cannot be of ", dtype);
  bool known = true;
  for (size_t i = 0; i < 3; ++i) {
    typed_input(inference, i, dtype);
    require_scalar(inference, i, "start, limit and step each");
    known &= inference.value(i) != nullptr;
  }
  const int64_t length =
      known ? range_length(*inference.value(0), *inference.value(1), *inference.value(2)) : kUnknownDim;
  inference.set_output(0, {dtype, Shape{length}});
}

void Random::infer(Inference& inference) const {
  inference.require(seed != nullptr, "it has no seed");
  inference.set_output(0, {DType::kFloat32, shape_input(inference, 0)});
}

void Cumulative::infer(Inference& inference) const {
  const TensorType& x = kind == Accumulation::kLogSumExp ? float_input(inference, 0) : inference.input(0);
  index_input(inference, 1, "axis");
  require_scalar(inference, 1, "axis");
  if (x.shape && inference.value(1) != nullptr) normalize_axis(int_at(*inference.value(1), 0), x.shape->rank());
  inference.set_output(0, x);
}

void BitCast::infer(Inference& inference) const {
  const TensorType& x = inference.input(0);
  inference.require(size_of(x.dtype) == size_of(to), x.dtype, " and ", to, " differ in size");
  inference.set_output(0, {to, x.shape});
}

void Determinant::infer(Inference& inference) const {
  TensorType result = float_input(inference, 0);
  if (result.shape) {
    const int rows = normalize_axis(-2, result.shape->rank());
    unify((*result.shape)[rows], result.shape->back(), "numbers of rows and columns");
    result.shape = result.shape->slice(0, rows);
  }
  inference.set_output(0, result);
}

void Fourier::infer(Inference& inference) const {
  const TensorType& x = float_input(inference, 0);
  if (x.shape) unify((*x.shape)[normalize_axis(-2, x.shape->rank()) + 1], 2, "given and expected parts of a number");
  inference.set_output(0, x);
}

}  // namespace oarlock::op
