#pragma once

#include "core/backends/cuda/module/kernels/common.cuh"

namespace oarlock::cuda {

// The shape of an unrolled depthwise kernel: a thread takes four channels of kStrip neighbouring outputs.
template <int kKernel, int kStrip, int kStride>
struct DepthwiseShape {
  static constexpr int kernel = kKernel, strip = kStrip;
  static constexpr int kColumns = (kStrip - 1) * kStride + kKernel;

  // Adds the windows to `sums`. input(row, column) and weights(tap) give four channels.
  template <class Input, class Weights>
  OARLOCK_DEVICE static void accumulate(Floats<4> (&sums)[kStrip], const Input& input, const Weights& weights) {
#pragma unroll
    for (int row = 0; row < kKernel; ++row) {
      Floats<4> line[kColumns];
#pragma unroll
      for (int column = 0; column < kColumns; ++column) line[column] = input(row, column);
#pragma unroll
      for (int column = 0; column < kKernel; ++column) {
        const Floats<4> weight = weights(row * kKernel + column);
#pragma unroll
        for (int i = 0; i < kStrip * 4; ++i)
          sums[i / 4][i % 4] += line[i / 4 * kStride + column][i % 4] * weight[i % 4];
      }
    }
  }
};

// Keeps the weights of a small window in registers, and reads those of a larger one as they are needed.
template <int kKernel>
class TapWeights {
 public:
  OARLOCK_DEVICE TapWeights(const float* weights, int pitch) : weights_(weights), pitch_(pitch) {
    if constexpr (kKernel == 3) {
#pragma unroll
      for (int tap = 0; tap < 9; ++tap) held_[tap] = load<4>(weights + tap * pitch);
    }
  }
  OARLOCK_DEVICE Floats<4> operator()(int tap) const {
    if constexpr (kKernel == 3) {
      return held_[tap];
    } else {
      return load<4>(weights_ + tap * pitch_);
    }
  }

 private:
  const float* weights_;
  int pitch_;
  Floats<4> held_[9];
};

}  // namespace oarlock::cuda
