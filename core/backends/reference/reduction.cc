#include "core/graph/ops/reduction.h"

#include <array>
#include <limits>

#include "core/backends/reference/convert.h"
#include "core/backends/reference/kernel.h"
#include "core/backends/reference/scalar.h"
#include "core/backends/reference/strided.h"
#include "core/graph/ops/rules.h"

namespace oarlock::reference {
namespace {

using op::ReduceKind;

// The result of reducing no elements of `dtype`.
template <class Wide>
Wide identity(ReduceKind kind, DType dtype) {
  if (kind != ReduceKind::kMax && kind != ReduceKind::kMin) return kind == ReduceKind::kProduct ? 1 : 0;
  if constexpr (std::is_floating_point_v<Wide>) {
    return std::numeric_limits<Wide>::infinity() * (kind == ReduceKind::kMax ? -1 : 1);
  } else {
    const bool is_signed = dtype <= DType::kInt64;
    const uint64_t largest = dtype == DType::kBool ? 1 : UINT64_MAX >> (64 - 8 * size_of(dtype) + (is_signed ? 1 : 0));
    return static_cast<Wide>(kind == ReduceKind::kMin ? largest : is_signed ? ~largest : 0);
  }
}

template <class Wide>
void accumulate(ReduceKind kind, const Wide* values, int64_t count, Wide* totals, int64_t step) {
  const auto each = [&](auto function) {
    for (int64_t i = 0; i < count; ++i) totals[i * step] = function(totals[i * step], values[i]);
  };
  if (kind == ReduceKind::kMax) return each([](Wide a, Wide b) { return maximum(a, b); });
  if (kind == ReduceKind::kMin) return each([](Wide a, Wide b) { return minimum(a, b); });
  if (kind == ReduceKind::kProduct) return each([](Wide a, Wide b) { return multiply(a, b); });
  each([](Wide a, Wide b) { return add(a, b); });
}

void reduce(const op::Reduce& op, const Call& call) {
  const Tensor& x = call.inputs[0];
  const Tensor& y = call.outputs[0];
  const uint32_t reduced = call.optional(1) ? op::axis_mask(op::to_dims(call.inputs[1]), x.rank()) : UINT32_MAX;
  Shape kept = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (op::has_axis(reduced, axis)) kept[axis] = 1;
  }
  Rows rows(x.shape(), {x.shape().strides(), broadcast_strides(kept, x.shape())});
  with_widest_type(x.dtype(), [&]<class Wide>(Wide) {
    std::vector<Wide> totals(y.size(), identity<Wide>(op.kind, x.dtype()));
    std::array<Wide, kChunk> values;
    for (; !rows.done(); rows.next()) {
      for (int64_t first = 0; first < rows.length(); first += kChunk) {
        const int64_t count = std::min(kChunk, rows.length() - first);
        load(x, rows.offset(0) + first, 1, count, values.data());
        accumulate(op.kind, values.data(), count, totals.data() + rows.offset(1) + first * rows.step(1), rows.step(1));
      }
    }
    if (op.kind == ReduceKind::kMean && (x.size() > 0 || is_float(x.dtype()))) {
      const size_t terms = x.size() / y.size();
      for (Wide& total : totals) total /= static_cast<Wide>(terms);
    }
    store(totals.data(), count_of(y), y, 0);
  });
}

// Calls `function` on each line along `axis`, in double, and stores what it leaves there.
template <class Function>
void transform_lines(const Call& call, int64_t axis, const Function& function) {
  const AxisSplit split(call.inputs[0].shape(), axis);
  std::vector<double> line(static_cast<size_t>(split.size));
  std::vector<double> block(static_cast<size_t>(split.size * split.inner));
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    const int64_t first = outer * split.size * split.inner;
    for (int64_t inner = 0; inner < split.inner; ++inner) {
      load(call.inputs[0], first + inner, split.inner, split.size, line.data());
      function(line);
      for (int64_t i = 0; i < split.size; ++i) block.data()[i * split.inner + inner] = line.data()[i];
    }
    store(block.data(), split.size * split.inner, call.outputs[0], first);
  }
}

void softmax(const op::Softmax& op, const Call& call) {
  transform_lines(call, op.axis, [&](std::vector<double>& line) {
    const double* peak = &*std::ranges::max_element(line);
    const double largest = *peak;
    // The sum leaves out the peak's own 1, which would round a small one away.
    double others = std::isfinite(largest) ? 0 : std::nan("");
    for (double& value : line) {
      const double power = std::exp(value - largest);
      value = op.log ? value - largest : power;
      if (&value != peak) others += power;
    }
    const double log_total = std::log1p(others);
    for (double& value : line) value = op.log ? value - log_total : value / (1 + others);
  });
}

void layer_norm(const op::LayerNorm& op, const Call& call) {
  const Tensor scale = call.optional(1) ? to_double(call.inputs[1]) : Tensor();
  const Tensor bias = call.optional(2) ? to_double(call.inputs[2]) : Tensor();
  transform_lines(call, -1, [&](std::vector<double>& line) {
    const auto length = static_cast<double>(line.size());
    double sum = 0;
    for (const double value : line) sum += value;
    double squares = 0;
    for (double& value : line) {
      value -= sum / length;
      squares += value * value;
    }
    const double factor = 1 / std::sqrt(squares / length + op.epsilon);
    for (size_t i = 0; i < line.size(); ++i) {
      line[i] *= scale.defined() ? factor * scale.data<double>()[i] : factor;
      if (bias.defined()) line[i] += bias.data<double>()[i];
    }
  });
}

constexpr std::array kKernels = {
    kKernel<op::Reduce, reduce>,
    kKernel<op::Softmax, softmax>,
    kKernel<op::LayerNorm, layer_norm>,
};

}  // namespace

std::span<const Kernel> reduction_kernels() { return kKernels; }

}  // namespace oarlock::reference
