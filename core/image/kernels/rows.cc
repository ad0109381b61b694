#include "core/image/kernels/rows.h"

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace oarlock::image::OARLOCK_ISA {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, kWidestVector>;
using Ints = hn::Rebind<int32_t, Floats>;
using Bytes = hn::Rebind<uint8_t, Floats>;
using Vector = hn::Vec<Floats>;
constexpr Floats kFloats;
constexpr Ints kInts;
constexpr Bytes kBytes;
constexpr size_t kLanes = hn::MaxLanes(kFloats);

template <int kByte>
HWY_INLINE Vector byte_of(hn::Vec<Ints> words) {
  return hn::ConvertTo(kFloats, hn::And(hn::ShiftRight<8 * kByte>(words), hn::Set(kInts, 0xFF)));
}

HWY_INLINE Vector widen(hn::Vec<Bytes> bytes) { return hn::ConvertTo(kFloats, hn::PromoteTo(kInts, bytes)); }

// Stores to a plane, or adds to it.
template <bool kAdds>
HWY_INLINE void put(Vector values, float* plane) {
  hn::StoreU(kAdds ? hn::Add(values, hn::LoadU(kFloats, plane)) : values, kFloats, plane);
}

template <bool kAdds>
HWY_INLINE void put_colour(Vector a, Vector b, Vector c, const float* luma, float* planes, size_t padded_size) {
  if (luma != nullptr) {
    const Vector last = hn::Mul(c, hn::Set(kFloats, luma[2]));
    put<kAdds>(hn::MulAdd(a, hn::Set(kFloats, luma[0]), hn::MulAdd(b, hn::Set(kFloats, luma[1]), last)), planes);
  } else {
    put<kAdds>(a, planes);
    put<kAdds>(b, planes + padded_size);
    put<kAdds>(c, planes + 2 * padded_size);
  }
}

void split(const uint8_t* pixels, RowFormat format, size_t size, float* planes) {
  for (size_t x = 0; x < size; x += kLanes, pixels += kLanes * format.pixel_bytes) {
    if (format.pixel_bytes == 1) {
      hn::StoreU(widen(hn::LoadU(kBytes, pixels)), kFloats, planes + x);
    } else if (format.pixel_bytes == 3) {
      hn::Vec<Bytes> a, b, c;
      hn::LoadInterleaved3(kBytes, pixels, a, b, c);
      put_colour<false>(widen(a), widen(b), widen(c), format.luma, planes + x, size);
    } else {
      const auto words = hn::BitCast(kInts, hn::LoadU(hn::Repartition<uint8_t, Ints>(), pixels));
      put_colour<false>(byte_of<0>(words), byte_of<1>(words), byte_of<2>(words), format.luma, planes + x, size);
    }
  }
}

// One channel of two neighbouring pixels, which `low` and `high` hold the eight bytes from.
template <int kPixelBytes, int kChannel>
HWY_INLINE Vector mix(hn::Vec<Ints> low, hn::Vec<Ints> high, Vector left_weight, Vector right_weight) {
  constexpr int kRight = kPixelBytes + kChannel;
  return hn::MulAdd(byte_of<kChannel>(low), left_weight,
                    hn::Mul(byte_of<kRight % 4>(kRight < 4 ? low : high), right_weight));
}

// Applies taps `k` and `k + 1`. One scalar load fetches both pixels, which is several times faster than two gathers.
template <int kPixelBytes, bool kAdds>
void filter_pair(const uint8_t* pixels, const float* luma, const Taps& taps, size_t k, float* planes) {
  constexpr size_t kChunk = 256;
  HWY_ALIGN int32_t pairs[2 * kChunk];
  const size_t size = taps.padded_size;
  const float* weights = taps.weights.data() + k * size;
  pixels += k * kPixelBytes;
  for (size_t start = 0; start < size; start += kChunk) {
    const size_t count = HWY_MIN(kChunk, size - start);
    const int32_t* firsts = taps.firsts.data() + start;
    HWY_UNROLL(8)
    for (size_t i = 0; i < count; ++i) hwy::CopyBytes<8>(pixels + kPixelBytes * ptrdiff_t{firsts[i]}, pairs + 2 * i);
    for (size_t i = 0; i < count; i += kLanes) {
      const size_t x = start + i;
      hn::Vec<Ints> low, high;
      hn::LoadInterleaved2(kInts, pairs + 2 * i, low, high);
      const Vector left = hn::LoadU(kFloats, weights + x);
      const Vector right = hn::LoadU(kFloats, weights + size + x);
      if constexpr (kPixelBytes == 1) {
        put<kAdds>(mix<1, 0>(low, high, left, right), planes + x);
      } else {
        put_colour<kAdds>(mix<kPixelBytes, 0>(low, high, left, right), mix<kPixelBytes, 1>(low, high, left, right),
                          mix<kPixelBytes, 2>(low, high, left, right), luma, planes + x, size);
      }
    }
  }
}

template <int kPixelBytes>
void filter(const uint8_t* pixels, const float* luma, const Taps& taps, float* planes) {
  filter_pair<kPixelBytes, false>(pixels, luma, taps, 0, planes);
  for (size_t k = 2; k < taps.count; k += 2) filter_pair<kPixelBytes, true>(pixels, luma, taps, k, planes);
}

void resample(const uint8_t* pixels, const RowFormat& format, const Taps& taps, float* planes) {
  if (taps.is_copy) {
    split(pixels + static_cast<size_t>(taps.firsts[0]) * format.pixel_bytes, format, taps.padded_size, planes);
  } else if (format.pixel_bytes == 1) {
    filter<1>(pixels, format.luma, taps, planes);
  } else if (format.pixel_bytes == 3) {
    filter<3>(pixels, format.luma, taps, planes);
  } else {
    filter<4>(pixels, format.luma, taps, planes);
  }
}

template <class Tag>
HWY_INLINE void store_at_most(hn::Vec<Tag> values, Tag tag, hn::TFromD<Tag>* out, size_t room) {
  if (HWY_LIKELY(room >= kLanes)) {
    hn::StoreU(values, tag, out);
  } else {
    hn::StoreN(values, tag, out, room);
  }
}

void fill(float value, float* out, size_t count) {
  for (size_t x = 0; x < count; x += kLanes) store_at_most(hn::Set(kFloats, value), kFloats, out + x, count - x);
}

void blend(const Blend& source, size_t offset, float mean, float scale, float* out, size_t count) {
  const size_t taps = source.taps;
  const float* top = source.rows[0] + offset;
  const float* next = source.rows[taps > 1] + offset;
  const Vector top_weight = hn::Set(kFloats, source.weights[0]);
  const Vector next_weight = hn::Set(kFloats, taps > 1 ? source.weights[1] : 0.0f);
  for (size_t x = 0; x < count; x += kLanes) {
    Vector sum =
        hn::MulAdd(hn::LoadU(kFloats, top + x), top_weight, hn::Mul(hn::LoadU(kFloats, next + x), next_weight));
    for (size_t k = 2; k < taps; ++k) {
      sum = hn::MulAdd(hn::LoadU(kFloats, source.rows[k] + offset + x), hn::Set(kFloats, source.weights[k]), sum);
    }
    store_at_most(hn::Mul(hn::Sub(sum, hn::Set(kFloats, mean)), hn::Set(kFloats, scale)), kFloats, out + x, count - x);
  }
}

void interleave(const float* planes, size_t padded_size, float* out) {
  for (size_t x = 0; x < padded_size; x += kLanes) {
    hn::StoreInterleaved3(hn::LoadU(kFloats, planes + x), hn::LoadU(kFloats, planes + padded_size + x),
                          hn::LoadU(kFloats, planes + 2 * padded_size + x), kFloats, out + 3 * x);
  }
}

void round_to_bytes(const float* values, uint8_t* out, size_t count) {
  for (size_t x = 0; x < count; x += kLanes) {
    store_at_most(hn::DemoteTo(kBytes, hn::NearestInt(hn::LoadU(kFloats, values + x))), kBytes, out + x, count - x);
  }
}

}  // namespace

const RowKernels kRowKernels = {resample, blend, fill, interleave, round_to_bytes};

}  // namespace oarlock::image::OARLOCK_ISA
HWY_AFTER_NAMESPACE();
