// Activations, folded into four forms so that every epilogue can hold them all and stay short.
#pragma once

#include <cmath>

#include "core/backends/cuda/module/kernels/common.cuh"

namespace oarlock::cuda {

// Out of line, because it is long and seldom needed.
static __device__ __noinline__ float exact_activation(float x, op::UnaryKind kind, float alpha) {
  switch (kind) {
    case op::UnaryKind::kSigmoid:
      return 1 / (1 + expf(-x));
    case op::UnaryKind::kSwish:
      return x / (1 + expf(-alpha * x));
    case op::UnaryKind::kTanh:
      return tanhf(x);
    case op::UnaryKind::kGelu:
      return 0.5F * x * (1 + erff(x * 0.70710678F));
    default:
      return 0.5F * x * (1 + tanhf(0.79788456F * (x + 0.044715F * x * x * x)));
  }
}

class Activator {
 public:
  Activator() = default;
  Activator(const Activation& activation) : kind_(activation.kind), a_(activation.alpha), b_(activation.beta) {
    switch (kind_) {
      case op::UnaryKind::kIdentity:
        a_ = -INFINITY;
        b_ = INFINITY;
        kind_ = op::UnaryKind::kClip;
        break;
      case op::UnaryKind::kSigmoid:
      case op::UnaryKind::kSwish:
        linear_ = -kLog2E * (kind_ == op::UnaryKind::kSwish ? a_ : 1);
        break;
      case op::UnaryKind::kTanh:
        linear_ = -2 * kLog2E;
        break;
      case op::UnaryKind::kGeluTanh:
        linear_ = -2 * kLog2E * 0.79788456F;
        cubic_ = linear_ * 0.044715F;
        break;
      default:
        break;
    }
  }

  // T is the type that the results will be rounded to. For float16, errors near 1e-6 are allowed.
  template <class T, int N>
  OARLOCK_DEVICE void apply(Floats<N>& values) const {
    if (kind_ == op::UnaryKind::kClip) {
      each(values, [&](float x) { return smaller(larger(x, a_), b_); });
    } else if (kind_ <= op::UnaryKind::kHardSwish) {
      each(values, [&](float x) { return piecewise(x); });
    } else if constexpr (sizeof(T) == 4) {
      each(values, [&](float x) { return exact_activation(x, kind_, a_); });
    } else if (kind_ == op::UnaryKind::kGelu) {
      each(values, quick_gelu);
    } else {
      each(values, [&](float x) { return quick_logistic(x); });
    }
  }

 private:
  template <int N, class Function>
  OARLOCK_DEVICE static void each(Floats<N>& values, const Function& function) {
#pragma unroll
    for (int i = 0; i < N; ++i) values[i] = function(values[i]);
  }

  OARLOCK_DEVICE float piecewise(float x) const {
    const float gate = smaller(larger(a_ * x + b_, 0), 1);
    if (kind_ == op::UnaryKind::kLeakyRelu) return x < 0 ? a_ * x : x;
    return kind_ == op::UnaryKind::kHardSwish ? x * gate : gate;
  }

  OARLOCK_DEVICE float quick_logistic(float x) const {
    const float gate = quick_reciprocal(1 + quick_exp2(x * (linear_ + cubic_ * fminf(x * x, 1e4F))));
    if (kind_ == op::UnaryKind::kTanh) return 2 * gate - 1;
    return kind_ == op::UnaryKind::kSigmoid ? gate : x * gate;
  }

  // From Abramowitz and Stegun's 7.1.26, whose error in erf is 1.5e-7.
  OARLOCK_DEVICE static float quick_gelu(float x) {
    const float t = quick_reciprocal(1 + 0.23164189F * fabsf(x));
    const float series =
        t * (0.127414796F + t * (-0.142248368F + t * (0.710706871F + t * (-0.726576014F + t * 0.530702715F))));
    const float tail = series * quick_exp2(-0.5F * kLog2E * x * x);
    return x * (x < 0 ? tail : 1 - tail);
  }

  op::UnaryKind kind_;
  float a_, b_;
  float linear_ = 0, cubic_ = 0;  // Of the exponent in quick_logistic.
};

}  // namespace oarlock::cuda
