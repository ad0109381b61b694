#include "core/graph/ops/sampling.h"

#include <array>
#include <cmath>

#include "core/backends/reference/convert.h"
#include "core/backends/reference/kernel.h"
#include "core/backends/reference/strided.h"
#include "core/backends/reference/taps.h"
#include "core/graph/ops/resampling.h"
#include "core/graph/ops/rules.h"

namespace oarlock::reference {
namespace {

using op::Border;
using op::bounded;
using op::RegionPooling;

struct Tap {
  int64_t pixel;
  double weight;
};

// -1 stands for a zero.
int64_t pixel_at(Border border, int64_t index, int64_t size) {
  if (index >= 0 && index < size) return index;
  if (border == Border::kZeros) return -1;
  if (border == Border::kEdge || size == 1) return index < 0 ? 0 : size - 1;
  const int64_t period = 2 * (border == Border::kReflect ? size - 1 : size);
  const int64_t phase = (index % period + period) % period;
  return phase < size ? phase : period - phase - (border == Border::kReflect ? 0 : 1);
}

// Splits each tap by one more axis.
void refine(const op::GridSample& op, double x, int64_t size, const std::vector<Tap>& taps, std::vector<Tap>& refined) {
  static const op::Resize kLinear{.interpolation = op::Interpolation::kLinear};
  static const op::Resize kCubic{.interpolation = op::Interpolation::kCubic};
  const bool nearest = op.interpolation == op::Interpolation::kNearest;
  const int64_t reach = op.interpolation == op::Interpolation::kCubic ? 2 : 1;
  const auto first = static_cast<int64_t>(nearest ? std::nearbyint(x) : std::floor(x)) + 1 - reach;
  refined.clear();
  for (int64_t index = first; index < first + (nearest ? 1 : 2 * reach); ++index) {
    const int64_t pixel = pixel_at(op.border, index, size);
    const double weight = nearest ? 1 : op::filter(reach == 2 ? kCubic : kLinear, static_cast<double>(index) - x);
    if (pixel < 0) continue;
    for (const Tap& tap : taps) refined.push_back({tap.pixel * size + pixel, tap.weight * weight});
  }
}

// Reads a channels-last image at fractional positions.
class Sampler {
 public:
  Sampler(const op::GridSample& op, const Tensor& x)
      : op_(op), x_(x), spatial_(spatial_axes(x.shape())), values_(static_cast<size_t>(x.shape().back())) {}

  // Folds each weighted pixel around `point` (innermost axis first) into `totals`, by sum or by maximum.
  void add(int64_t image, const double* point, bool take_max, std::vector<double>& totals) {
    taps_.assign(1, {image, 1});
    for (int axis = 0; axis < spatial_.rank(); ++axis) {
      refine(op_, bounded(point[spatial_.rank() - 1 - axis]), spatial_[axis], taps_, refined_);
      taps_.swap(refined_);
    }
    for (const Tap& tap : taps_) {
      load(x_, tap.pixel * std::ssize(values_), 1, std::ssize(values_), values_.data());
      for (size_t c = 0; c < values_.size(); ++c) {
        totals[c] = take_max ? std::max(totals[c], tap.weight * values_[c]) : totals[c] + tap.weight * values_[c];
      }
    }
  }

 private:
  op::GridSample op_;
  const Tensor& x_;
  Dims spatial_;
  std::vector<double> values_;
  std::vector<Tap> taps_, refined_;
};

void grid_sample(const op::GridSample& op, const Call& call) {
  const Tensor points = to_double(call.inputs[1]);
  const Shape& shape = call.outputs[0].shape();
  const int64_t per_image = shape.count(1, shape.rank() - 1);
  Sampler sampler(op, call.inputs[0]);
  std::vector<double> totals(static_cast<size_t>(shape.back()));
  for (int64_t i = 0; i < shape[0] * per_image; ++i) {
    std::ranges::fill(totals, 0);
    sampler.add(i / per_image, points.data<double>() + i * points.shape().back(), false, totals);
    store(totals.data(), shape.back(), call.outputs[0], i * shape.back());
  }
}

// The positions that one cell of a region reads along one axis. Those outside the image are left out, but counted.
struct Samples {
  std::vector<double> inside;
  double count = 0;
};

Samples cell_samples(const op::RegionPool& op, double low, double high, int64_t cell, int64_t cells, int64_t size) {
  Samples samples;
  samples.count = op.visit_samples(low, high, cell, cells, size, [&](double x) { samples.inside.push_back(x); });
  return samples;
}

void region_pool(const op::RegionPool& op, const Call& call) {
  const Shape& shape = call.inputs[0].shape();
  const Tensor regions = to_double(call.inputs[1]);
  const bool take_max = op.pooling != RegionPooling::kAlignedAverage;
  const auto interpolation =
      op.pooling == RegionPooling::kMax ? op::Interpolation::kNearest : op::Interpolation::kLinear;
  Sampler sampler({interpolation, Border::kEdge}, call.inputs[0]);
  std::vector<double> totals(static_cast<size_t>(shape[3]));
  const int64_t cells = op.height * op.width;
  for (int64_t i = 0; i < regions.shape()[0] * cells; ++i) {
    const double* box = regions.data<double>() + i / cells * 4;
    const int64_t image = wrap_index(op::int_at(call.inputs[2], static_cast<size_t>(i / cells)), shape[0]);
    const Samples rows = cell_samples(op, box[1], box[3], i % cells / op.width, op.height, shape[1]);
    const Samples columns = cell_samples(op, box[0], box[2], i % op.width, op.width, shape[2]);
    const double count = rows.count * columns.count;
    const bool all_inside = count > 0 && static_cast<double>(rows.inside.size() * columns.inside.size()) == count;
    std::ranges::fill(totals, take_max && all_inside ? -HUGE_VAL : 0);
    for (const double y : rows.inside) {
      for (const double x : columns.inside) sampler.add(image, std::array{x, y}.data(), take_max, totals);
    }
    for (double& total : totals) total /= take_max ? 1 : std::max(count, 1.0);
    store(totals.data(), shape[3], call.outputs[0], i * shape[3]);
  }
}

constexpr std::array kKernels = {kKernel<op::GridSample, grid_sample>, kKernel<op::RegionPool, region_pool>};

}  // namespace

std::span<const Kernel> sampling_kernels() { return kKernels; }

}  // namespace oarlock::reference
