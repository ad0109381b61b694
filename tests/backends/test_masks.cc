#include <array>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <cmath>

#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

using op::BinaryKind;
using op::UnaryKind;

TEST_CASE("comparisons, logic and choices with any broadcasting") {
  const unsigned seed = GENERATE(range(0U, 40U));
  CAPTURE(seed);
  TestGraph g(seed);
  const Shape whole = seed % 10 == 0 ? Shape{70001} : Shape{g.pick(1, 3), g.pick(1, 5), g.pick({1, 3, 16, 37, 70})};
  const auto any_input = [&] {
    Shape shape = whole;
    for (int64_t& size : shape) size = g.pick(0, 3) == 0 ? 1 : size;
    const Tensor values(DType::kFloat32, shape);
    for (float& value : values.values<float>()) {
      value = std::array{-1.0F, -0.0F, 0.0F, 2.0F, INFINITY, NAN}[static_cast<size_t>(g.pick(0, 5))];
    }
    return g.input(values);
  };
  std::vector<ValueId> masks;
  for (const BinaryKind kind : {BinaryKind::kEqual, BinaryKind::kLess, BinaryKind::kLessEqual}) {
    const ValueId first = any_input();
    masks.push_back(g.binary(kind, first, any_input()));
  }
  masks.push_back(g.unary(UnaryKind::kIsNan, any_input()));
  masks.push_back(g.unary(UnaryKind::kNot, masks[0]));
  for (const BinaryKind kind : {BinaryKind::kAnd, BinaryKind::kOr, BinaryKind::kXor}) {
    masks.push_back(g.binary(kind, masks[1], masks[2]));
  }
  for (const ValueId mask : masks) g.output(mask);
  g.output(g.add(op::Where{}, {masks[1], any_input(), any_input()}));
  check_against_reference(g);
}

TEST_CASE("casts from and to float32") {
  const DType dtype = GENERATE(DType::kBool, DType::kUInt8, DType::kInt8, DType::kInt32, DType::kFloat16);
  const int64_t count = GENERATE(1, 13, 70003);
  CAPTURE(dtype, count);
  TestGraph g;
  const Tensor values = g.random({count}, 300);
  const std::array edges = {-0.5F, 0.0F, 255.9F, -128.9F, 1e-7F, 2049.0F, 7e4F, 3e9F, -3e9F, INFINITY, -INFINITY, NAN};
  // Halves are compared bit by bit, and those of NaN may differ.
  const int64_t used = std::min<int64_t>(count, std::ssize(edges) - (dtype == DType::kFloat16 ? 1 : 0));
  std::copy_n(edges.begin(), used, values.data<float>());
  g.output(g.cast(g.input(values), dtype));
  g.output(g.cast(g.input(g.constant_of(g.cast(g.constant(g.random({std::min<int64_t>(count, 77)}, 300)), dtype))),
                  DType::kFloat32));
  check_against_reference(g, dtype == DType::kFloat16 ? Fallback::kAllowed : Fallback::kForbidden);
}

}  // namespace
}  // namespace oarlock::test
