#include "core/graph/ops/sampling.h"

#include <algorithm>
#include <cmath>

#include "core/graph/ops/rules.h"

namespace oarlock::op {

double bounded(double x) { return x > -0x1p40 ? std::min(x, 0x1p40) : -0x1p40; }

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

double RegionPool::visit_samples(double low, double high, int64_t cell, int64_t cells, int64_t size,
                                 FunctionRef<void(double)> visit) const {
  const auto last = static_cast<double>(size - 1);
  const auto index = static_cast<double>(cell);
  if (pooling == RegionPooling::kMax) {
    const double start = bounded(std::round(low * scale));
    const double step = std::max(bounded(std::round(high * scale)) - start + 1, 1.0) / static_cast<double>(cells);
    const double first = std::max(start + std::floor(index * step), 0.0);
    const double end = std::min(start + std::ceil((index + 1) * step), last + 1);
    for (double x = first; x < end; ++x) visit(x);
    return std::max(end - first, 0.0);
  }
  const double start = bounded(low * scale) - (half_pixel ? 0.5 : 0);
  const double extent = bounded(high * scale) - bounded(low * scale);
  const double step = (half_pixel ? extent : std::max(extent, 1.0)) / static_cast<double>(cells);
  const double count = samples > 0 ? static_cast<double>(samples) : std::ceil(static_cast<float>(step));
  const double spacing = step / count;
  const double origin = start + index * step + spacing / 2;
  // A region far larger than the image costs no more than the image.
  double i = spacing > 0 ? std::max(0.0, std::floor((-1 - origin) / spacing)) : 0;
  for (; i < count && (spacing <= 0 || origin + i * spacing <= last + 1); ++i) {
    if (const double x = origin + i * spacing; x >= -1 && x <= last + 1) visit(std::clamp(x, 0.0, last));
  }
  return count;
}

}  // namespace oarlock::op
