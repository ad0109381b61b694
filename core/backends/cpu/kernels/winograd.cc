// The interpolation points are 0, 1, -1, 2, -2 and infinity. Each transform works on columns and then on rows.
#include "core/backends/cpu/kernels/winograd.h"

#include "core/backends/cpu/kernels/elementwise.h"
#include "core/backends/cpu/kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::OARLOCK_ISA {
namespace {

constexpr size_t kPatch = kWinogradPatch;
constexpr size_t kTile = kWinogradTile;

HWY_INLINE void spread_weights(const Vec* in, size_t in_step, Vec* out, size_t out_step) {
  const Vec a = in[0];
  const Vec b = in[in_step];
  const Vec c = in[2 * in_step];
  const Vec outer = hn::MulAdd(c, splat(4), a);
  out[0] = hn::Mul(a, splat(0.25F));
  out[out_step] = hn::Mul(hn::Add(hn::Add(a, c), b), splat(-1.0F / 6));
  out[2 * out_step] = hn::Mul(hn::Sub(hn::Add(a, c), b), splat(-1.0F / 6));
  out[3 * out_step] = hn::Mul(hn::MulAdd(b, splat(2), outer), splat(1.0F / 24));
  out[4 * out_step] = hn::Mul(hn::NegMulAdd(b, splat(2), outer), splat(1.0F / 24));
  out[5 * out_step] = c;
}

void transform_weights(InRows taps, OutRows points, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    const Part part = part_at(i, count);
    Vec kernel[9];
    Vec tall[kPatch * 3];
    Vec result[kWinogradPoints];
    for (size_t tap = 0; tap < 9; ++tap) kernel[tap] = part.load(taps.row(tap) + i);
    for (size_t x = 0; x < 3; ++x) spread_weights(kernel + x, 3, tall + x, 3);
    for (size_t y = 0; y < kPatch; ++y) spread_weights(tall + y * 3, 1, result + y * kPatch, 1);
    for (size_t point = 0; point < kWinogradPoints; ++point) part.store(result[point], points.row(point) + i);
  }
}

HWY_INLINE void spread_input(const Vec* in, Vec* out, size_t step) {
  const Vec even_by_4 = hn::NegMulAdd(in[2], splat(4), in[4]);
  const Vec odd_by_4 = hn::NegMulAdd(in[1], splat(4), in[3]);
  const Vec even = hn::Sub(in[4], in[2]);
  const Vec odd = hn::Sub(in[3], in[1]);
  out[0] = hn::MulAdd(hn::Sub(in[0], in[2]), splat(4), even);
  out[step] = hn::Add(even_by_4, odd_by_4);
  out[2 * step] = hn::Sub(even_by_4, odd_by_4);
  out[3 * step] = hn::MulAdd(odd, splat(2), even);
  out[4 * step] = hn::NegMulAdd(odd, splat(2), even);
  out[5 * step] = hn::NegMulAdd(odd, splat(4), hn::Sub(in[5], in[3]));
}

// Rows of `points` are padded to whole vectors.
void transform_input(const std::array<const float*, kWinogradPoints>& pixels, OutRows points, size_t channels) {
  for (size_t channel = 0; channel < channels; channel += kLanes) {
    const Part part = part_at(channel, channels);
    Vec halfway[kWinogradPoints];
    OARLOCK_UNROLL
    for (size_t x = 0; x < kPatch; ++x) {
      Vec column[kPatch];
      OARLOCK_UNROLL
      for (size_t y = 0; y < kPatch; ++y) column[y] = part.load(pixels[y * kPatch + x] + channel);
      spread_input(column, halfway + x, kPatch);
    }
    float* to = points.data + channel;
    OARLOCK_UNROLL
    for (size_t y = 0; y < kPatch; ++y) {
      Vec row[kPatch];
      spread_input(halfway + y * kPatch, row, 1);
      OARLOCK_UNROLL
      for (size_t x = 0; x < kPatch; ++x, to += points.stride) store(row[x], to);
    }
  }
}

HWY_INLINE void gather_output(const Vec* in, Vec* out, size_t step) {
  const Vec near_sum = hn::Add(in[1], in[2]);
  const Vec near_difference = hn::Sub(in[1], in[2]);
  const Vec far_sum = hn::Add(in[3], in[4]);
  const Vec far_difference = hn::Sub(in[3], in[4]);
  out[0] = hn::Add(hn::Add(in[0], near_sum), far_sum);
  out[step] = hn::MulAdd(far_difference, splat(2), near_difference);
  out[2 * step] = hn::MulAdd(far_sum, splat(4), near_sum);
  out[3 * step] = hn::Add(hn::MulAdd(far_difference, splat(8), near_difference), in[5]);
}

// Rows of `points` and the bias are padded to whole vectors.
void transform_output(InRows points, const WinogradTarget& shared_target, size_t channels) {
  const WinogradTarget target = shared_target;  // A copy, which the stores cannot alias.
  for (size_t channel = 0; channel < channels; channel += kLanes) {
    const Part part = part_at(channel, channels);
    Vec halfway[kTile * kPatch];
    OARLOCK_UNROLL
    for (size_t x = 0; x < kPatch; ++x) {
      Vec column[kPatch];
      OARLOCK_UNROLL
      for (size_t y = 0; y < kPatch; ++y) column[y] = load(points.row(y * kPatch + x) + channel);
      gather_output(column, halfway + x, kPatch);
    }
    const Vec bias = load(target.bias + channel);
    for (size_t y = 0; y < target.height; ++y) {
      Vec row[kTile];
      gather_output(halfway + y * kPatch, row, 1);
      OARLOCK_UNROLL
      for (size_t x = 0; x < kTile; ++x) {
        row[x] = hn::Add(row[x], bias);
        if (target.residual.data == nullptr || x >= target.width) continue;
        row[x] = hn::Add(row[x], part.load(target.residual.row(x) + y * target.residual_row_stride + channel));
      }
      activate_in_registers(target.activation, row);
      OARLOCK_UNROLL
      for (size_t x = 0; x < kTile; ++x) {
        if (x < target.width) part.store(row[x], target.output.row(x) + y * target.output_row_stride + channel);
      }
    }
  }
  for (size_t y = 0; !runs_in_registers(target.activation) && y < target.height; ++y) {
    const OutRows pixels = target.output.from(0, y * target.output_row_stride);
    kElementwise.unary(target.activation, pixels, pixels, target.width, channels);
  }
}

}  // namespace

const WinogradKernels kWinograd = {transform_weights, transform_input, transform_output};

}  // namespace oarlock::cpu::OARLOCK_ISA
HWY_AFTER_NAMESPACE();
