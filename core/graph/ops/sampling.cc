#include "core/graph/ops/sampling.h"

#include "core/graph/ops/rules.h"

namespace oarlock::op {

void GridSample::infer(Inference& inference) const {
  const TensorType& x = inference.input(0);
  std::optional<Shape> shape = float_input(inference, 1).shape;
  if (shape) inference.require(shape->rank() >= 2, "the points need at least two axes");
  if (shape && x.shape) {
    inference.require(x.shape->rank() >= 3 && x.shape->count(1, x.shape->rank() - 1) != 0, "an input of shape ",
                      *x.shape, " has no pixels");
    unify(shape->back(), x.shape->rank() - 2, "numbers of coordinates and spatial axes");
    (*shape)[0] = unify((*shape)[0], (*x.shape)[0], "batch sizes");
  }
  if (shape) shape->back() = x.shape ? x.shape->back() : kUnknownDim;
  inference.set_output(0, {x.dtype, shape});
}

void RegionPool::infer(Inference& inference) const {
  const Shape x = ranked_input(inference, 0, 4, "input");
  const Shape regions = ranked_input(inference, 1, 2, "regions");
  unify(regions[1], 4, "given and expected lengths of a region");
  const int64_t count = unify(regions[0], index_count(inference, 2, "image indices"), "numbers of regions and indices");
  constexpr int64_t kMaxSamples = 1024;  // Models use 4 or fewer.
  inference.require(samples >= 0 && samples <= kMaxSamples, "the sampling ratio must be from 0 to ", kMaxSamples,
                    ", not ", samples);
  inference.require(height > 0 && width > 0 && x[1] != 0 && x[2] != 0, "an input of shape ", x, " cannot be pooled to ",
                    height, " x ", width);
  inference.set_output(0, {float_input(inference, 0).dtype, Shape{count, height, width, x[3]}});
}

}  // namespace oarlock::op
