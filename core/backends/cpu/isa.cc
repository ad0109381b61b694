#include "core/backends/cpu/isa.h"

#include <hwy/x86_cpuid.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

#include "core/base/error.h"

namespace oarlock::cpu {
namespace {

#if HWY_ARCH_X86
constexpr std::string_view kBaselineName = "sse2";

// Which registers the operating system saves.
uint32_t enabled_state() {
#if HWY_COMPILER_MSVC
  return static_cast<uint32_t>(_xgetbv(0));
#else
  uint32_t low = 0;
  uint32_t high = 0;
  __asm__ __volatile__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}

bool has_bits(uint32_t word, std::initializer_list<int> bits) {
  return std::all_of(bits.begin(), bits.end(), [&](int bit) { return hwy::x86::IsBitSet(word, bit); });
}

Isa best_supported() {
  if (hwy::x86::MaxLevel() < 7) return Isa::kBaseline;
  std::array<uint32_t, 4> basic{};
  std::array<uint32_t, 4> extended{};
  hwy::x86::Cpuid(1, 0, basic.data());
  hwy::x86::Cpuid(7, 0, extended.data());
  // FMA, OSXSAVE, AVX and F16C; then BMI1, AVX2 and BMI2; then the XMM and YMM state.
  if (!has_bits(basic[2], {12, 27, 28, 29}) || !has_bits(extended[1], {3, 5, 8}) ||
      !has_bits(enabled_state(), {1, 2})) {
    return Isa::kBaseline;
  }
  // AVX-512 F, DQ, CD, BW and VL; then the mask and ZMM state.
  if (!has_bits(extended[1], {16, 17, 28, 30, 31}) || !has_bits(enabled_state(), {5, 6, 7})) return Isa::kAvx2;
  // Highway's target with VNNI also takes VBMI, VBMI2, GFNI, VAES, VPCLMULQDQ, BITALG and VPOPCNTDQ.
  if (!has_bits(extended[2], {11, 1, 6, 8, 9, 10, 12, 14})) return Isa::kAvx512;
  hwy::x86::Cpuid(7, 1, extended.data());
  // MSVC gets no bfloat16 instructions from Highway.
  return has_bits(extended[0], {5}) && !HWY_COMPILER_MSVC ? Isa::kAvx512Bf16 : Isa::kAvx512Vnni;
}

size_t reported_l2_kilobytes() {
  std::array<uint32_t, 4> cache{};
  hwy::x86::Cpuid(0x80000006, 0, cache.data());
  return cache[2] >> 16;
}
#else
size_t reported_l2_kilobytes() { return 512; }  // ARM has no instruction that tells a program.
constexpr std::string_view kBaselineName = HWY_ARCH_ARM ? "neon" : "baseline";
Isa best_supported() { return Isa::kBaseline; }
#endif

Isa requested_cap() {
  const char* variable = std::getenv("OARLOCK_MAX_ISA");
  std::string name = variable == nullptr ? "" : variable;
  for (char& letter : name) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  if (name.empty() || name == "avx512bf16") return Isa::kAvx512Bf16;
  if (name == "avx512vnni") return Isa::kAvx512Vnni;
  if (name == "avx512") return Isa::kAvx512;
  if (name == "avx2") return Isa::kAvx2;
  if (name == "baseline" || name == kBaselineName) return Isa::kBaseline;
  fail(ErrorCode::kInvalidArgument, "OARLOCK_MAX_ISA is ", quote(name),
       "; it must be baseline, avx2, avx512, avx512vnni or avx512bf16");
}

}  // namespace

Isa active_isa() {
  static const Isa kActive = std::min(best_supported(), requested_cap());
  return kActive;
}

size_t l2_cache_bytes() {
  static const size_t kBytes = [] {
    // Tests name a small cache, so that small images take the paths of large ones.
    const char* const named = std::getenv("OARLOCK_L2_KILOBYTES");
    return named != nullptr ? std::clamp<size_t>(std::strtoul(named, nullptr, 10), 32, 2048) * 1024
                            : std::clamp<size_t>(reported_l2_kilobytes(), 256, 2048) * 1024;
  }();
  return kBytes;
}

std::string_view name_of(Isa isa) {
  if (isa == Isa::kBaseline) return kBaselineName;
  return isa == Isa::kAvx2 ? "avx2" : "avx512";
}

}  // namespace oarlock::cpu
