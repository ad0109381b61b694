// Hopper's asynchronous instructions: barriers in shared memory, tensor copies, and wgmma.
#pragma once

#include <cuda.h>

#include "core/backends/cuda/module/kernels/common.cuh"

namespace oarlock::cuda {

// Barriers and tiles are named by their addresses in shared memory.
OARLOCK_DEVICE void init_barrier(unsigned barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

OARLOCK_DEVICE void arrive(unsigned barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

OARLOCK_DEVICE void arrive_expecting(unsigned barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

OARLOCK_DEVICE void wait_for_phase(unsigned barrier, int parity) {
  asm volatile(
      "{ .reg .pred done;\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
      "@!done bra again; }" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

// True in one lane of a warp. Unlike a test of the lane's number, it lets the compiler keep to uniform registers.
OARLOCK_DEVICE bool is_elected() {
  unsigned elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }" : "=r"(elected));
  return elected != 0;
}

// The same address in another block of the cluster.
OARLOCK_DEVICE unsigned address_in_block(unsigned address, int rank) {
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
  return address;
}

// Stores to another block, and counts the bytes at one of its barriers.
OARLOCK_DEVICE void send(unsigned to, unsigned barrier, float a, float b, float c, float d) {
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%2, %3, %4, %5}, [%1];"
               :
               : "r"(to), "r"(barrier), "f"(a), "f"(b), "f"(c), "f"(d)
               : "memory");
}

OARLOCK_DEVICE Floats<4> receive(unsigned from) {
  Floats<4> run;
  asm volatile("ld.shared.v4.f32 {%0, %1, %2, %3}, [%4];"
               : "=f"(run[0]), "=f"(run[1]), "=f"(run[2]), "=f"(run[3])
               : "r"(from)
               : "memory");
  return run;
}

OARLOCK_DEVICE void prefetch_tile(const CUtensorMap& map, int column, int row) {
  asm volatile("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {%1, %2}];" ::"l"(&map), "r"(column), "r"(row)
               : "memory");
}

OARLOCK_DEVICE void prefetch_map(const CUtensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }

OARLOCK_DEVICE void copy_tile(unsigned to, const CUtensorMap& map, unsigned barrier, int column, int row) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4}], [%2];"
               :
               : "r"(to), "l"(&map), "r"(barrier), "r"(column), "r"(row)
               : "memory");
}

// Copies tap (dy, dx) of successive windows, from the one whose corner is (image, y, x).
OARLOCK_DEVICE void copy_windows(unsigned to, const CUtensorMap& map, unsigned barrier, int channel, int x, int y,
                                 int image, uint16_t dx, uint16_t dy) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%3, %4, %5, %6}], [%2], {%7, %8};"
      :
      : "r"(to), "l"(&map), "r"(barrier), "r"(channel), "r"(x), "r"(y), "r"(image), "h"(dx), "h"(dy)
      : "memory");
}

// Describes rows of 128 bytes, swizzled in sets of eight.
OARLOCK_DEVICE uint64_t describe_tile(unsigned address) {
  constexpr uint64_t kLayout = uint64_t{1} << 62 | uint64_t{1024 >> 4} << 32 | uint64_t{1} << 16;
  return kLayout | (address & 0x3ffffU) >> 4;
}

OARLOCK_DEVICE void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
OARLOCK_DEVICE void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int kPending>
OARLOCK_DEVICE void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// Keeps the compiler from moving uses of the sums across this point.
template <int N>
OARLOCK_DEVICE void pin(Floats<N>& sums) {
#pragma unroll
  for (int i = 0; i < N; ++i) asm volatile("" : "+f"(sums[i])::"memory");
}

// wgmma names every register of its sums.
// clang-format off
#define OARLOCK_TEN(tens) \
  "%" #tens "0, %" #tens "1, %" #tens "2, %" #tens "3, %" #tens "4, %" #tens "5, %" #tens "6, %" #tens "7, %" #tens "8, %" #tens "9, "
#define OARLOCK_NAMES_30 OARLOCK_TEN() OARLOCK_TEN(1) OARLOCK_TEN(2)
#define OARLOCK_NAMES_60 OARLOCK_NAMES_30 OARLOCK_TEN(3) OARLOCK_TEN(4) OARLOCK_TEN(5)
#define OARLOCK_NAMES_90 OARLOCK_NAMES_60 OARLOCK_TEN(6) OARLOCK_TEN(7) OARLOCK_TEN(8)
#define OARLOCK_NAMES_120 OARLOCK_NAMES_90 OARLOCK_TEN(9) OARLOCK_TEN(10) OARLOCK_TEN(11)
#define OARLOCK_SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define OARLOCK_SUMS_16(i) OARLOCK_SUMS_4(i), OARLOCK_SUMS_4(i + 4), OARLOCK_SUMS_4(i + 8), OARLOCK_SUMS_4(i + 12)
#define OARLOCK_SUMS_32(i) OARLOCK_SUMS_16(i), OARLOCK_SUMS_16(i + 16)
#define OARLOCK_SUMS_64(i) OARLOCK_SUMS_32(i), OARLOCK_SUMS_32(i + 32)
// Adds the product of 64 rows and `columns` columns over 32 bytes of depth.
#define OARLOCK_DEFINE_WGMMA(columns, operands, ...)                                                            \
  template <Math kMath>                                                                                         \
  OARLOCK_DEVICE void multiply_tiles(Floats<columns / 2>& sums, uint64_t left, uint64_t right) {                \
    if constexpr (kMath == Math::kHalf) {                                                                       \
      asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32.f16.f16 {" operands ", 1, 1, 1, 0, 0;" \
                   : __VA_ARGS__ : "l"(left), "l"(right));                                                      \
    } else {                                                                                                    \
      asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns "k8.f32.tf32.tf32 {" operands ", 1, 1, 1;"      \
                   : __VA_ARGS__ : "l"(left), "l"(right));                                                      \
    }                                                                                                           \
  }
OARLOCK_DEFINE_WGMMA(32, OARLOCK_TEN() "%10, %11, %12, %13, %14, %15}, %16, %17", OARLOCK_SUMS_16(0))
OARLOCK_DEFINE_WGMMA(64, OARLOCK_NAMES_30 "%30, %31}, %32, %33", OARLOCK_SUMS_32(0))
OARLOCK_DEFINE_WGMMA(96, OARLOCK_NAMES_30 OARLOCK_TEN(3) "%40, %41, %42, %43, %44, %45, %46, %47}, %48, %49",
                     OARLOCK_SUMS_32(0), OARLOCK_SUMS_16(32))
OARLOCK_DEFINE_WGMMA(128, OARLOCK_NAMES_60 "%60, %61, %62, %63}, %64, %65", OARLOCK_SUMS_64(0))
OARLOCK_DEFINE_WGMMA(192, OARLOCK_NAMES_90 "%90, %91, %92, %93, %94, %95}, %96, %97",
                     OARLOCK_SUMS_64(0), OARLOCK_SUMS_32(64))
OARLOCK_DEFINE_WGMMA(256, OARLOCK_NAMES_120 "%120, %121, %122, %123, %124, %125, %126, %127}, %128, %129",
                     OARLOCK_SUMS_64(0), OARLOCK_SUMS_64(64))
// clang-format on

}  // namespace oarlock::cuda
