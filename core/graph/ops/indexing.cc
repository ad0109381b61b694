#include "core/graph/ops/indexing.h"

#include "core/graph/ops/rules.h"

namespace oarlock::op {
namespace {

std::optional<Shape> element_shape(const Inference& inference, int64_t axis) {
  const std::optional<Shape>& x = inference.input(0).shape;
  if (!x) return index_input(inference, 1, "indices").shape;
  index_input(inference, 1, "indices");
  const Shape indices = ranked_input(inference, 1, x->rank(), "indices");
  const int along = normalize_axis(axis, x->rank());
  for (int other = 0; other < x->rank(); ++other) {
    inference.require(other == along || (*x)[other] == kUnknownDim || indices[other] <= (*x)[other],
                      "indices of shape ", indices, " do not fit an input of shape ", *x);
  }
  return indices;
}

std::optional<Shape> block_shape(const Inference& inference, int64_t batch_axes) {
  const std::optional<Shape>& x = inference.input(0).shape;
  std::optional<Shape> shape = index_input(inference, 1, "indices").shape;
  if (!x || !shape) return std::nullopt;
  const bool fits =
      batch_axes >= 0 && batch_axes < shape->rank() && std::max<int64_t>(shape->back(), 0) <= x->rank() - batch_axes;
  inference.require(fits, "indices of shape ", *shape, " do not fit an input of shape ", *x);
  const int64_t depth = shape->back();
  if (depth == kUnknownDim) return std::nullopt;
  shape->erase(shape->rank() - 1);
  for (int axis = 0; axis < batch_axes; ++axis) (*shape)[axis] = unify((*shape)[axis], (*x)[axis], "batch sizes");
  for (int axis = static_cast<int>(batch_axes + depth); axis < x->rank(); ++axis) shape->push_back((*x)[axis]);
  return shape;
}

void infer_scatter(Inference& inference, const std::optional<Shape>& expected) {
  typed_input(inference, 2, inference.input(0).dtype);
  if (expected) {
    const Shape updates = ranked_input(inference, 2, expected->rank(), "updates");
    for (int axis = 0; axis < updates.rank(); ++axis) {
      unify(updates[axis], (*expected)[axis], "sizes of the updates and of what they replace");
    }
  }
  inference.set_output(0, inference.input(0));
}

}  // namespace

void GatherElements::infer(Inference& inference) const {
  inference.set_output(0, {inference.input(0).dtype, element_shape(inference, axis)});
}

void GatherNd::infer(Inference& inference) const {
  inference.set_output(0, {inference.input(0).dtype, block_shape(inference, batch_axes)});
}

void ScatterElements::infer(Inference& inference) const { infer_scatter(inference, element_shape(inference, axis)); }
void ScatterNd::infer(Inference& inference) const { infer_scatter(inference, block_shape(inference, 0)); }

}  // namespace oarlock::op
