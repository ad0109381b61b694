#include "core/graph/ops/numeric.h"

#include <array>
#include <complex>
#include <numbers>
#include <random>

#include "core/backends/reference/convert.h"
#include "core/backends/reference/kernel.h"
#include "core/backends/reference/pace.h"
#include "core/backends/reference/scalar.h"
#include "core/backends/reference/strided.h"
#include "core/graph/ops/rules.h"

namespace oarlock::reference {
namespace {

using op::Accumulation;

void range(const op::Range&, const Call& call) {
  const Tensor& y = call.outputs[0];
  with_widest_type(y.dtype(), [&]<class Wide>(Wide) {
    Wide start{};
    Wide step{};
    load(call.inputs[0], 0, 1, 1, &start);
    load(call.inputs[2], 0, 1, 1, &step);
    std::vector<Wide> values(y.size());
    for (size_t i = 0; i < values.size(); ++i) values[i] = add(start, multiply(static_cast<Wide>(i), step));
    store(values.data(), count_of(y), y, 0);
  });
}

// The standard fixes this engine's sequence but not its distributions', so a seed gives the same values everywhere.
void random(const op::Random& op, const Call& call) {
  std::mt19937 engine(op.seed->fetch_add(1));
  const auto uniform = [&] { return static_cast<float>(engine() >> 8) * 0x1p-24F; };
  for (float& value : call.outputs[0].values<float>()) {
    value = uniform();
    if (op.normal) value = std::sqrt(-2 * std::log(1 - value)) * std::cos(2 * std::numbers::pi_v<float> * uniform());
  }
}

template <class Wide>
Wide accumulate(Accumulation kind, Wide total, Wide value) {
  if constexpr (std::is_floating_point_v<Wide>) {
    if (kind == Accumulation::kLogSumExp) {
      const Wide high = maximum(total, value);
      return std::isfinite(high) ? high + std::log1p(std::exp(minimum(total, value) - high)) : high;
    }
  }
  return kind == Accumulation::kProduct ? multiply(total, value) : add(total, value);
}

void cumulative(const op::Cumulative& op, const Call& call) {
  const Tensor& x = call.inputs[0];
  const AxisSplit split(x.shape(), op::int_at(call.inputs[1], 0));
  with_widest_type(x.dtype(), [&]<class Wide>(Wide) {
    Wide identity = op.kind == Accumulation::kProduct ? 1 : 0;
    if constexpr (std::is_floating_point_v<Wide>) identity = op.kind == Accumulation::kLogSumExp ? -HUGE_VAL : identity;
    std::vector<Wide> block(static_cast<size_t>(split.size * split.inner));
    std::vector<Wide> totals(static_cast<size_t>(split.inner));
    for (int64_t first = 0; first < count_of(x); first += std::ssize(block)) {
      load(x, first, 1, std::ssize(block), block.data());
      std::ranges::fill(totals, identity);
      for (int64_t i = 0; i < split.size; ++i) {
        Wide* value = block.data() + (op.reverse ? split.size - 1 - i : i) * split.inner;
        for (Wide& total : totals) {
          const Wide next = accumulate(op.kind, total, *value);
          *value++ = op.exclusive ? total : next;
          total = next;
        }
      }
      store(block.data(), std::ssize(block), call.outputs[0], first);
    }
  });
}

void bit_cast(const op::BitCast& op, const Call& call) {
  if (op.to == DType::kBool) return convert_into(call.inputs[0], call.outputs[0]);
  copy_elements(call.inputs[0], 0, call.outputs[0], 0, count_of(call.outputs[0]));
}

// Gaussian elimination with partial pivoting, in place.
double eliminate(double* matrix, int64_t n) {
  double determinant = 1;
  for (int64_t column = 0; column < n; ++column) {
    double* top = matrix + column * n;
    double* pivot = top;
    for (double* row = top; row < matrix + n * n; row += n) {
      if (std::abs(row[column]) > std::abs(pivot[column])) pivot = row;
    }
    if (pivot[column] == 0) return 0;
    determinant *= pivot == top ? pivot[column] : -pivot[column];
    if (pivot != top) std::swap_ranges(top, top + n, pivot);
    for (double* row = top + n; row < matrix + n * n; row += n) {
      pace(n - column);
      const double factor = row[column] / top[column];
      for (int64_t i = column; i < n; ++i) row[i] -= factor * top[i];
    }
  }
  return determinant;
}

void determinant(const op::Determinant&, const Call& call) {
  const int64_t n = call.inputs[0].shape().back();
  std::vector<double> matrix(static_cast<size_t>(n * n));
  for (int64_t i = 0; i < count_of(call.outputs[0]); ++i) {
    load(call.inputs[0], i * n * n, 1, n * n, matrix.data());
    const double result = eliminate(matrix.data(), n);
    store(&result, 1, call.outputs[0], i);
  }
}

using Complex = std::complex<double>;

// Cooley and Tukey's recursion on the smallest factor of n. `roots` are all the roots of unity of order n * stride.
void transform(const Complex* x, size_t n, size_t stride, std::span<const Complex> roots, Complex* y,
               Complex* scratch) {
  if (n == 1) {
    *y = *x;
    return;
  }
  size_t radix = 2;
  while (n % radix != 0) radix = radix * radix > n ? n : radix + 1;
  const size_t part = n / radix;
  for (size_t r = 0; r < radix; ++r) transform(x + r * stride, part, stride * radix, roots, y + r * part, scratch);
  for (size_t k = 0; k < part; ++k) {
    for (size_t r = 0; r < radix; ++r) scratch[r] = y[r * part + k];
    for (size_t out = k; out < n; out += part) {
      pace(static_cast<int64_t>(radix));
      y[out] = scratch[0];
      for (size_t r = 1, power = out; r < radix; ++r, power = (power + out) % n)
        y[out] += scratch[r] * roots[power * stride];
    }
  }
}

void fourier(const op::Fourier& op, const Call& call) {
  const Tensor& x = call.inputs[0];
  const int64_t length = x.shape()[x.rank() - 2];
  const auto n = static_cast<size_t>(length);
  std::vector<Complex> roots(n), signal(n), spectrum(n), scratch(n);
  const double turn = (op.inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(n);
  for (size_t i = 0; i < n; ++i) roots[i] = std::polar(1.0, turn * static_cast<double>(i));
  for (int64_t first = 0; first < count_of(x); first += 2 * length) {
    load(x, first, 1, 2 * length, reinterpret_cast<double*>(signal.data()));
    transform(signal.data(), n, 1, roots, spectrum.data(), scratch.data());
    for (Complex& value : spectrum) value /= op.inverse ? static_cast<double>(n) : 1;
    store(reinterpret_cast<const double*>(spectrum.data()), 2 * length, call.outputs[0], first);
  }
}

constexpr std::array kKernels = {
    kKernel<op::Range, range>,      kKernel<op::Random, random>,           kKernel<op::Cumulative, cumulative>,
    kKernel<op::BitCast, bit_cast>, kKernel<op::Determinant, determinant>, kKernel<op::Fourier, fourier>,
};

}  // namespace

std::span<const Kernel> numeric_kernels() { return kKernels; }

}  // namespace oarlock::reference
