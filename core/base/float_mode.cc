#include "core/base/float_mode.h"

#if defined(__x86_64__) || defined(__i386__) || defined(_M_X64) || defined(_M_IX86)
#include <xmmintrin.h>
#define OARLOCK_HAS_MXCSR
#endif

namespace oarlock {
namespace {

#if defined(OARLOCK_HAS_MXCSR)
constexpr uint64_t kRunMode = 0x9FC0;  // Flush to zero, denormals are zero, and every exception is masked.
uint64_t read_mode() { return _mm_getcsr(); }
void write_mode(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__) && !defined(_MSC_VER)
constexpr uint64_t kRunMode = uint64_t{1} << 24;
uint64_t read_mode() {
  uint64_t mode = 0;
  __asm__ __volatile__("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void write_mode(uint64_t mode) { __asm__ __volatile__("msr fpcr, %0" : : "r"(mode)); }
#else
// ARMv7's NEON unit always flushes.
constexpr uint64_t kRunMode = 0;
uint64_t read_mode() { return 0; }
void write_mode(uint64_t /*mode*/) {}
#endif

}  // namespace

FlushDenormals::FlushDenormals() : saved_(read_mode()) { write_mode(kRunMode); }
FlushDenormals::~FlushDenormals() { write_mode(saved_); }

}  // namespace oarlock
