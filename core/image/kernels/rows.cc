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

HWY_INLINE void store_colour(Vector a, Vector b, Vector c, const float* luma, float* planes, size_t padded_size) {
  if (luma != nullptr) {
    const Vector last = hn::Mul(c, hn::Set(kFloats, luma[2]));
    const Vector sum = hn::MulAdd(a, hn::Set(kFloats, luma[0]), hn::MulAdd(b, hn::Set(kFloats, luma[1]), last));
    hn::StoreU(sum, kFloats, planes);
  } else {
    hn::StoreU(a, kFloats, planes);
    hn::StoreU(b, kFloats, planes + padded_size);
    hn::StoreU(c, kFloats, planes + 2 * padded_size);
  }
}

void split(const uint8_t* pixels, RowFormat format, size_t size, float* planes) {
  for (size_t x = 0; x < size; x += kLanes, pixels += kLanes * format.pixel_bytes) {
    if (format.pixel_bytes == 1) {
      hn::StoreU(widen(hn::LoadU(kBytes, pixels)), kFloats, planes + x);
    } else if (format.pixel_bytes == 3) {
      hn::Vec<Bytes> a, b, c;
      hn::LoadInterleaved3(kBytes, pixels, a, b, c);
      store_colour(widen(a), widen(b), widen(c), format.luma, planes + x, size);
    } else {
      const auto words = hn::BitCast(kInts, hn::LoadU(hn::Repartition<uint8_t, Ints>(), pixels));
      store_colour(byte_of<0>(words), byte_of<1>(words), byte_of<2>(words), format.luma, planes + x, size);
    }
  }
}

// One gather fetches a whole pixel for each lane. kTaps is 0 for any number of taps.
template <size_t kPixelBytes, size_t kTaps>
void filter(const uint8_t* pixels, const float* luma, const Taps& taps, float* planes) {
  const size_t size = taps.padded_size;
  const size_t count = kTaps == 0 ? taps.count : kTaps;
  const int32_t* firsts = taps.firsts.data();
  const float* weights = taps.weights.data();
  for (size_t x = 0; x < size; x += kLanes) {
    const auto first = hn::LoadU(kInts, firsts + x);
    const auto offsets = kPixelBytes == 1   ? first
                         : kPixelBytes == 3 ? hn::Add(hn::Add(first, first), first)
                                            : hn::ShiftLeft<2>(first);
    Vector a = hn::Zero(kFloats), b = a, c = a;
    HWY_UNROLL(2)
    for (size_t k = 0; k < count; ++k) {
      const auto words = hn::GatherOffset(kInts, reinterpret_cast<const int32_t*>(pixels + k * kPixelBytes), offsets);
      const Vector weight = hn::LoadU(kFloats, weights + k * size + x);
      a = hn::MulAdd(byte_of<0>(words), weight, a);
      if constexpr (kPixelBytes > 1) {
        b = hn::MulAdd(byte_of<1>(words), weight, b);
        c = hn::MulAdd(byte_of<2>(words), weight, c);
      }
    }
    if constexpr (kPixelBytes == 1) {
      hn::StoreU(a, kFloats, planes + x);
    } else {
      store_colour(a, b, c, luma, planes + x, size);
    }
  }
}

template <size_t kPixelBytes>
void filter(const uint8_t* pixels, const float* luma, const Taps& taps, float* planes) {
  (taps.count == 2 ? filter<kPixelBytes, 2> : filter<kPixelBytes, 0>)(pixels, luma, taps, planes);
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
