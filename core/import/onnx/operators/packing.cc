// Pack and Unpack regroup digits: codes into numbers, numbers into bits, and bits into words.
#include <array>
#include <bit>

#include "core/import/onnx/operator_table.h"

namespace oarlock::onnx {
namespace {

struct Code {
  int64_t radix = 0;
  int64_t group = 1;  // Codes in one number.
  int64_t bits = 0;   // Bits in one number.
};

Code read_code(SourceNode& node) {
  Code code;
  if (node.has("bits")) {
    code.radix = int64_t{1} << std::clamp<int64_t>(node.integer("bits"), 0, 9);
  } else {
    code = {node.integer("radix"), node.integer("group_size")};
  }
  require(code.radix >= 2 && code.radix <= 256 && code.group >= 1, "its bits, radix or group size is out of range");
  int64_t limit = 1;
  for (int64_t i = 0; i < code.group; ++i, limit *= code.radix)
    require(limit <= INT64_MAX / code.radix, "a group is too large");
  code.bits = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(limit - 1)));
  return code;
}

Term place_values(Term x, int64_t radix, int64_t digits) {
  return combine(op::BinaryKind::kPow, radix, count_to(x.ints({digits})));
}

// Along the last axis, each run of `digits` becomes one number. The first digit is the least significant.
Term from_digits(Term x, int64_t radix, int64_t digits) {
  const Term numbers = (x.size(-1) + (digits - 1)) / digits;
  const Term runs = x.pad(-1, 0, numbers * digits - x.size(-1)).reshape(x.ints({x.sizes(0, -1), numbers, digits}));
  return (runs * place_values(x, radix, digits)).sum(-1);
}

Term to_digits(Term x, int64_t radix, int64_t digits) {
  const Term runs = x.unsqueeze({-1}) / place_values(x, radix, digits) % radix;
  return runs.reshape(x.ints({x.sizes(0, -1), x.size(-1) * digits}));
}

int64_t word_bits(DType dtype) {
  require(dtype == DType::kUInt8 || dtype == DType::kUInt32, "packed words must be uint8 or uint32");
  return dtype == DType::kUInt8 ? 8 : 32;
}

Term pack(SourceNode& node) {
  const Code code = read_code(node);
  const int64_t axis = node.integer("axis", -1);
  const DType dtype = node.dtype("output_type", DType::kUInt8);
  const Term numbers = from_digits(node.input(0).move_axis(axis, -1).cast(DType::kInt64), code.radix, code.group);
  return from_digits(to_digits(numbers, 2, code.bits), 2, word_bits(dtype)).cast(dtype).move_axis(-1, axis);
}

Term unpack(SourceNode& node) {
  const Code code = read_code(node);
  const int64_t axis = node.integer("axis", -1);
  const Term bits =
      to_digits(node.input(0).move_axis(axis, -1).cast(DType::kInt64), 2, word_bits(node.input(0).dtype()));
  const Term codes = to_digits(from_digits(bits, 2, code.bits), code.radix, code.group);
  return codes.slice(-1, 0, node.input(1)).cast(DType::kUInt8).move_axis(-1, axis);
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Pack", pack},
    {"Unpack", unpack},
});

}  // namespace

std::span<const Operator> packing_operators() { return kOperators; }

}  // namespace oarlock::onnx
