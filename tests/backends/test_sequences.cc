#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include "core/graph/ops/recurrent.h"
#include "core/graph/ops/sequence.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

// Only the first sequence is sure to have a row.
std::vector<int64_t> any_offsets(TestGraph& g) {
  std::vector<int64_t> offsets = {0, g.pick(1, 5)};
  for (int64_t more = g.pick(0, 5); more > 0; --more) offsets.push_back(offsets.back() + g.pick(0, 6));
  return offsets;
}

TEST_CASE("embeddings are pooled over sequences") {
  const unsigned seed = GENERATE(range(0U, 24U));
  CAPTURE(seed);
  TestGraph g(seed);
  const std::vector<int64_t> offsets = any_offsets(g);
  std::vector<int64_t> ids(static_cast<size_t>(offsets.back()));
  for (int64_t& id : ids) id = g.pick(-1, 8);
  const ValueId rows = g.add(op::Lookup{}, {g.weights({9, g.pick({1, 7, 16, 50})}), g.input(Tensor::from_ints(ids))});
  g.output(
      g.add(op::SegmentReduce{static_cast<op::SegmentKind>(seed % 6)}, {rows, g.input(Tensor::from_ints(offsets))}));
  check_against_reference(g);
}

TEST_CASE("recurrent layers on stacked sequences") {
  const unsigned seed = GENERATE(range(0U, 24U));
  CAPTURE(seed);
  TestGraph g(seed);
  const std::vector<int64_t> offsets = any_offsets(g);
  const op::Recurrent layer{
      .cell = static_cast<op::Cell>(seed % 3), .reverse = seed % 2 == 0, .update_takes_candidate = seed % 4 < 2};
  const int64_t units = g.pick({1, 5, 20});
  std::vector<ValueId> inputs = {g.input({offsets.back(), 1, layer.gates() * units}),
                                 g.weights({layer.gates() * units, units}, 0.2F),
                                 g.input({std::ssize(offsets) - 1, units})};
  inputs.resize(op::Recurrent::kOffsetsInput, kNoValue);
  inputs.push_back(g.input(Tensor::from_ints(offsets)));
  for (const ValueId output : g.add(layer, inputs, 2)) g.output(output);
  check_against_reference(g);
}

}  // namespace
}  // namespace oarlock::test
