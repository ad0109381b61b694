// One direction of a recurrent layer. The part that does not recur, x W' + bias, is a MatMul in front of it.
#pragma once

#include "core/graph/ops/elementwise.h"

namespace oarlock::op {

// With a = the step's projected input + h R', split into the gates in the order shown:
enum class Cell : uint8_t {
  kPlain,  // h = f(a)
  kGru,    // (z, r, n): h = (1 - f(z)) * g(n) + f(z) * h, where n's recurrent term is (f(r) * h) Rn' + reset bias
  kLstm,   // (i, o, f, c): cell = f(f) * cell + f(i) * g(c); h = f(o) * h(cell)
};

// For T steps, a batch of B, H units and G gates. Outputs: every h [T, B, H], the last h [B, H], the last cell [B, H].
struct Recurrent {
  static constexpr std::string_view kName = "Recurrent";
  static constexpr size_t kProjectedInput = 0;  // [T, B, G * H]
  static constexpr size_t kWeightInput = 1;     // R, [G * H, H]. The inputs after it are optional.
  static constexpr size_t kHiddenInput = 2;     // The first h, [B, H]; otherwise zeros.
  static constexpr size_t kCellInput = 3;       // Likewise.
  static constexpr size_t kLengthsInput = 4;    // Integers [B]. Past its length, a sequence's h is output as zeros.
  static constexpr size_t kResetBiasInput = 5;  // [H]
  static constexpr size_t kPeepholeInput = 6;   // [3 * H], times the cell, added to i, o (the new cell) and f.
  // int64 [B + 1], in place of lengths. The sequences are then stacked with no padding (see ops/sequence.h), and the
  // projected input and every h are [rows, 1, ...].
  static constexpr size_t kOffsetsInput = 7;

  Cell cell = Cell::kLstm;
  bool reverse = false;      // Each sequence runs from its own last step to its first.
  bool reset_after = false;  // kGru: n's recurrent term is f(r) * (h Rn' + reset bias), as in cuDNN and PyTorch.
  bool update_takes_candidate = false;  // kGru: f(z) and 1 - f(z) change places, as in Paddle.
  bool coupled = false;                 // kLstm: the forget gate is 1 - f(i).
  float clip = 0;                       // If positive, it bounds the magnitude of what enters f and g.
  Unary f = {UnaryKind::kSigmoid};
  Unary g = {UnaryKind::kTanh};
  Unary h = {UnaryKind::kTanh};

  int64_t gates() const { return cell == Cell::kLstm ? 4 : cell == Cell::kGru ? 3 : 1; }
  void infer(Inference& inference) const;
};

}  // namespace oarlock::op
