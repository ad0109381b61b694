#include "core/backends/cpu/kernels/narrow_gemm.h"

#include "core/backends/cpu/kernels/elementwise.h"
#include "core/backends/cpu/kernels/gemm_tiles.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::OARLOCK_ISA {
namespace {

template <class T>
HWY_INLINE hn::Vec<hn::Repartition<T, Floats>> as(Vec words) {
  return hn::BitCast(hn::Repartition<T, Floats>(), words);
}

#if HWY_TARGET == HWY_AVX3_ZEN4

struct Bfloat16 : FloatSums {
  static HWY_INLINE Vec multiply_add(Vec left, Vec right, Vec sum) {
    Vec rest = hn::Zero(kFloats);
    sum = hn::ReorderWidenMulAccumulate(kFloats, as<hwy::bfloat16_t>(left), as<hwy::bfloat16_t>(right), sum, rest);
    return hn::RearrangeToOddPlusEven(sum, rest);
  }
};

#else

using IntVec = hn::Vec<Ints>;

// GCC's integer intrinsics convert their vectors' types, and it then carries two copies of each sum through the loop.
// Those do not fit in the registers, which costs two thirds of the speed, so it is given the instructions themselves.
#define OARLOCK_SPELLS_INSTRUCTIONS (HWY_COMPILER_GCC_ACTUAL && HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2)

#if OARLOCK_SPELLS_INSTRUCTIONS

struct Int16 {
  using Sum = IntVec;
  static constexpr bool kIsInteger = true;
  static constexpr size_t kSumRegisters = 1;
  static constexpr size_t kSpareRegisters = HWY_TARGET == HWY_AVX3_DL ? 0 : 1;

  static HWY_INLINE Sum start(const PanelProduct& /*product*/, size_t /*vector*/) { return hn::Zero(kInts); }
  static HWY_INLINE Sum multiply_add(Vec left, Vec right, Sum sum) {
    auto raw = sum.raw;
    if constexpr (HWY_TARGET == HWY_AVX3_DL) {
      __asm__("vpdpwssd %2, %1, %0" : "+v"(raw) : "v"(left.raw), "v"(right.raw));
    } else {
      const IntVec pairs = hn::WidenMulPairwiseAdd(kInts, as<int16_t>(left), as<int16_t>(right));
      __asm__("vpaddd %1, %0, %0" : "+v"(raw) : "v"(pairs.raw));
    }
    return {raw};
  }
  static HWY_INLINE Vec total(Sum sum) { return hn::ConvertTo(kFloats, sum); }
};

#else

struct Int16 {
  // NEON widens each half of a vector into a register of its own; x86 leaves the second alone.
  struct Sum {
    IntVec first;
    IntVec second;
  };
  static constexpr bool kIsInteger = true;
  static constexpr size_t kSumRegisters = HWY_ARCH_X86 ? 1 : 2;
  static constexpr size_t kSpareRegisters = HWY_ARCH_X86 && HWY_TARGET != HWY_AVX3_DL ? 1 : 0;

  static HWY_INLINE Sum start(const PanelProduct& /*product*/, size_t /*vector*/) {
    return {hn::Zero(kInts), hn::Zero(kInts)};
  }
  static HWY_INLINE Sum multiply_add(Vec left, Vec right, Sum sum) {
    sum.first = hn::ReorderWidenMulAccumulate(kInts, as<int16_t>(left), as<int16_t>(right), sum.first, sum.second);
    return sum;
  }
  static HWY_INLINE Vec total(Sum sum) {
    return hn::ConvertTo(kFloats, hn::RearrangeToOddPlusEven(sum.first, sum.second));
  }
};

#endif
#endif
#if HWY_TARGET == HWY_AVX3_DL

// The byte products of older processors saturate, so there 8-bit values go through Int16.
struct Int8 {
  using Sum = IntVec;
  static constexpr bool kIsInteger = true;
  static constexpr size_t kSumRegisters = 1;
  static constexpr size_t kSpareRegisters = 0;

  static HWY_INLINE Sum start(const PanelProduct& product, size_t vector) {
    const Rescale& rescale = *product.rescale;
    return hn::Mul(hn::LoadU(kInts, rescale.column_sums + vector * kLanes), hn::Set(kInts, -rescale.zero));
  }
  static HWY_INLINE Sum multiply_add(Vec left, Vec right, Sum sum) {
#if OARLOCK_SPELLS_INSTRUCTIONS
    auto raw = sum.raw;
    __asm__("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(left.raw), "v"(right.raw));
    return {raw};
#else
    return hn::SumOfMulQuadAccumulate(kInts, as<uint8_t>(left), as<int8_t>(right), sum);
#endif
  }
  static HWY_INLINE Vec total(Sum sum) { return hn::ConvertTo(kFloats, sum); }
};

#endif

template <class Arithmetic>
void multiply(const PanelProduct& product) {
  static constexpr PanelMultiply kByVectors[] = {multiply_rows<Arithmetic, 1, 1>, multiply_rows<Arithmetic, 2, 1>,
                                                 multiply_rows<Arithmetic, 3, 1>,
                                                 multiply_rows<Arithmetic, kMaxVectors, 1>};
  kByVectors[product.shape.vectors - 1](product);
  if (runs_in_registers(product.activation)) return;
  elementwise_kernels().unary(product.activation, product.output, product.output, product.rows, product.shape.columns);
}

}  // namespace

#if HWY_TARGET == HWY_AVX3_ZEN4
const NarrowGemmKernels kNarrowGemm = {nullptr, nullptr, multiply<Bfloat16>};
#elif HWY_TARGET == HWY_AVX3_DL
const NarrowGemmKernels kNarrowGemm = {multiply<Int16>, multiply<Int8>, nullptr};
#else
const NarrowGemmKernels kNarrowGemm = {multiply<Int16>, nullptr, nullptr};
#endif

}  // namespace oarlock::cpu::OARLOCK_ISA
HWY_AFTER_NAMESPACE();
