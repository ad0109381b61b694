// The instruction sets that kernels are compiled for, and the choice among them at run time.
//
// A kernel file is compiled once for each, by oarlock_add_simd_sources in CMake. It puts its code in namespace
// OARLOCK_ISA, between HWY_BEFORE_NAMESPACE() and HWY_AFTER_NAMESPACE(), with every #include above them. Only
// that code uses the wider instructions, so an inline function from a header is safe whichever copy is linked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#if defined(__x86_64__) || defined(__i386__) || defined(_M_X64) || defined(_M_IX86)
// Declares something that every compilation of a kernel file defines.
#define OARLOCK_DECLARE_FOR_EACH_ISA(...) \
  namespace baseline {                    \
  __VA_ARGS__                             \
  }                                       \
  namespace avx2 {                        \
  __VA_ARGS__                             \
  }                                       \
  namespace avx512 {                      \
  __VA_ARGS__                             \
  }
// The copy of `name` for cpu::active_isa().
#define OARLOCK_DISPATCH(name)                                  \
  (::oarlock::cpu::active_isa() >= ::oarlock::cpu::Isa::kAvx512 \
       ? avx512::name                                           \
       : (::oarlock::cpu::active_isa() == ::oarlock::cpu::Isa::kAvx2 ? avx2::name : baseline::name))
#else
#define OARLOCK_DECLARE_FOR_EACH_ISA(...) \
  namespace baseline {                    \
  __VA_ARGS__                             \
  }
#define OARLOCK_DISPATCH(name) (baseline::name)
#endif

namespace oarlock::cpu {

// The baseline is SSE2 on x86 and NEON on ARM. The last two add dot products, which only kernels/narrow_gemm.cc is
// compiled for.
enum class Isa : uint8_t { kBaseline, kAvx2, kAvx512, kAvx512Vnni, kAvx512Bf16 };

// The best that this processor and its operating system support, capped by the environment variable
// OARLOCK_MAX_ISA (baseline, avx2, avx512, avx512vnni or avx512bf16). An unknown value is an error.
Isa active_isa();

// The size of one core's second-level cache, which tiles are fitted to.
size_t l2_cache_bytes();

// The family: "avx512", "avx2", "sse2" or "neon".
std::string_view name_of(Isa isa);

}  // namespace oarlock::cpu
