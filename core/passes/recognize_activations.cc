// Rebuilds hard-sigmoid, hard-swish, swish and leaky ReLU from the pieces that some operator sets spell them with.
#include "core/passes/match.h"
#include "core/passes/optimize.h"

namespace oarlock::passes {
namespace {

using op::BinaryKind;
using op::UnaryKind;

// If `value` times `scale` is clip(x + offset, 0, 1 / scale) * scale, returns x and the offset.
std::optional<WithScalar> match_ramp(const Rewriter& rewriter, ValueId value, double scale) {
  const Node* clip = match(rewriter, value, UnaryKind::kClip);
  if (clip == nullptr) return std::nullopt;
  const op::Unary& bounds = *clip->op.as<op::Unary>();
  if (bounds.alpha != 0 || scale <= 0 || !nearly_equal(bounds.beta * scale, 1)) return std::nullopt;
  return match_shifted(rewriter, clip->inputs[0]);
}

ValueId add_ramp(Rewriter& rewriter, UnaryKind kind, const WithScalar& ramp, double scale) {
  return rewriter.unary(kind, ramp.value, static_cast<float>(scale), static_cast<float>(ramp.scalar * scale));
}

// relu6(x + 3) / 6 and x * relu6(x + 3) / 6.
ValueId rebuild_scaled(Rewriter& rewriter, const WithScalar& scaled) {
  if (const auto ramp = match_ramp(rewriter, scaled.value, scaled.scalar)) {
    return add_ramp(rewriter, UnaryKind::kHardSigmoid, *ramp, scaled.scalar);
  }
  const Node* product = match(rewriter, scaled.value, BinaryKind::kMul);
  for (size_t side = 0; product != nullptr && side < 2; ++side) {
    const auto ramp = match_ramp(rewriter, product->inputs[side], scaled.scalar);
    if (ramp && ramp->value == product->inputs[1 - side]) {
      return add_ramp(rewriter, UnaryKind::kHardSwish, *ramp, scaled.scalar);
    }
  }
  return kNoValue;
}

// x * hard_sigmoid(x) and x * sigmoid(a * x).
ValueId rebuild_gated(Rewriter& rewriter, ValueId x, ValueId gate) {
  if (const Node* ramp = match(rewriter, gate, UnaryKind::kHardSigmoid); ramp != nullptr && ramp->inputs[0] == x) {
    const op::Unary& line = *ramp->op.as<op::Unary>();
    return rewriter.unary(UnaryKind::kHardSwish, x, line.alpha, line.beta);
  }
  const Node* sigmoid = match(rewriter, gate, UnaryKind::kSigmoid);
  if (sigmoid == nullptr) return kNoValue;
  if (sigmoid->inputs[0] == x) return rewriter.unary(UnaryKind::kSwish, x, 1);
  const auto scaled = match_scaled(rewriter, sigmoid->inputs[0]);
  if (!scaled || scaled->value != x) return kNoValue;
  return rewriter.unary(UnaryKind::kSwish, x, static_cast<float>(scaled->scalar));
}

}  // namespace

void recognize_activations(Rewriter& rewriter, const Node& node) {
  const ValueId output = node.outputs[0];
  // An activation's parameters are floats, too coarse for float64.
  if (!node.op.is<op::Binary>() || rewriter.dtype(output) == DType::kFloat64) return;
  ValueId rebuilt = kNoValue;
  if (const auto scaled = match_scaled(rewriter, output)) {
    rebuilt = rebuild_scaled(rewriter, *scaled);
  } else if (const auto leaky = match_leaky(rewriter, output)) {
    rebuilt = rewriter.unary(UnaryKind::kLeakyRelu, leaky->value, static_cast<float>(leaky->scalar));
  } else if (match(rewriter, output, BinaryKind::kMul) != nullptr) {
    rebuilt = rebuild_gated(rewriter, node.inputs[0], node.inputs[1]);
    if (rebuilt == kNoValue) rebuilt = rebuild_gated(rewriter, node.inputs[1], node.inputs[0]);
  }
  if (rebuilt != kNoValue) rewriter.replace(output, rebuilt);
}

}  // namespace oarlock::passes
