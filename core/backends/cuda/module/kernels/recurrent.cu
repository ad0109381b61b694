// Recurrent layers: one kernel for a whole layer, and one for what follows each of cuBLASLt's products.
#include "core/backends/cuda/module/cell.h"
#include "core/backends/cuda/module/kernels/common.cuh"

namespace oarlock::cuda {
namespace {

struct Arguments {
  Recurrent layer;
  float* data[kSlots];
};

// A block takes one sequence through all its steps, with the state in shared memory.
__global__ void __launch_bounds__(1024) recur(const __grid_constant__ Arguments a) {
  const Recurrent& layer = a.layer;
  const int units = layer.units, width = layer.gates * units;
  extern __shared__ uint4 shared[];
  float* hidden = reinterpret_cast<float*>(shared);
  float* cell = hidden + units;
  float* products = cell + units;
  const auto state = [&](int slot, int unit) { return a.data[slot] + blockIdx.x * units + unit; };

  wait_for_inputs();
  for (int u = threadIdx.x; u < units; u += blockDim.x) {
    hidden[u] = a.data[Recurrent::kFirstHidden] != nullptr ? *state(Recurrent::kFirstHidden, u) : 0;
    cell[u] = a.data[Recurrent::kFirstCell] != nullptr ? *state(Recurrent::kFirstCell, u) : 0;
  }
  for (int step = 0; step < layer.steps; ++step) {
    const int row = (layer.reverse ? layer.steps - 1 - step : step) * layer.batch + blockIdx.x;
    const float* projected = a.data[kInput] + row * width;
    __syncthreads();
    for (int i = threadIdx.x; i < width; i += blockDim.x) {
      // A GRU's last gate keeps its two terms apart.
      const bool is_reset = layer.gates == 3 && i >= 2 * units;
      const float* bias = a.data[Recurrent::kResetBias];
      const float start = !is_reset ? projected[i] : bias != nullptr ? bias[i - 2 * units] : 0;
      float sum = 0;
#pragma unroll 16
      for (int k = 0; k < units; ++k) sum += hidden[k] * a.data[kWeights][k * width + i];
      products[i] = start + sum;
    }
    __syncthreads();
    for (int u = threadIdx.x; u < units; u += blockDim.x) {
      const auto gate = [&](int index) { return products[index * units + u]; };
      hidden[u] = advance_cell(layer.gates, gate, projected + u, units, hidden[u], cell[u]);
      a.data[kOutput][row * units + u] = hidden[u];
    }
  }
  for (int u = threadIdx.x; u < units; u += blockDim.x) {
    if (a.data[Recurrent::kLastHidden] != nullptr) *state(Recurrent::kLastHidden, u) = hidden[u];
    if (a.data[Recurrent::kLastCell] != nullptr) *state(Recurrent::kLastCell, u) = cell[u];
  }
}

__global__ void update_cells(const __grid_constant__ CellUpdate update) {
  wait_for_inputs();
  if (thread_index() < update.count()) update.apply(thread_index());
}

}  // namespace

void enqueue(Queue& queue, const CellUpdate& update) {
  queue.launch(update_cells, Grid::covering(update.count(), 256), update);
}

void enqueue(Queue& queue, const Recurrent& recurrent, void* const* data) {
  Arguments arguments = {recurrent};
  for (int slot = 0; slot < kSlots; ++slot) arguments.data[slot] = static_cast<float*>(data[slot]);
  const int threads = std::min(round_up(recurrent.gates * recurrent.units, 32), 1024);
  queue.launch(recur, {recurrent.batch, threads, (recurrent.gates + 2) * recurrent.units * 4}, arguments);
}

}  // namespace oarlock::cuda
