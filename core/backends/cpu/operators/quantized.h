// The operators that quantization.h turns a quantised model into. Only this back end has them.
//
// Quantised tensors stay float32 between steps, holding only values of a grid. A grid is an input of three floats
// (see grid_at), since a model may work it out as it runs.
#pragma once

#include "core/backends/cpu/narrow_matrix.h"
#include "core/graph/op.h"

namespace oarlock::cpu {

// Quantises and dequantises again. Inputs: x, grid.
struct Snap {
  static constexpr std::string_view kName = "Snap";
  static constexpr bool kIsImpure = true;  // The reference back end cannot compute it ahead of a run.
  static constexpr bool kIsPerImage = true;
  void infer(Inference& inference) const;
};

// A product in integers. It has the inputs of `product`, and then kGridInput, which it snaps its data to.
struct QuantizedProduct {
  static constexpr std::string_view kName = "QuantizedProduct";
  static constexpr bool kIsImpure = true;
  static constexpr bool kIsPerImage = true;
  Op product;  // A MatMul with a constant matrix on the right, or a Conv or PlanarConv of one group.
  WeightSteps weight_steps;
  Snaps snaps = {};
  void infer(Inference& inference) const { product.infer(inference); }
};

}  // namespace oarlock::cpu
