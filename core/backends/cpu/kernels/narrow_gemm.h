// The micro-kernel of gemm.h in narrower arithmetic. Its panels are never folded.
#pragma once

#include "core/backends/cpu/kernels/gemm.h"

namespace oarlock::cpu {

// Each is null where the instruction set adds nothing for it.
struct NarrowGemmKernels {
  PanelMultiply int16;
  PanelMultiply int8;  // Unsigned on the left, signed in the panel.
  PanelMultiply bf16;
};

OARLOCK_DECLARE_FOR_EACH_ISA(extern const NarrowGemmKernels kNarrowGemm;)

#if defined(__x86_64__) || defined(__i386__) || defined(_M_X64) || defined(_M_IX86)
namespace avx512vnni {
extern const NarrowGemmKernels kNarrowGemm;
}
namespace avx512bf16 {
extern const NarrowGemmKernels kNarrowGemm;
}

inline NarrowGemmKernels narrow_gemm_kernels() {
  if (active_isa() < Isa::kAvx512Vnni) return OARLOCK_DISPATCH(kNarrowGemm);
  NarrowGemmKernels kernels = avx512vnni::kNarrowGemm;
  if (active_isa() == Isa::kAvx512Bf16) kernels.bf16 = avx512bf16::kNarrowGemm.bf16;
  return kernels;
}
#else
inline NarrowGemmKernels narrow_gemm_kernels() { return baseline::kNarrowGemm; }
#endif

}  // namespace oarlock::cpu
