// Small patterns that several passes look for.
#pragma once

#include <optional>

#include "core/passes/rewriter.h"

namespace oarlock {

// The node that makes `value`, if it is this kind of Unary or Binary.
const Node* match(const Rewriter& rewriter, ValueId value, op::UnaryKind kind);
const Node* match(const Rewriter& rewriter, ValueId value, op::BinaryKind kind);

// `value` as some other value combined with one floating-point number. The number never adds axes.
struct WithScalar {
  ValueId value;
  double scalar;
};
// value * scalar, from a multiplication either way round or a division.
std::optional<WithScalar> match_scaled(const Rewriter& rewriter, ValueId value);
// value + scalar, from an addition either way round or a subtraction.
std::optional<WithScalar> match_shifted(const Rewriter& rewriter, ValueId value);
// value where it is positive and value * scalar elsewhere, from a PRelu.
std::optional<WithScalar> match_leaky(const Rewriter& rewriter, ValueId value);
// value to the power of scalar.
std::optional<WithScalar> match_power(const Rewriter& rewriter, ValueId value);

// Equal but for the rounding of an exporter that works in float32.
bool nearly_equal(double a, double b);

// The activation of a Conv, ConvTranspose or MatMul, or null for any other operator.
const op::Unary* activation_of(const Op& op);
// The same operator with another activation.
Op with_activation(const Op& op, const op::Unary& activation);
// The Conv, ConvTranspose or MatMul that makes `value`, if it has no activation yet and no other reader.
const Node* match_open_product(const Rewriter& rewriter, ValueId value);

}  // namespace oarlock
