// What graphs are lowered to. None of this needs a GPU.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include "core/backends/cuda/view.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/recurrent.h"
#include "core/graph/ops/search.h"
#include "tests/cuda/plans.h"

namespace oarlock::cuda {
namespace {

using op::BinaryKind;
using op::UnaryKind;
using test::TestGraph;

TEST_CASE("a mobile network reads the caller's image and writes the caller's output") {
  TestGraph g;
  const ValueId x = g.relu(g.conv(g.to_channels_last(g.input({1, 3, 32, 32}), 4), 16, 3, 2));
  const ValueId wide = g.relu(g.conv(g.relu(g.conv(x, 96, 1)), 96, 3, 1, 96));
  g.output(g.binary(BinaryKind::kAdd, g.conv(wide, 16, 1), x));
  const Plan plan = plan_of(g);
  REQUIRE(outline(plan) == "Stem ExpandDepthwise Gemm");
  CHECK(plan.steps[0].places[kInput].buffer == plan.input_buffers[0]);
  CHECK(plan.steps[0].step.stem.result == DType::kFloat16);
  CHECK(plan.steps[2].places[kOutput].buffer == plan.output_buffers[0]);
  CHECK(plan.steps[2].step.gemm.result == DType::kFloat32);
  for (const PlannedStep& step : plan.steps) CHECK(!step.step.fresh_weights);
}

TEST_CASE("a tensor with two readers is not fused away") {
  TestGraph g;
  const ValueId wide = g.conv(g.input({1, 8, 8, 8}), 32, 1);
  g.output(g.conv(wide, 32, 3, 1, 32));
  g.output(wide);
  CHECK(outline(plan_of(g, Math::kExact)) == "Gemm Depthwise");
}

TEST_CASE("a projected shortcut joins the product that it is added to") {
  TestGraph g;
  const ValueId x = g.input({1, 8, 8, 16});
  const ValueId branch = g.conv(g.relu(g.conv(x, 8, 3, 2)), 32, 1);
  g.output(g.relu(g.binary(BinaryKind::kAdd, branch, g.conv(x, 32, 1, 2))));
  CHECK(outline(plan_of(g, Math::kTf32)) == "Gemm GemmPair");
}

TEST_CASE("attention reads its three projections from one product") {
  TestGraph g;
  const ValueId x = g.input({2, 10, 32});
  const auto project = [&] { return g.reshape(g.add(op::MatMul{}, {x, g.weights({32, 32})}), {0, 0, 4, 8}); };
  g.output(g.add(op::Attention{1, true}, {project(), project(), project()}));
  const Plan plan = plan_of(g, Math::kExact);
  REQUIRE(outline(plan) == "Gemm Attention");
  CHECK(plan.steps[0].step.gemm.outputs == 96);
  CHECK(plan.steps[1].step.attention.strides[Attention::kKey].row == 96);
  CHECK(plan.steps[1].places[Attention::kValue].offset == 64 * sizeof(float));
}

TEST_CASE("attention is told whether to clear wholly masked rows") {
  const bool clears = GENERATE(false, true);
  TestGraph g;
  const ValueId x = g.input({1, 1, 4, 8});
  g.output(g.add(op::Attention{.clears_masked_rows = clears}, {x, x, x, g.input({4, 4})}));
  CHECK(plan_of(g, Math::kExact).steps.at(0).step.attention.clears_masked_rows == clears);
}

// As transformers exports BERT without a mask or token types: both are constants, expanded to the batch.
TEST_CASE("an encoder at batch 32 leaves nothing to the host, and does not expand its mask") {
  TestGraph g;
  const ValueId ids = g.cast(g.free_input({32, 128}), DType::kInt64);
  const ValueId sizes = g.add(op::ShapeOf{}, {ids});
  const auto expand = [&](DType type, const Shape& shape, ValueId to) {
    return g.add(op::Expand{}, {g.constant(Tensor::zeros(type, shape)), to});
  };
  const ValueId types = g.add(op::Gather{0}, {g.weights({2, 128}), expand(DType::kInt64, {1, 128}, sizes)});
  const ValueId x = g.binary(BinaryKind::kAdd, g.add(op::Gather{0}, {g.weights({10, 128}), ids}), types);
  const ValueId batch = g.add(op::Gather{0}, {sizes, g.ints({0})});
  const ValueId allowed = expand(DType::kBool, {1, 1, 128, 1}, g.add(op::Concat{0}, {batch, g.ints({1, 128, 128})}));
  const ValueId mask = g.add(op::Where{}, {allowed, g.scalar(0, DType::kFloat32), g.scalar(-1, DType::kFloat32)});
  const ValueId heads = g.reshape(g.add(op::MatMul{}, {x, g.weights({128, 128})}), {0, 0, 2, 64});
  g.output(g.add(op::Attention{1, true}, {heads, heads, heads, mask}));
  const Plan plan = plan_of(g);
  REQUIRE(outline(plan) == "Map Gather Gather Map Map Gemm Attention Map");
  CHECK(plan.buffers[plan.steps[6].places[Attention::kMask].buffer].bytes == 128 * sizeof(float));
}

TEST_CASE("weights that a run computes are packed in the run, and not fetched early") {
  TestGraph g;
  g.output(g.add(op::MatMul{}, {g.input({4, 8}), g.input({8, 6})}));
  const Plan plan = plan_of(g, Math::kExact);
  REQUIRE(outline(plan) == "Pack Gemm");
  CHECK(plan.steps[1].step.fresh_weights);
}

TEST_CASE("elementwise operators and views become one step, which stays in float32 if its inputs are") {
  TestGraph g;
  const ValueId x = g.transpose(g.input({4, 6}), {1, 0});
  const ValueId mask = g.binary(BinaryKind::kMul, g.unary(UnaryKind::kAbs, x), g.scalar(-1e30, DType::kFloat32));
  g.output(g.add(op::Concat{0}, {mask, g.input({6, 4})}));
  const Plan plan = plan_of(g);
  REQUIRE(outline(plan) == "Map Map Map");
  CHECK(plan.steps[0].step.map.instruction_count == 2);
  CHECK(plan.steps[0].step.map.operands[kOutput].type == DType::kFloat32);
}

TEST_CASE("operators without a kernel cost one copy each way") {
  TestGraph g;
  const ValueId x = g.add(op::MatMul{}, {g.input({4, 8}), g.weights({8, 8})});
  const ValueId both = g.binary(BinaryKind::kAdd, g.unary(UnaryKind::kAtan, x), g.unary(UnaryKind::kAsinh, x));
  g.output(g.add(op::MatMul{}, {both, g.weights({8, 8})}));
  CHECK(outline(plan_of(g, Math::kExact)) == "Gemm download host host host upload Gemm");
}

TEST_CASE("what follows a shape that depends on data runs on the host") {
  TestGraph g;
  g.output(g.cast(g.add(op::NonZero{}, {g.relu(g.input({9}))}), DType::kFloat32));
  const Plan plan = plan_of(g);
  CHECK(outline(plan) == "Map download host host");
  CHECK(plan.output_buffers[0] == kNoBuffer);
}

TEST_CASE("a recurrent layer runs on the device only if its kernel knows every option") {
  const bool swapped = GENERATE(false, true);
  TestGraph g;
  const op::Recurrent gru = {.cell = op::Cell::kGru, .reset_after = true, .update_takes_candidate = swapped};
  g.output(g.add(gru, {g.input({5, 2, 12}), g.weights({12, 4})}));
  CHECK(outline(plan_of(g, Math::kExact)) == (swapped ? "host" : "Recurrent"));
}

TEST_CASE("no step writes where it reads") {
  TestGraph g(GENERATE(range(0U, 20U)));
  std::vector<ValueId> values = {g.input({1, 9, 9, 8})};
  const auto any = [&] { return values[static_cast<size_t>(g.pick(0, std::ssize(values) - 1))]; };
  for (int i = 0; i < 12; ++i) {
    const ValueId x = g.conv(values.back(), 8, g.pick({1, 1, 3}), 1, g.pick({1, 1, 8}));
    values.push_back(g.pick(0, 1) == 0 ? x : g.binary(BinaryKind::kAdd, x, any()));
  }
  g.output(values.back());
  const Plan plan = plan_of(g);
  for (const PlannedStep& step : plan.steps) {
    const Buffer& written = plan.buffers[step.places[kOutput].buffer];
    REQUIRE(written.offset + written.bytes <= plan.arena_bytes);
    for (size_t slot = kInput; slot < kSlots; ++slot) {
      if (step.places[slot].buffer == kNoBuffer) continue;
      const Buffer& read = plan.buffers[step.places[slot].buffer];
      if (read.kind == Buffer::kWeight) continue;
      CHECK((read.offset >= written.offset + written.bytes || written.offset >= read.offset + read.bytes));
    }
  }
}

std::vector<int64_t> offsets_of(const View& view) {
  std::vector<int64_t> offsets;
  for (int64_t i = 0; i < view.shape.count(); ++i) {
    int64_t offset = view.offset;
    for (int axis = 0; axis < view.rank(); ++axis)
      offset += i / view.shape.strides()[axis] % view.shape[axis] * view.strides[axis];
    offsets.push_back(offset);
  }
  return offsets;
}

TEST_CASE("a reshaped view visits the same elements, and a dense one can take any shape") {
  const Shape whole = {4, 1, 6, 6};
  const View dense = {0, DType::kFloat32, whole, whole.strides()};
  const Shape target =
      GENERATE(Shape{144}, Shape{4, 36}, Shape{24, 6}, Shape{2, 2, 3, 2, 1, 6}, Shape{9, 16}, Shape{1, 8, 3, 6});
  CHECK(dense.reshaped(target)->is_dense());
  const View wider = {0, DType::kFloat32, {4, 1, 6, 12}, {72, 72, 12, 1}};
  for (const View& view : {dense.permuted({0, 1, 3, 2}), dense.permuted({2, 0, 1, 3}), wider.sliced(3, 2, 6),
                           wider.sliced(3, 11, 6, -2), dense.sliced(0, 1, 1).broadcast_to(whole)}) {
    if (const std::optional<View> reshaped = view.reshaped(target)) CHECK(offsets_of(*reshaped) == offsets_of(view));
  }
  CHECK(wider.sliced(3, 2, 6).reshaped({24, 2, 3}).has_value());
  CHECK(!wider.sliced(3, 2, 6).reshaped({4, 36}).has_value());
}

}  // namespace
}  // namespace oarlock::cuda
