// What all kernels share: ordering, index arithmetic, and loads and stores that convert to and from float32.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>

#include "core/backends/cuda/module/queue.h"
#include "core/base/checked.h"

#define OARLOCK_DEVICE __device__ __forceinline__

namespace oarlock::cuda {

constexpr unsigned kAllLanes = 0xffffffffU;

// A kernel starts while the one before it still runs. Until this returns it may read weights and nothing else,
// and may not write. Every block must call it, so that the end of a kernel implies the end of all before it.
OARLOCK_DEVICE void wait_for_inputs() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Divides numbers below 2^31 by multiplying.
struct Divisor {
  Divisor() = default;
  Divisor(int divisor) : value(divisor), shift(0) {
    while ((int64_t{1} << shift) < divisor) ++shift;
    multiplier = static_cast<unsigned>((((uint64_t{1} << shift) - divisor) << 32) / divisor + 1);
  }

  OARLOCK_DEVICE int divide(int n) const { return (__umulhi(n, multiplier) + n) >> shift; }
  // Divides `n` in place and returns the remainder.
  OARLOCK_DEVICE int peel(int& n) const {
    const int quotient = divide(n);
    const int remainder = n - quotient * value;
    n = quotient;
    return remainder;
  }

  int value;
  unsigned multiplier, shift;
};

OARLOCK_DEVICE bool is_inside(int index, int size) {
  return static_cast<unsigned>(index) < static_cast<unsigned>(size);
}
OARLOCK_DEVICE int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// N neighbouring elements, moved by as few instructions as can be.
template <class T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Run {
  T at[N];
  OARLOCK_DEVICE T& operator[](int i) { return at[i]; }
  OARLOCK_DEVICE const T& operator[](int i) const { return at[i]; }
};

template <int N>
using Floats = Run<float, N>;

template <class To, class From>
OARLOCK_DEVICE To bits_as(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Halves travel in pairs, so that the compiler never takes a register apart.
template <class T, int N>
using Stored = std::conditional_t<sizeof(T) == 2 && N % 2 == 0, Run<unsigned, (N + 1) / 2>, Run<T, N>>;

template <class T, int N>
OARLOCK_DEVICE Floats<N> widen(const Stored<T, N>& stored) {
  Floats<N> values;
  if constexpr (sizeof(T) == 2 && N % 2 == 0) {
#pragma unroll
    for (int i = 0; i < N / 2; ++i) {
      const float2 pair = __half22float2(bits_as<half2>(stored[i]));
      values[2 * i] = pair.x;
      values[2 * i + 1] = pair.y;
    }
  } else {
#pragma unroll
    for (int i = 0; i < N; ++i) values[i] = stored[i];
  }
  return values;
}

template <class T, int N>
OARLOCK_DEVICE Stored<T, N> narrow(const Floats<N>& values) {
  Stored<T, N> stored;
  if constexpr (sizeof(T) == 2 && N % 2 == 0) {
#pragma unroll
    for (int i = 0; i < N / 2; ++i) stored[i] = bits_as<unsigned>(__floats2half2_rn(values[2 * i], values[2 * i + 1]));
  } else {
#pragma unroll
    for (int i = 0; i < N; ++i) stored[i] = values[i];
  }
  return stored;
}

// Zeros, and no access, unless `valid`.
template <int N, class T>
OARLOCK_DEVICE Stored<T, N> fetch(const T* from, bool valid = true) {
  Stored<T, N> stored = {};
  if (valid) stored = *reinterpret_cast<const Stored<T, N>*>(from);
  return stored;
}

template <int N, class T>
OARLOCK_DEVICE Floats<N> load(const T* from, bool valid = true) {
  return widen<T, N>(fetch<N>(from, valid));
}

template <class T, int N>
OARLOCK_DEVICE void store(T* to, const Floats<N>& values) {
  *reinterpret_cast<Stored<T, N>*>(to) = narrow<T>(values);
}

// A float32 or float16 tensor.
struct FloatArray {
  FloatArray() = default;
  FloatArray(void* memory, DType type) : data(memory), is_half(type == DType::kFloat16) {}

  template <int N>
  OARLOCK_DEVICE Floats<N> get(int index, bool valid = true) const {
    return is_half ? load<N>(static_cast<const half*>(data) + index, valid)
                   : load<N>(static_cast<const float*>(data) + index, valid);
  }
  template <int N>
  OARLOCK_DEVICE void set(int index, const Floats<N>& values) const {
    is_half ? store(static_cast<half*>(data) + index, values) : store(static_cast<float*>(data) + index, values);
  }
  // For the rows whose length is no multiple of N: stores the first `count` values, one by one unless `whole`.
  template <int N>
  OARLOCK_DEVICE void set(int index, const Floats<N>& values, bool whole, int count) const {
    if (whole) return set(index, values);
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (i < count) set(index + i, Floats<1>{values[i]});
    }
  }

  void* data;
  bool is_half;
};

template <int N>
OARLOCK_DEVICE void add_to(Floats<N>& sums, const Floats<N>& values) {
#pragma unroll
  for (int i = 0; i < N; ++i) sums[i] += values[i];
}

OARLOCK_DEVICE unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// Starts to copy 16 bytes from global to shared memory, or zeros unless `valid`. `from` must be valid either way.
OARLOCK_DEVICE void start_copy(uint4* to, const void* from, bool valid = true) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from),
               "r"(valid ? 16 : 0)
               : "memory");
#else
  *to = valid ? *static_cast<const uint4*>(from) : uint4{};
#endif
}

// Waits for the whole block's copies.
OARLOCK_DEVICE void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

OARLOCK_DEVICE void synchronize_cluster() {
#if __CUDA_ARCH__ >= 900
  asm volatile("barrier.cluster.arrive.aligned;\nbarrier.cluster.wait.aligned;" ::: "memory");
#endif
}

// Unlike fmaxf and fminf, these keep a NaN.
OARLOCK_DEVICE float larger(float a, float b) {
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return a > b || a != a ? a : b;
#endif
}

OARLOCK_DEVICE float smaller(float a, float b) {
#if __CUDA_ARCH__ >= 800
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return a < b || a != a ? a : b;
#endif
}

OARLOCK_DEVICE float quick_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

OARLOCK_DEVICE float quick_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

constexpr float kLog2E = 1.44269504F;

}  // namespace oarlock::cuda
