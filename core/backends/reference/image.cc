#include "core/graph/ops/image.h"

#include <array>
#include <limits>

#include "core/backends/reference/convert.h"
#include "core/backends/reference/kernel.h"
#include "core/backends/reference/pace.h"
#include "core/backends/reference/scalar.h"
#include "core/backends/reference/strided.h"
#include "core/backends/reference/taps.h"
#include "core/base/checked.h"
#include "core/base/function_ref.h"
#include "core/graph/ops/resampling.h"

namespace oarlock::reference {
namespace {

using op::PoolKind;

// `taps_at` gives the taps of one output position, as find_taps does.
void pool_windows(PoolKind kind, const Call& call, FunctionRef<std::span<const int64_t>(const Dims&)> taps_at) {
  const Tensor& x = call.inputs[0];
  const Tensor& y = call.outputs[0];
  const Dims output = spatial_axes(y.shape());
  const int64_t channels = x.shape().back();
  const int64_t in_pixels = spatial_axes(x.shape()).count();
  const int64_t out_pixels = output.count();
  std::vector<double> values(static_cast<size_t>(channels));
  std::vector<double> totals(values.size());
  Dims position = Dims::filled(output.rank(), 0);
  for (int64_t pixel = 0; pixel < out_pixels; ++pixel, advance(position, output)) {
    const std::span<const int64_t> taps = taps_at(position);
    for (int64_t image = 0; image < x.shape()[0]; ++image) {
      std::ranges::fill(totals, kind == PoolKind::kMax ? -std::numeric_limits<double>::infinity() : 0);
      double terms = 0;
      for (const int64_t tap : taps) {
        if (tap >= 0 || (tap == kInPadding && kind == PoolKind::kAveragePadded)) ++terms;
        if (tap < 0) continue;
        load(x, (image * in_pixels + tap) * channels, 1, channels, values.data());
        for (size_t c = 0; c < values.size(); ++c) {
          totals[c] = kind == PoolKind::kMax ? maximum(totals[c], values[c]) : totals[c] + values[c];
        }
      }
      if (kind != PoolKind::kMax && terms > 0) {
        for (double& total : totals) total /= terms;
      }
      store(totals.data(), channels, y, (image * out_pixels + pixel) * channels);
    }
  }
}

void pool(const op::Pool& op, const Call& call) {
  const Dims input = spatial_axes(call.inputs[0].shape());
  const op::Placement placement = op::place(op.window, input);
  const Tensor taps(DType::kInt64, op.window.kernel);
  pool_windows(op.kind, call, [&](const Dims& position) {
    find_taps(op.window, placement, input, position, false, taps.values<int64_t>());
    return taps.values<int64_t>();
  });
}

void adaptive_pool(const op::AdaptivePool& op, const Call& call) {
  const Dims input = spatial_axes(call.inputs[0].shape());
  std::vector<int64_t> taps;
  pool_windows(op.kind, call, [&](const Dims& position) {
    Dims start = position;
    Dims size = position;
    for (int axis = 0; axis < input.rank(); ++axis) {
      start[axis] = position[axis] * input[axis] / op.output[axis];
      size[axis] = ceil_div((position[axis] + 1) * input[axis], op.output[axis]) - start[axis];
    }
    taps.clear();
    Dims offset = Dims::filled(input.rank(), 0);
    do {
      int64_t tap = 0;
      for (int axis = 0; axis < input.rank(); ++axis) tap = tap * input[axis] + start[axis] + offset[axis];
      taps.push_back(tap);
    } while (advance(offset, size));
    return std::span<const int64_t>(taps);
  });
}

// Outputs that lie outside are left for the caller to fill.
void interpolate(const Tensor& x, const op::AxisSampling& table, const Tensor& y) {
  const AxisSplit split(x.shape(), table.axis);
  double* out = y.data<double>();
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    for (size_t first = 0; first < table.indices.size(); first += table.taps, out += split.inner) {
      pace(split.inner * static_cast<int64_t>(table.taps));
      std::fill_n(out, split.inner, 0.0);
      for (size_t tap = first; tap < first + table.taps; ++tap) {
        if (table.weights[tap] == 0) continue;
        const double* source = x.data<double>() + (outer * split.size + table.indices[tap]) * split.inner;
        for (int64_t i = 0; i < split.inner; ++i) out[i] += table.weights[tap] * source[i];
      }
    }
  }
}

void fill_outside(const op::AxisSampling& table, float value, const Tensor& y) {
  const Tensor fill = convert(Tensor::scalar(value), y.dtype());
  const Dims strides = y.shape().strides();
  Shape slab = y.shape();
  slab[table.axis] = 1;
  for (size_t i = 0; i < table.outside.size(); ++i) {
    if (!table.outside[i]) continue;
    copy_view(slab, {fill, Dims::filled(y.rank(), 0)}, {y, strides, static_cast<int64_t>(i) * strides[table.axis]});
  }
}

void resize(const op::Resize& op, const Call& call) {
  const Tensor& y = call.outputs[0];
  const bool nearest = op.interpolation == op::Interpolation::kNearest;
  Tensor x = nearest ? call.inputs[0] : to_double(call.inputs[0]);
  const auto tables = op::sample_axes(op, x.shape(), y.shape(), call.optional(op::Resize::kSizesInput),
                                      call.optional(op::Resize::kScalesInput), call.optional(op::Resize::kRegionInput));
  for (const op::AxisSampling& table : tables) {
    Shape shape = x.shape();
    shape[table.axis] = y.shape()[table.axis];
    const Tensor resized(x.dtype(), shape);
    if (nearest) {
      take(x, table.axis, table.indices, nullptr, resized);
    } else {
      interpolate(x, table, resized);
    }
    x = resized;
  }
  if (!nearest && (y.dtype() == DType::kUInt8 || y.dtype() == DType::kInt8)) {
    const double low = y.dtype() == DType::kUInt8 ? 0 : -128;  // A cubic filter overshoots.
    for (double& value : x.values<double>()) value = std::clamp(value, low, low + 255);
  }
  convert_into(x, y);
  for (const op::AxisSampling& table : tables) fill_outside(table, op.extrapolation, y);
}

constexpr std::array kKernels = {
    kKernel<op::Pool, pool>,
    kKernel<op::AdaptivePool, adaptive_pool>,
    kKernel<op::Resize, resize>,
};

}  // namespace

std::span<const Kernel> image_kernels() { return kKernels; }

}  // namespace oarlock::reference
