// The arithmetic of recurrent cells. It also compiles for the host, where it is tested.
#pragma once

#include <cmath>

#ifdef __CUDACC__
#define OARLOCK_ANYWHERE __host__ __device__ __forceinline__
#else
#define OARLOCK_ANYWHERE inline
#endif

namespace oarlock::cuda {

OARLOCK_ANYWHERE float logistic(float x) { return 1 / (1 + expf(-x)); }

// Returns one unit's next hidden value. `gate(i)` is the projected input plus the recurrent term, but for a GRU's last
// gate it is the recurrent term plus the reset bias. `projected` points to the unit's input to the first gate.
template <class Gate>
OARLOCK_ANYWHERE float advance_cell(int gates, const Gate& gate, const float* projected, int units, float hidden,
                                    float& cell) {
  if (gates == 1) return tanhf(gate(0));
  if (gates == 3) {
    const float update = logistic(gate(0));
    return (1 - update) * tanhf(projected[units + units] + logistic(gate(1)) * gate(2)) + update * hidden;
  }
  cell = logistic(gate(2)) * cell + logistic(gate(0)) * tanhf(gate(3));
  return logistic(gate(1)) * tanhf(cell);
}

// One time step of a whole batch, given its recurrent terms. A null input stands for zeros.
struct CellUpdate {
  int gates, batch, units;
  const float *projected, *products;  // [batch, gate, unit]
  const float *reset_bias, *hidden, *cell;
  float* next_hidden;
  float *hidden_copy, *next_cell;  // These may be null, and `next_cell` may be `cell`.

  OARLOCK_ANYWHERE int count() const { return batch * units; }

  OARLOCK_ANYWHERE void apply(int index) const {
    const auto read = [](const float* array, int at) { return array != nullptr ? array[at] : 0; };
    const int unit = index % units;
    const int first = (index - unit) * gates + unit;
    const auto gate = [&](int i) {
      const int at = first + i * units;
      return (gates == 3 && i == 2 ? read(reset_bias, unit) : projected[at]) + read(products, at);
    };
    float state = read(cell, index);
    const float result = advance_cell(gates, gate, projected + first, units, read(hidden, index), state);
    next_hidden[index] = result;
    if (hidden_copy != nullptr) hidden_copy[index] = result;
    if (next_cell != nullptr) next_cell[index] = state;
  }
};

}  // namespace oarlock::cuda
