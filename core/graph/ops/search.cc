#include "core/graph/ops/search.h"

#include "core/graph/ops/image.h"
#include "core/graph/ops/rules.h"

namespace oarlock::op {

void ArgExtreme::infer(Inference& inference) const {
  std::optional<Shape> shape = inference.input(0).shape;
  if (shape) {
    int64_t& size = (*shape)[normalize_axis(axis, shape->rank())];
    inference.require(size != 0, "an empty axis has no largest or smallest element");
    size = 1;
  }
  inference.set_output(0, {DType::kInt64, shape});
}

void TopK::infer(Inference& inference) const {
  TensorType result = inference.input(0);
  index_input(inference, 1, "count");
  require_scalar(inference, 1, "count");
  if (result.shape) {
    int64_t& size = (*result.shape)[normalize_axis(axis, result.shape->rank())];
    const Tensor* given = inference.value(1);
    const int64_t k = given != nullptr ? int_at(*given, 0) : kUnknownDim;
    inference.require(given == nullptr || (k >= 0 && (size == kUnknownDim || k <= size)), "cannot take ", k,
                      " elements from an axis of size ", size);
    size = k;
  }
  inference.set_output(0, result);
  inference.set_output(1, {DType::kInt64, result.shape});
}

void PoolArgMax::infer(Inference& inference) const {
  Pool{PoolKind::kMax, window}.infer(inference);
  inference.set_output(0, {DType::kInt64, inference.output(0).shape});
}

void NonZero::infer(Inference& inference) const {
  const std::optional<Shape>& shape = inference.input(0).shape;
  inference.set_output(0, {DType::kInt64, Shape{shape ? shape->rank() : kUnknownDim, kUnknownDim}});
}

void UniqueRows::infer(Inference& inference) const {
  const int64_t rows = ranked_input(inference, 0, 2, "input")[0];
  for (size_t i = 0; i < 3; ++i) inference.set_output(i, {DType::kInt64, Shape{i == 1 ? rows : kUnknownDim}});
}

void NonMaxSuppression::infer(Inference& inference) const {
  const Shape boxes = ranked_input(inference, 0, 3, "boxes");
  const Shape scores = ranked_input(inference, 1, 3, "scores");
  unify(boxes[0], scores[0], "batch sizes");
  unify(boxes[1], scores[2], "numbers of boxes and scores");
  unify(boxes[2], 4, "given and expected lengths of a box");
  index_input(inference, 2, "limit");
  require_scalar(inference, 2, "limit");
  require_scalar(inference, 3, "overlap threshold");
  if (inference.has_input(4)) require_scalar(inference, 4, "score threshold");
  inference.set_output(0, {DType::kInt64, Shape{kUnknownDim, 3}});
}

}  // namespace oarlock::op
