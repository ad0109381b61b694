// Convolutions and matrix products.
//
// Images in the IR are always channels-last, [N, spatial..., C]. An importer puts transposes around each
// image operator of a channels-first format, and the passes cancel them.
#pragma once

#include "core/graph/ops/elementwise.h"
#include "core/graph/ops/window.h"

namespace oarlock::op {

// The operators below share their input slots and their epilogue:
//
//   output = activation(product + bias + residual)
//
// The bias is one-dimensional and follows the last axis. The residual is fused where shapes may still be
// unknown, so it broadcasts against the product in both directions, though nearly always the two are alike.
constexpr size_t kDataInput = 0;
constexpr size_t kWeightInput = 1;
constexpr size_t kBiasInput = 2;      // Optional.
constexpr size_t kResidualInput = 3;  // Optional.

// Weights are [out channels, in channels / groups, kernel...].
struct Conv {
  static constexpr std::string_view kName = "Conv";
  static constexpr bool kIsPerImage = true;
  Window window;
  int64_t groups = 1;
  Unary activation = {};
  void infer(Inference& inference) const;
};

// Weights are [in channels, out channels / groups, kernel...]. Padding is cut from the result.
struct ConvTranspose {
  static constexpr std::string_view kName = "ConvTranspose";
  static constexpr bool kIsPerImage = true;
  Window window;
  int64_t groups = 1;
  Dims output_padding = {};  // Added at the end of each spatial axis; empty means none.
  Dims output_size = {};     // If not empty, the padding is what gives this spatial size, split by window.padding.
  Unary activation = {};

  // Like place(). The pads may come out negative, which extends the result.
  Placement place(const Dims& input) const;
  void infer(Inference& inference) const;
};

// numpy's matmul, for inputs of at least two axes; leading axes broadcast.
struct MatMul {
  static constexpr std::string_view kName = "MatMul";
  bool transpose_a = false;
  bool transpose_b = false;
  Unary activation = {};
  void infer(Inference& inference) const;
};

// softmax(scale * q k' + mask) v.
// Inputs: q [B, H, S, D], k [B, H, T, D], v [B, H, T, E], and optionally a float mask that broadcasts to
// [B, H, S, T]. Output: [B, H, S, E]. With `heads_inner`, q, k, v and the output all have axes 1 and 2 swapped,
// which is how projections leave them. B and H broadcast between q, k and v. A query whose keys are all masked with
// minus infinity gives zeros, or without `clears_masked_rows` NaN, as a plain softmax does.
struct Attention {
  static constexpr std::string_view kName = "Attention";
  float scale = 1;
  bool heads_inner = false;
  bool clears_masked_rows = true;
  void infer(Inference& inference) const;
};

}  // namespace oarlock::op
