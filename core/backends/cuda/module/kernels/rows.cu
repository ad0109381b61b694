// Reductions, softmax and layer normalisation.
#include <bit>
#include <cmath>

#include "core/backends/cuda/module/kernels/common.cuh"

namespace oarlock::cuda {
namespace {

constexpr int kThreads = 256;

struct Arguments {
  Rows rows;
  FloatArray output, input;
  const float *scale, *bias;
  Divisor runs, parts;
  int lines;        // Each is one part of one run of `inner`, for one index of `outer`.
  int team;         // The threads that share a line: a power of two.
  int team_stride;  // The distance between them.
};

OARLOCK_DEVICE float combine(Rows::Kind kind, float a, float b) {
  return kind == Rows::kSum ? a + b : kind == Rows::kMax ? larger(a, b) : kind == Rows::kMin ? smaller(a, b) : a * b;
}

// One thread's share of a line.
template <int kRun>
class Line {
 public:
  OARLOCK_DEVICE explicit Line(const Arguments& a) : a_(a) {
    const int per_block = kThreads / a.team;
    member_ = threadIdx.x / a.team_stride % a.team;
    int outer = blockIdx.x * per_block + (a.team_stride == 1 ? threadIdx.x / a.team : threadIdx.x % per_block);
    exists_ = outer < a.lines;
    result_offset_ = outer * kRun;
    const int inner = a.runs.peel(outer) * kRun;
    const int part = a.parts.peel(outer), share = ceil_div(a.rows.length, a.rows.parts);
    offset_ = outer * a.rows.length * a.rows.inner + inner;
    first_ = part * share + member_;
    end_ = exists_ ? min((part + 1) * share, a.rows.length) : 0;
  }

  // Combines term(x, e) over the line, for each element e of the run. The whole team gets the result.
  template <class Term>
  OARLOCK_DEVICE Floats<kRun> reduce(Rows::Kind kind, const Term& term) const {
    __shared__ Floats<kRun> shared[kThreads];
    Floats<kRun> result;
#pragma unroll
    for (int e = 0; e < kRun; ++e) {
      result[e] = kind == Rows::kSum ? 0 : kind == Rows::kProduct ? 1 : kind == Rows::kMax ? -INFINITY : INFINITY;
    }
    each([&](int, const Floats<kRun>& x) {
#pragma unroll
      for (int e = 0; e < kRun; ++e) result[e] = combine(kind, result[e], term(x[e], e));
    });
    for (int distance = 1; distance < a_.team; distance *= 2) {
      const int other = distance * a_.team_stride;
      if (other >= 32) {
        __syncthreads();
        shared[threadIdx.x] = result;
        __syncthreads();
      }
#pragma unroll
      for (int e = 0; e < kRun; ++e) {
        result[e] =
            combine(kind, result[e],
                    other >= 32 ? shared[threadIdx.x ^ other][e] : __shfl_xor_sync(kAllLanes, result[e], other));
      }
    }
    return result;
  }

  // Writes function(x, e, position) in the place of each x.
  template <class Function>
  OARLOCK_DEVICE void transform(const Function& function) const {
    each([&](int i, Floats<kRun> x) {
#pragma unroll
      for (int e = 0; e < kRun; ++e) x[e] = function(x[e], e, i);
      a_.output.set(offset_ + i * a_.rows.inner, x);
    });
  }

  OARLOCK_DEVICE void write_result(const Floats<kRun>& result) const {
    if (exists_ && member_ == 0) a_.output.set(result_offset_, result);
  }

 private:
  template <class Visit>
  OARLOCK_DEVICE void each(const Visit& visit) const {
    constexpr int kBatch = 4;
#pragma unroll 1
    for (int first = first_; first < end_; first += kBatch * a_.team) {
      Floats<kRun> batch[kBatch];
      const auto read = [&](const auto* input) {
#pragma unroll
        for (int u = 0; u < kBatch; ++u)
          batch[u] = load<kRun>(input + offset_ + min(first + u * a_.team, end_ - 1) * a_.rows.inner);
      };
      a_.input.is_half ? read(static_cast<const half*>(a_.input.data)) : read(static_cast<const float*>(a_.input.data));
#pragma unroll
      for (int u = 0; u < kBatch; ++u) {
        if (first + u * a_.team < end_) visit(first + u * a_.team, batch[u]);
      }
    }
  }

  const Arguments& a_;
  int member_, offset_, result_offset_, first_, end_;
  bool exists_;
};

template <int kRun>
__global__ void __launch_bounds__(kThreads) reduce_lines(const __grid_constant__ Arguments a) {
  const Line<kRun> line(a);
  const auto itself = [](float x, int) { return x; };
  wait_for_inputs();
  Floats<kRun> result = a.rows.kind == Rows::kSum ? line.reduce(Rows::kSum, itself) : line.reduce(a.rows.kind, itself);
#pragma unroll
  for (int e = 0; e < kRun; ++e) result[e] *= a.rows.constant;
  line.write_result(result);
}

__global__ void __launch_bounds__(kThreads) normalize_lines(const __grid_constant__ Arguments a) {
  const Line<1> line(a);
  const auto itself = [](float x, int) { return x; };
  wait_for_inputs();
  if (a.rows.kind == Rows::kLayerNorm) {
    const float mean = line.reduce(Rows::kSum, itself)[0] / a.rows.length;
    const float squares = line.reduce(Rows::kSum, [&](float x, int) { return (x - mean) * (x - mean); })[0];
    const float factor = rsqrtf(squares / a.rows.length + a.rows.constant);
    line.transform([&](float x, int, int i) {
      return (x - mean) * factor * (a.scale != nullptr ? a.scale[i] : 1) + (a.bias != nullptr ? a.bias[i] : 0);
    });
    return;
  }
  const float maximum = line.reduce(Rows::kMax, itself)[0];
  const float total = line.reduce(Rows::kSum, [&](float x, int) { return expf(x - maximum); })[0];
  const float logarithm = logf(total), factor = 1 / total;
  line.transform([&](float x, int, int) {
    return a.rows.kind == Rows::kSoftmax ? expf(x - maximum) * factor : x - maximum - logarithm;
  });
}

constexpr int kHeld = 8;
constexpr int kMaxHeldWarps = 32;

OARLOCK_DEVICE float sum_over_warp(float x) {
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2) x += __shfl_xor_sync(kAllLanes, x, distance);
  return x;
}

// A block holds one row in its registers. Each warp finds its own mean and squared deviation, and Chan's formula
// joins them, so one barrier is enough and no precision is lost to a large mean.
__global__ void __launch_bounds__(kMaxHeldWarps * 32) held_layer_norm(const __grid_constant__ Arguments a) {
  __shared__ Floats<4> moments[kMaxHeldWarps];
  const int length = a.rows.length, column = threadIdx.x * kHeld, warp = threadIdx.x / 32;
  const bool valid = column < length;
  const float count = min(32 * kHeld, length - warp * 32 * kHeld), share = 1 / count, whole_share = 1.F / length;
  const Floats<kHeld> scale = load<kHeld>(a.scale + column, valid && a.scale != nullptr);
  const Floats<kHeld> bias = load<kHeld>(a.bias + column, valid && a.bias != nullptr);
  wait_for_inputs();
  Floats<kHeld> x = a.input.get<kHeld>(blockIdx.x * length + column, valid);
  float sum = 0, squares = 0;
#pragma unroll
  for (int e = 0; e < kHeld; ++e) sum += x[e];
  sum = sum_over_warp(sum);
  const float own_mean = sum * share;
#pragma unroll
  for (int e = 0; e < kHeld; ++e) squares += (x[e] - own_mean) * (x[e] - own_mean);
  squares = sum_over_warp(valid ? squares : 0);
  if (threadIdx.x % 32 == 0) moments[warp] = {sum, own_mean, squares, count};
  __syncthreads();
  sum = squares = 0;
  for (int w = 0; w < blockDim.x / 32; ++w) sum += moments[w][0];
  const float mean = sum * whole_share;
  for (int w = 0; w < blockDim.x / 32; ++w) {
    const Floats<4> other = moments[w];
    squares += other[2] + other[3] * (other[1] - mean) * (other[1] - mean);
  }
  const float factor = rsqrtf(squares * whole_share + a.rows.constant);
#pragma unroll
  for (int e = 0; e < kHeld; ++e) x[e] = (x[e] - mean) * factor * (a.scale != nullptr ? scale[e] : 1) + bias[e];
  if (valid) a.output.set(blockIdx.x * length + column, x);
}

}  // namespace

void enqueue(Queue& queue, const Rows& rows, void* const* data) {
  const bool reduces = rows.kind < Rows::kSoftmax;
  const int run = reduces && rows.inner % 4 == 0 ? 4 : 1;
  const int runs = rows.inner / run;
  const int lines = rows.outer * rows.parts * runs;
  // A team grows until each member has one batch of loads, but leaves neighbouring threads on neighbouring elements.
  const int most = kThreads / std::min<int>(std::bit_floor(unsigned(runs)), 8);
  const int team = std::min<int>(std::bit_ceil(unsigned(ceil_div(ceil_div(rows.length, rows.parts), 4))), most);
  const Arguments arguments = {rows,
                               {data[kOutput], rows.result},
                               {data[kInput], rows.source},
                               static_cast<const float*>(data[kWeights]),
                               static_cast<const float*>(data[kBias]),
                               runs,
                               rows.parts,
                               lines,
                               team,
                               runs == 1 ? 1 : kThreads / team};
  if (rows.kind == Rows::kLayerNorm && rows.length % kHeld == 0 && rows.length >= 128 &&
      rows.length <= kMaxHeldWarps * 32 * kHeld) {
    return queue.launch(held_layer_norm, {rows.outer, round_up(rows.length / kHeld, 32)}, arguments);
  }
  queue.launch(!reduces   ? normalize_lines
               : run == 4 ? reduce_lines<4>
                          : reduce_lines<1>,
               {ceil_div(lines, kThreads / team), kThreads}, arguments);
}

}  // namespace oarlock::cuda
