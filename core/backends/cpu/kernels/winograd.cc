// Each transform works on columns and then on rows.
#include "core/backends/cpu/kernels/winograd.h"

#include "core/backends/cpu/kernels/elementwise.h"
#include "core/backends/cpu/kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::OARLOCK_ISA {
namespace {

constexpr size_t kPatch = kWinogradPatch;
constexpr size_t kTile = kWinogradTile;

// The interpolation points are 0, +-kNear, +-kFar and infinity. These lose a third as much to rounding as 1 and 2.
constexpr float kNear = 0.625F;
constexpr float kFar = 1.5F;
constexpr float kNearSquared = kNear * kNear;
constexpr float kFarSquared = kFar * kFar;

HWY_INLINE void spread_weights(const Vec* in, size_t in_step, Vec* out, size_t out_step) {
  out[0] = hn::Mul(in[0], splat(1 / (kNearSquared * kFarSquared)));
  for (size_t pair = 0; pair < 2; ++pair) {
    const float point = pair == 0 ? kNear : kFar;
    const Vec scale = splat(1 / (2 * point * point * (point * point - (pair == 0 ? kFarSquared : kNearSquared))));
    const Vec even = hn::MulAdd(in[2 * in_step], splat(point * point), in[0]);
    out[(2 * pair + 1) * out_step] = hn::Mul(hn::MulAdd(in[in_step], splat(point), even), scale);
    out[(2 * pair + 2) * out_step] = hn::Mul(hn::NegMulAdd(in[in_step], splat(point), even), scale);
  }
  out[5 * out_step] = in[2 * in_step];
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
  const Vec near_even = hn::NegMulAdd(in[2], splat(kFarSquared), in[4]);
  const Vec near_odd = hn::NegMulAdd(in[1], splat(kFarSquared), in[3]);
  const Vec far_even = hn::NegMulAdd(in[2], splat(kNearSquared), in[4]);
  const Vec far_odd = hn::NegMulAdd(in[1], splat(kNearSquared), in[3]);
  out[0] = hn::NegMulAdd(hn::NegMulAdd(in[0], splat(kNearSquared), in[2]), splat(kFarSquared), far_even);
  out[step] = hn::MulAdd(near_odd, splat(kNear), near_even);
  out[2 * step] = hn::NegMulAdd(near_odd, splat(kNear), near_even);
  out[3 * step] = hn::MulAdd(far_odd, splat(kFar), far_even);
  out[4 * step] = hn::NegMulAdd(far_odd, splat(kFar), far_even);
  out[5 * step] = hn::NegMulAdd(far_odd, splat(kFarSquared), hn::NegMulAdd(in[3], splat(kNearSquared), in[5]));
}

// A plain patch lies inside the image, and unless masks are cheap has at least a vector of channels.
template <bool kIsPlain>
HWY_INLINE void transform_patch(const WinogradSource& source, size_t left, OutRows points, size_t channels) {
  for (size_t next = 0; next < channels; next += kLanes) {
    const size_t channel = overlapping_start(next, channels);
    const Part part = kIsPlain && !kHasCheapMasks ? Part(kLanes) : part_at(channel, channels);
    Vec halfway[kWinogradPoints];
    OARLOCK_UNROLL
    for (size_t x = 0; x < kPatch; ++x) {
      Vec column[kPatch];
      OARLOCK_UNROLL
      for (size_t y = 0; y < kPatch; ++y) {
        column[y] =
            part.load((kIsPlain || left + x < source.width ? source.rows[y].row(left + x) : source.zeros) + channel);
      }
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

void transform_input(const WinogradSource& shared_source, size_t tiles, OutRows points, size_t channels) {
  const WinogradSource source = shared_source;  // A copy, which the stores cannot alias.
  const size_t padded = (channels + kLanes - 1) / kLanes * kLanes;
  for (size_t left = source.left; tiles > 0; --tiles, left += kTile, points.data += padded) {
    if (left < source.width && left + kPatch <= source.width && (kHasCheapMasks || channels >= kLanes)) {
      transform_patch<true>(source, left, points, channels);
    } else {
      transform_patch<false>(source, left, points, channels);
    }
  }
}

HWY_INLINE void gather_output(const Vec* in, Vec* out, size_t step) {
  const Vec near_sum = hn::Add(in[1], in[2]);
  const Vec near_difference = hn::Sub(in[1], in[2]);
  const Vec far_sum = hn::Add(in[3], in[4]);
  const Vec far_difference = hn::Sub(in[3], in[4]);
  out[0] = hn::Add(hn::Add(in[0], near_sum), far_sum);
  const Vec near_odd = hn::Mul(near_difference, splat(kNear));
  const Vec far_odd = hn::Mul(far_difference, splat(kFar));
  out[step] = hn::Add(near_odd, far_odd);
  out[2 * step] = hn::MulAdd(far_sum, splat(kFarSquared), hn::Mul(near_sum, splat(kNearSquared)));
  out[3 * step] = hn::MulAdd(far_odd, splat(kFarSquared), hn::MulAdd(near_odd, splat(kNearSquared), in[5]));
}

HWY_INLINE void finish_tile(InRows points, const WinogradTarget& target, size_t channels) {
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
}

void transform_output(InRows points, const WinogradTarget& target, size_t channels) {
  const size_t padded = (channels + kLanes - 1) / kLanes * kLanes;
  WinogradTarget tile = target;
  for (size_t left = 0; left < target.width; left += kTile, points.data += padded) {
    tile.output = target.output.from(left);
    tile.residual = target.residual.from(left);
    tile.width = target.width - left;
    finish_tile(points, tile, channels);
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
