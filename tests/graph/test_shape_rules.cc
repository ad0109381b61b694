// What shape rules keep while sizes are unknown, and what they reject. Results are tested by ONNX's own cases.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/backends/reference/reference.h"
#include "core/base/text.h"
#include "core/graph/ops/image.h"
#include "core/graph/ops/indexing.h"
#include "core/graph/ops/linear.h"
#include "core/graph/ops/lists.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/numeric.h"
#include "core/graph/ops/recurrent.h"
#include "core/graph/ops/search.h"
#include "core/graph/term.h"

namespace oarlock {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr int64_t kFree = kUnknownDim;

struct Fixture {
  Graph graph;
  ShapeTracker builder{graph, reference::evaluate};

  Term input(std::optional<Shape> shape, DType dtype = DType::kFloat32) {
    return {builder, builder.add_input("x", {dtype, shape})};
  }
  Term indices(const Shape& shape) { return input(shape, DType::kInt64); }
  Term ints(std::initializer_list<int64_t> values) { return {builder, builder.ints(values)}; }
};

std::string shape_of(Term term) { return term.type().shape ? concat(*term.type().shape) : "any"; }

TEST_CASE_METHOD(Fixture, "Reshape keeps what can be known") {
  const Term x = input(Shape{kFree, 3, 4});
  CHECK(shape_of(x.reshape({0, -1})) == "[?, 12]");
  CHECK(shape_of(x.reshape({-1, 6})) == "[?, 6]");
  CHECK(shape_of(x.reshape(indices({2}))) == "[?, ?]");
  CHECK(shape_of(x.reshape(indices({kFree}))) == "any");
  CHECK(shape_of(input(std::nullopt).reshape({0, 5})) == "[?, 5]");
  CHECK(shape_of(input(Shape{0, 3, 4}).reshape({0, -1})) == "[0, 12]");
  CHECK_THROWS_WITH(x.reshape({0, 5}), ContainsSubstring("cannot reshape [?, 3, 4] to [0, 5]"));
  CHECK_THROWS_WITH(x.reshape({-1, -1}), ContainsSubstring("only one size may be negative"));
  CHECK_THROWS_WITH(x.reshape({0, 0, 0, 0}), ContainsSubstring("an axis that is not there"));
}

TEST_CASE_METHOD(Fixture, "Static sizes are followed through shape arithmetic") {
  const Term x = input(Shape{kFree, kFree, 384});
  CHECK(x.size(-1).number() == 384.0);
  CHECK(!x.size(1).number());
  CHECK(shape_of(x.reshape(x.ints({x.sizes(0, 2), 12, x.size(2) / 12}))) == "[?, ?, 12, 32]");
}

TEST_CASE_METHOD(Fixture, "Axes that an operator leaves alone stay known") {
  const Term x = input(Shape{kFree, 1, 8});
  CHECK(shape_of(x.slice(1, indices({1}), 5)) == "[?, ?, 8]");
  CHECK(shape_of(x.slice(2, -1, INT64_MIN, -3)) == "[?, 1, 3]");
  CHECK(shape_of(x.slice(2, 1, INT64_MAX, INT64_MAX)) == "[?, 1, 1]");
  CHECK(shape_of(x.squeeze({0})) == "[1, 8]");
  CHECK(shape_of(x.apply(op::Squeeze{})) == "any");
  CHECK(shape_of(x.apply(op::Unsqueeze{}, {indices({2})})) == "[?, ?, ?, ?, ?]");
  CHECK(shape_of(x.reduce(op::ReduceKind::kSum, indices({1}), false)) == "[?, ?]");
  CHECK(shape_of(x.expand(indices({3}))) == "[?, ?, 8]");
  CHECK(shape_of(join({x, input(Shape{5, 2, kFree})}, 1)) == "[5, 3, 8]");
  CHECK(shape_of(x.apply(op::ListSplit{0}).apply(op::ListAt{}, {indices({})})) == "[1, 8]");
}

TEST_CASE_METHOD(Fixture, "A convolution gives the rank and the channels of an unknown input") {
  const op::Conv conv{op::Window::dense({3, 3})};
  const Term weights = input(Shape{16, 4, 3, 3});
  CHECK(shape_of(input(std::nullopt).apply(conv, {weights})) == "[?, ?, ?, 16]");
  CHECK(shape_of(input(Shape{1, 9, kFree, 4}).apply(conv, {weights})) == "[1, 7, ?, 16]");
  CHECK(shape_of(input(Shape{1, 3, 3, 4}).apply(conv, {weights, {}, input(Shape{2, 5, 5, 16})})) == "[2, 5, 5, 16]");
  CHECK_THROWS_WITH(input(Shape{1, 9, 9, 5}).apply(conv, {weights}), ContainsSubstring("channels"));
  CHECK_THROWS_WITH(input(Shape{1, 2, 9, 4}).apply(conv, {weights}), ContainsSubstring("too small"));
  CHECK_THROWS_WITH(input(Shape{1, 9, 9, 4}).apply(conv, {weights, input(Shape{4})}), ContainsSubstring("bias"));
}

TEST_CASE("A window is padded and rounded as its format asks") {
  op::Window window = op::Window::dense({2});
  window.strides = {2};
  window.pads_end = {2};
  window.rounding = op::Rounding::kCeil;
  CHECK(op::place(window, {5}).output == Dims{4});
  window.rounding = op::Rounding::kCeilInside;
  CHECK(op::place(window, {5}).output == Dims{3});
  window.padding = op::Padding::kSameLower;
  CHECK(op::place(window, {5}).pads_begin == Dims{1});
  window.padding = op::Padding::kSameUpper;
  CHECK(op::place(window, {5}).pads_end == Dims{1});
  window.strides = {0};
  CHECK_THROWS_WITH(op::place(window, {5}), ContainsSubstring("strides"));
}

TEST_CASE_METHOD(Fixture, "What would take a kernel out of bounds is rejected") {
  const Term x = input(Shape{2, 3, 4});
  const auto rejects = [](Term first, const Op& op, std::initializer_list<Term> others, const char* cause) {
    CHECK_THROWS_WITH(first.apply(op, others), ContainsSubstring(cause));
  };
  rejects(x, op::Transpose{{0, 1, 1}}, {}, "listed twice");
  rejects(x, op::Concat{0}, {input(Shape{2, 3})}, "cannot be joined");
  rejects(x, op::Split{1}, {ints({2})}, "sum of the parts");
  rejects(x, op::Slice{}, {ints({0}), ints({1, 2})}, "numbers of starts");
  rejects(x, op::Slice{}, {ints({0}), ints({1}), {}, ints({0})}, "step");
  rejects(x, op::Pad{op::PadMode::kEdge}, {ints({-2, 0, 0, 1, 0, 0})}, "cannot be padded");
  rejects(x, op::Expand{}, {ints({-1, 3, 4})}, "negative");
  rejects(x, op::Binary{}, {indices({4})}, "one type");
  rejects(x, op::MatMul{}, {x}, "inner sizes are 4 and 3");
  rejects(x, op::LayerNorm{}, {input(Shape{3})}, "scale must have 4 elements");
  rejects(x, op::TopK{}, {ints({5})}, "cannot take 5");
  rejects(x, op::GatherElements{0}, {indices({2, 4, 4})}, "do not fit");
  rejects(x, op::GatherNd{}, {indices({5, 4})}, "do not fit");
  rejects(x, op::ScatterNd{}, {indices({5, 2}), input(Shape{5, 3})}, "updates");
  rejects(x, op::Resize{{3}}, {ints({8})}, "out of range");
  rejects(x, op::Recurrent{}, {input(Shape{4, 2})}, "gate sizes");
  rejects(ints({0}), op::Range{}, {ints({5}), ints({0})}, "step of 0");
  const Term heads = input(Shape{1, 2, 3, 4});
  rejects(heads, op::Attention{}, {heads, heads, input(Shape{2, 1, 3, 3})}, "mask");
}

TEST_CASE_METHOD(Fixture, "Integers are computed exactly and never trap") {
  const auto values = [](Term term) { return term.constant().to_ints(); };
  using Ints = std::vector<int64_t>;
  CHECK(values(ints({INT64_MIN, -7}) / ints({-1, 2})) == Ints{INT64_MIN, -3});
  CHECK(values(ints({INT64_MIN, -7}) % ints({-1, 2})) == Ints{0, 1});
  CHECK(values(ints({INT64_MAX - 1, -3}).unary(op::UnaryKind::kAbs)) == Ints{INT64_MAX - 1, 3});
  CHECK(values(ints({3, -1}).binary(op::BinaryKind::kPow, ints({39, -3}))) == Ints{4052555153018976267, -1});
  CHECK_THROWS_WITH(ints({1}) / ints({0}), ContainsSubstring("division by zero"));
}

}  // namespace
}  // namespace oarlock
