#include "core/graph/ops/reduction.h"

#include "core/graph/ops/rules.h"

namespace oarlock::op {

void Reduce::infer(Inference& inference) const {
  const TensorType& x = inference.input(0);
  const bool all = !inference.has_input(1);
  const int64_t listed = all ? 0 : index_count(inference, 1, "axes");
  const Tensor* axes = inference.value(1);
  std::optional<Shape> shape;
  if (all && !keep_dims) {
    shape = Shape();
  } else if (x.shape && (all || axes != nullptr || listed == 0)) {
    const uint32_t reduced = all ? UINT32_MAX : listed == 0 ? 0 : axis_mask(to_dims(*axes), x.shape->rank());
    shape = Shape();
    for (int axis = 0; axis < x.shape->rank(); ++axis) {
      if (keep_dims || !has_axis(reduced, axis)) shape->push_back(has_axis(reduced, axis) ? 1 : (*x.shape)[axis]);
    }
  } else if (x.shape && (keep_dims || listed != kUnknownDim)) {
    shape = unknown_shape(x.shape->rank() - (keep_dims ? 0 : listed));
  }
  inference.set_output(0, {x.dtype, shape});
}

void Softmax::infer(Inference& inference) const {
  const TensorType& x = float_input(inference, 0);
  if (x.shape) normalize_axis(axis, x.shape->rank());
  inference.set_output(0, x);
}

void LayerNorm::infer(Inference& inference) const {
  const TensorType& x = float_input(inference, 0);
  const int64_t length = x.shape ? (*x.shape)[normalize_axis(-1, x.shape->rank())] : kUnknownDim;
  require_vector(inference, 1, x.dtype, length, "scale");
  require_vector(inference, 2, x.dtype, length, "bias");
  inference.set_output(0, x);
}

}  // namespace oarlock::op
