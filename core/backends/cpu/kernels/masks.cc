#include "core/backends/cpu/kernels/masks.h"

#include "core/backends/cpu/kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::OARLOCK_ISA {
namespace {

using op::BinaryKind;

// These two take the vector at `start` of a run of `count`.
template <class Tag>
HWY_INLINE hn::Vec<Tag> read(Tag tag, Run<hn::TFromD<Tag>> run, size_t start, size_t count) {
  if (run.is_splat) return hn::Set(tag, *run.data);
  if (HWY_LIKELY(start + hn::MaxLanes(tag) <= count)) return hn::LoadU(tag, run.data + start);
  return hn::LoadN(tag, run.data + start, count - start);
}

template <class Tag>
HWY_INLINE void write(hn::Vec<Tag> vector, Tag tag, hn::TFromD<Tag>* output, size_t start, size_t count) {
  if (HWY_LIKELY(start + hn::MaxLanes(tag) <= count)) return hn::StoreU(vector, tag, output + start);
  store_in_pieces(tag, vector, output + start, count - start);
}

HWY_INLINE void write_low_bytes(hn::Vec<Bits> words, uint8_t* output, size_t start, size_t count) {
  const hn::Rebind<uint8_t, Floats> bytes;
  write(hn::TruncateTo(bytes, words), bytes, output, start, count);
}

HWY_INLINE void write_mask(hn::Mask<Floats> mask, uint8_t* output, size_t start, size_t count) {
  write_low_bytes(hn::IfThenElseZero(hn::RebindMask(Bits(), mask), hn::Set(Bits(), 1)), output, start, count);
}

void compare(BinaryKind kind, Run<float> a, Run<float> b, uint8_t* output, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    const Vec x = read(kFloats, a, i, count);
    const Vec y = read(kFloats, b, i, count);
    write_mask(kind == BinaryKind::kEqual ? hn::Eq(x, y) : (kind == BinaryKind::kLess ? hn::Lt(x, y) : hn::Le(x, y)),
               output, i, count);
  }
}

void combine(BinaryKind kind, Run<uint8_t> a, Run<uint8_t> b, uint8_t* output, size_t count) {
  const hn::ScalableTag<uint8_t> bytes;
  const auto one = hn::Set(bytes, 1);
  for (size_t i = 0; i < count; i += hn::MaxLanes(bytes)) {
    // A caller's buffer may hold any value for true.
    const auto x = hn::Min(read(bytes, a, i, count), one);
    const auto y = hn::Min(read(bytes, b, i, count), one);
    write(kind == BinaryKind::kAnd ? hn::And(x, y) : (kind == BinaryKind::kOr ? hn::Or(x, y) : hn::Xor(x, y)), bytes,
          output, i, count);
  }
}

void select(Run<uint8_t> condition, Run<float> if_true, Run<float> if_false, float* output, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    const auto flags = hn::PromoteTo(kInts, read(hn::Rebind<uint8_t, Floats>(), condition, i, count));
    const auto is_false = hn::RebindMask(kFloats, hn::Eq(flags, hn::Zero(kInts)));
    write(hn::IfThenElse(is_false, read(kFloats, if_false, i, count), read(kFloats, if_true, i, count)), kFloats,
          output, i, count);
  }
}

template <class T>
void to_floats(const void* input, void* output, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    const auto x = read(hn::Rebind<T, Floats>(), {static_cast<const T*>(input)}, i, count);
    Vec result;
    if constexpr (sizeof(T) == 1) {
      result = hn::ConvertTo(kFloats, hn::PromoteTo(kInts, x));
    } else if constexpr (sizeof(T) == 2) {
      result = hn::PromoteTo(kFloats, hn::BitCast(hn::Rebind<hwy::float16_t, Floats>(), x));
    } else {
      result = hn::ConvertTo(kFloats, x);
    }
    write(result, kFloats, static_cast<float*>(output), i, count);
  }
}

// A float is cut towards zero and saturates in 32 bits, and then wraps into a byte. NaN gives 0.
template <class T>
void from_floats(const void* input, void* output, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    const Vec x = read(kFloats, {static_cast<const float*>(input)}, i, count);
    if constexpr (hwy::IsSame<T, bool>()) {
      write_mask(hn::Not(hn::Eq(x, hn::Zero(kFloats))), static_cast<uint8_t*>(output), i, count);
    } else if constexpr (sizeof(T) == 2) {
      const hn::Rebind<T, Floats> halves;
      write(hn::BitCast(halves, hn::DemoteTo(hn::Rebind<hwy::float16_t, Floats>(), x)), halves, static_cast<T*>(output),
            i, count);
    } else {
      const auto whole = hn::ConvertTo(kInts, hn::IfThenZeroElse(hn::IsNaN(x), x));
      if constexpr (sizeof(T) == 1) {
        write_low_bytes(hn::BitCast(Bits(), whole), static_cast<T*>(output), i, count);
      } else {
        write(whole, kInts, static_cast<T*>(output), i, count);
      }
    }
  }
}

Convert find_converter(DType from, DType to) {
  const bool widens = to == DType::kFloat32;
  if (widens == (from == DType::kFloat32)) return nullptr;
  switch (widens ? from : to) {
    case DType::kBool:
      return widens ? to_floats<uint8_t> : from_floats<bool>;
    case DType::kUInt8:
      return widens ? to_floats<uint8_t> : from_floats<uint8_t>;
    case DType::kInt8:
      return widens ? to_floats<int8_t> : from_floats<uint8_t>;
    case DType::kInt32:
      return widens ? to_floats<int32_t> : from_floats<int32_t>;
    case DType::kFloat16:
      // Only where there are instructions for it.
      if constexpr (kLanes >= 8) return widens ? to_floats<uint16_t> : from_floats<uint16_t>;
      return nullptr;
    default:
      return nullptr;
  }
}

}  // namespace

const MaskKernels kMasks = {compare, combine, select, find_converter};

}  // namespace oarlock::cpu::OARLOCK_ISA
HWY_AFTER_NAMESPACE();
