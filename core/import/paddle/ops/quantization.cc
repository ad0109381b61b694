// PaddleSlim's operators, which simulate integers in floating point. A scale is the largest magnitude.

#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

using enum op::UnaryKind;

double largest_integer(int64_t bits) {
  if (bits < 2 || bits > 16) Call::unsupported("integers of ", bits, " bits");
  return (1 << (bits - 1)) - 1;
}

double read_range(Call& call) {
  call.ignore({"qmin", "window_size", "Iter", "InAccum", "InState", "ZeroPoint"});
  return call.real("qmax", largest_integer(call.integer("bit_length", 8)));
}

// Never zero, so that a tensor of zeros can be divided by it.
Term step_of(Call& call, Term scale) { return larger(scale / read_range(call), 1e-30); }

// The cast changes no value. It marks the chain for back ends that compute in integers.
Term to_integers(Call& call, Term x, Term step, int64_t default_rounding) {
  const auto range = static_cast<float>(read_range(call));
  const float lowest = call.integer("round_type", default_rounding) == 0 ? -range - 1 : -range;
  const Term integers = (x / step).unary(kRound).unary(kClip, lowest, range);
  return integers.cast(range <= INT8_MAX ? DType::kInt8 : DType::kInt32).cast(x.dtype());
}

void set_quantized(Call& call, Term scale) {
  const Term step = step_of(call, scale);
  const Term integers = to_integers(call, call.term("X"), step, 1);
  call.set_output("Out", call.type().find("dequantize") == std::string_view::npos ? integers : integers * step);
  call.set_optional("OutScale", scale.flat());
}

void with_saved_scale(Call& call) { set_quantized(call, call.term("InScale").reshape(Dims())); }
void with_own_scale(Call& call) {
  set_quantized(call, call.term("X").unary(kAbs).reduce(op::ReduceKind::kMax, {}, false));
}

void with_channel_scales(Call& call) {
  const Term x = call.term("X");
  Dims others = axis_range(0, x.rank());
  others.erase(normalize_axis(call.integer("quant_axis", 0), x.rank()));
  set_quantized(call, x.unary(kAbs).reduce(op::ReduceKind::kMax, x.ints(others.span()), true));
}

void observe(Call& call) {
  call.ignore({"InAccum", "InState"});
  call.set_output("Out", call.term("X"));
}

void dequantize(Call& call) {
  const Term factor = call.term("Scale").reshape(Dims()) / call.real("max_range", 127);
  call.set_output("Out", call.term("X").cast(factor.dtype()) * factor);
}

// One scale is that of weights. With two, x is a layer's output, and the second is that of the layer's input.
void dequantize_channels(Call& call) {
  const Terms scales = call.terms("Scales");
  std::vector<int64_t> bits = call.integers("quant_bits");
  bits.resize(2, 8);
  const int64_t weight_axis = call.integer("quant_axis", 0);
  const int64_t output_axis = call.integer("x_num_col_dims", 1) > 1 ? -1 : 1;
  const Term x = call.term("X").cast(scales[0].dtype());
  Term factor = scales[0] / largest_integer(bits[0]);
  if (scales.size() > 1) factor = factor * scales[1].reshape(Dims()) / largest_integer(bits[1]);
  call.set_output("Out", x * factor.along(x, scales.size() > 1 ? output_axis : weight_axis));
}

// Paddle's kernels ignore the zero point.
void linear(Call& call) {
  const Term x = call.term("X");
  const int64_t axis = call.integer("quant_axis", 0);
  const Term scale = call.term("Scale");
  const Term step = step_of(call, axis < 0 ? scale.reshape(Dims()) : scale.along(x, axis));
  call.ignore({"round_type"});
  if (call.flag("only_observer") && axis < 0) return call.set_output("Y", x);
  call.set_output("Y", call.type() == "quantize_linear" ? to_integers(call, x, step, 0) : x.cast(step.dtype()) * step);
}

constexpr Conversion kConversions[] = {
    {"fake_quantize_abs_max", with_own_scale},
    {"fake_quantize_dequantize_abs_max", with_own_scale},
    {"fake_quantize_range_abs_max", with_saved_scale},
    {"fake_quantize_moving_average_abs_max", with_saved_scale},
    {"fake_quantize_dequantize_moving_average_abs_max", with_saved_scale},
    {"fake_channel_wise_quantize_abs_max", with_channel_scales},
    {"fake_channel_wise_quantize_dequantize_abs_max", with_channel_scales},
    {"moving_average_abs_max_scale", observe},
    {"fake_dequantize_max_abs", dequantize},
    {"fake_channel_wise_dequantize_max_abs", dequantize_channels},
    {"quantize_linear", linear},
    {"dequantize_linear", linear},
};

}  // namespace

std::span<const Conversion> quantization_conversions() { return kConversions; }

}  // namespace oarlock::paddle
