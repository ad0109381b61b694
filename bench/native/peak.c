// Independent chains of multiply-adds on the widest vectors that the compiler was allowed.
#ifdef __AVX512F__
#define VECTOR_BYTES 64
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

typedef float vector __attribute__((vector_size(VECTOR_BYTES)));

// Enough to hide the latency of two units, and few enough for 16 registers.
enum { kChains = 12, kSteps = 1 << 21 };

static volatile float opaque = 0.5F;

// Returns the number of floating-point operations that it did.
double multiply_and_add(void) {
  const vector half = (vector){0} + opaque;
  vector sums[kChains];
  for (int chain = 0; chain < kChains; ++chain) sums[chain] = half + opaque;
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (int chain = 0; chain < kChains; ++chain) sums[chain] = sums[chain] * half + half;
  }
  vector total = half;
  for (int chain = 0; chain < kChains; ++chain) total += sums[chain];
  for (unsigned lane = 0; lane < VECTOR_BYTES / sizeof(float); ++lane) opaque = 0.5F + 0 * total[lane];
  return 2.0 * kChains * kSteps * VECTOR_BYTES / sizeof(float);
}
