// Kernels that read where a table tells them to.
#include "core/backends/cuda/module/kernels/common.cuh"

namespace oarlock::cuda {
namespace {

constexpr int kThreads = 256;

struct GatherArguments {
  Gather gather;
  void* output;
  const void *input, *indices;
  int* fault;
  Divisor units, count;
  int total;
};

template <class Unit>
__global__ void gather_rows(const __grid_constant__ GatherArguments a) {
  int outer = thread_index();
  const int unit = a.units.peel(outer);
  const int position = a.count.peel(outer);
  wait_for_inputs();
  if (thread_index() >= a.total) return;
  int64_t index = a.gather.index_type == DType::kInt64 ? static_cast<const int64_t*>(a.indices)[position]
                                                       : static_cast<const int*>(a.indices)[position];
  if (index < 0) index += a.gather.size;
  Unit value = {};
  if (index >= 0 && index < a.gather.size) {
    value = static_cast<const Unit*>(a.input)[(int64_t{outer} * a.gather.size + index) * a.units.value + unit];
  } else {
    *a.fault = a.gather.tag;
  }
  static_cast<Unit*>(a.output)[thread_index()] = value;
}

struct ResampleArguments {
  Resample resample;
  FloatArray output, input;
  const Resample::Tap *row_taps, *column_taps;
  Divisor runs, width, height;
  int total;
};

template <int kRun>
__global__ void resample_pixels(const __grid_constant__ ResampleArguments a) {
  const Resample& p = a.resample;
  int outer = thread_index();
  const int inner = a.runs.peel(outer) * kRun;
  const Resample::Tap* across = a.column_taps + a.width.peel(outer) * p.x.taps;
  const Resample::Tap* down = a.row_taps + a.height.peel(outer) * p.y.taps;
  wait_for_inputs();
  if (thread_index() >= a.total) return;
  Floats<kRun> sum = {};
  for (int i = 0; i < p.y.taps; ++i) {
    for (int j = 0; j < p.x.taps; ++j) {
      const float weight = down[i].weight * across[j].weight;
      const int pixel = (outer * p.y.input + down[i].index) * p.x.input + across[j].index;
      const Floats<kRun> value = a.input.get<kRun>(pixel * p.inner + inner, weight != 0);
#pragma unroll
      for (int e = 0; e < kRun; ++e) sum[e] += weight * value[e];
    }
  }
  a.output.set(thread_index() * kRun, sum);
}

}  // namespace

void enqueue(Queue& queue, const Gather& gather, void* const* data) {
  const int unit = gather.row_bytes % 16 == 0 ? 16 : gather.row_bytes % 4 == 0 ? 4 : 1;
  const int units = static_cast<int>(gather.row_bytes / unit);
  const int total = gather.outer * gather.count * units;
  queue.launch(unit == 16  ? gather_rows<uint4>
               : unit == 4 ? gather_rows<unsigned>
                           : gather_rows<uint8_t>,
               Grid::covering(total, kThreads),
               GatherArguments{gather, data[kOutput], data[kInput], data[Gather::kIndices],
                               static_cast<int*>(data[Gather::kFault]), units, gather.count, total});
}

void enqueue(Queue& queue, const Resample& resample, void* const* data) {
  const int run = resample.inner % 4 == 0 ? 4 : 1;
  const int total = resample.outer * resample.y.output * resample.x.output * (resample.inner / run);
  queue.launch(run == 4 ? resample_pixels<4> : resample_pixels<1>, Grid::covering(total, kThreads),
               ResampleArguments{resample,
                                 {data[kOutput], resample.result},
                                 {data[kInput], resample.source},
                                 static_cast<const Resample::Tap*>(data[Resample::kRowTaps]),
                                 static_cast<const Resample::Tap*>(data[Resample::kColumnTaps]),
                                 resample.inner / run,
                                 resample.x.output,
                                 resample.y.output,
                                 total});
}

}  // namespace oarlock::cuda
