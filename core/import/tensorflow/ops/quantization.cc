// Quantised weights, and the rounding that quantisation-aware training leaves in a graph. The arithmetic stays float32.
#include <cmath>

#include "core/import/tensorflow/call.h"

namespace oarlock::tensorflow {
namespace {

using op::UnaryKind;

// Halves go away from zero.
Term round_away(Term x) {
  return x.unary(UnaryKind::kSign) * (x.unary(UnaryKind::kAbs) + 0.5).unary(UnaryKind::kFloor);
}
Term clamp(Term x, const Operand& low, const Operand& high) { return smaller(larger(x, low), high); }

// Input `index`, shaped for the call's axis of input 0.
Term per_axis(Call& call, size_t index) {
  const int64_t axis = call.integer("axis", -1);
  return axis == -1 ? call.input(index) : call.input(index).along(call.input(0), axis);
}

Term dequantize(Call& call) {
  const Term stored = call.input(0);
  require(is_integer(stored.dtype()), "its input is not quantised");
  const double steps = std::ldexp(1.0, static_cast<int>(8 * size_of(stored.dtype()))) - 1;
  const double lowest = stored.dtype() < DType::kUInt8 ? -(steps + 1) / 2 : 0;
  const Term x = stored.cast(DType::kFloat32);
  const Term low = per_axis(call, 1);
  const Term high = per_axis(call, 2);
  const double narrowing = call.flag("narrow_range") ? 1 : 0;
  const size_t mode = call.choice("mode", {"MIN_COMBINED", "MIN_FIRST", "SCALED"});
  const DType result = call.dtype("dtype", DType::kFloat32);
  if (mode == 2) {
    const Term scale = high / (lowest + steps);
    return (x * (lowest == 0 ? scale : larger(low / (lowest + narrowing), scale))).cast(result);
  }
  const Term scale = (high - low) / steps;
  const Term start = mode == 0 ? low : where(equal(scale, 0), low, round_away(low / scale) * scale);
  return ((x - lowest) * scale + start).cast(result);
}

int bit_count(Call& call) {
  const int64_t bits = call.integer("num_bits", 8);
  require(bits >= 2 && bits <= 32, "num_bits is out of range");
  return static_cast<int>(bits);
}

// The range is nudged so that zero is one of the levels.
Term fake_quantize(Call& call) {
  const Term x = call.input(0);
  const bool has_inputs = call.input_count() > 1;
  const Term low = has_inputs ? call.input(1) : x.scalar(call.real("min", -6));
  const Term high = has_inputs ? call.input(2) : x.scalar(call.real("max", 6));
  const double first = call.flag("narrow_range") ? 1 : 0;
  const double last = std::ldexp(1.0, bit_count(call)) - 1;
  // An empty range gives zeros.
  const Term scale = (high - low) / (last - first);
  const Term inverse = where(equal(scale, 0), 0, (last - first) / (high - low));
  const Term zero = round_away(clamp(first - where(equal(scale, 0), 0, low / scale), first, last));
  const Term start = (first - zero) * scale;
  const Term level = (clamp(x, start, (last - zero) * scale) - start) * inverse - (zero - first);
  return (level + 0.5).unary(UnaryKind::kFloor) * scale;
}

Term quantize_and_dequantize(Call& call) {
  support(call.flag("range_given"), "a range that is measured as it runs");
  const bool is_signed = call.flag("signed_input", true);
  const double narrowing = call.flag("narrow_range") ? 1 : 0;
  const double last = std::ldexp(1.0, bit_count(call) - (is_signed ? 1 : 0)) - 1;
  const double first = is_signed ? narrowing - last - 1 : 0;
  const auto scale_for = [](double level, Term limit) {
    return where(less(0, limit * level), level / limit, HUGE_VAL);
  };
  const Term scale = smaller(scale_for(first, per_axis(call, 1)), scale_for(last, per_axis(call, 2)));
  const Term levels = clamp(call.input(0) * scale, first, last);
  const bool rounds_up = call.choice("round_mode", {"HALF_TO_EVEN", "HALF_UP"}) == 1;
  return (rounds_up ? (levels + 0.5).unary(UnaryKind::kFloor) : levels.unary(UnaryKind::kRound)) / scale;
}

constexpr Conversion kConversions[] = {
    {"Dequantize", dequantize},
    {"FakeQuantWithMinMaxArgs", fake_quantize},
    {"FakeQuantWithMinMaxVars", fake_quantize},
    {"FakeQuantWithMinMaxVarsPerChannel", fake_quantize},
    {"QuantizeAndDequantizeV2", quantize_and_dequantize},
    {"QuantizeAndDequantizeV4", quantize_and_dequantize},
};

}  // namespace

std::span<const Conversion> quantization_conversions() { return kConversions; }

}  // namespace oarlock::tensorflow
