#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <cmath>

#include "core/graph/ops/recurrent.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

TEST_CASE("recurrent layers with every option") {
  const unsigned seed = GENERATE(range(0U, 72U));
  CAPTURE(seed);
  TestGraph g(seed);
  const auto maybe = [&] { return g.pick(0, 1) == 0; };
  const op::Recurrent layer{.cell = static_cast<op::Cell>(seed % 3),
                            .reverse = maybe(),
                            .reset_after = maybe(),
                            .coupled = maybe(),
                            .clip = maybe() ? 0 : 0.7F};
  const int64_t steps = g.pick(1, 6);
  const int64_t batch = g.pick(1, 4);
  const int64_t units = seed < 6 ? 200 : g.pick({1, 5, 16, 40});
  const bool is_lstm = layer.cell == op::Cell::kLstm;
  std::vector<int64_t> lengths;
  for (int64_t sequence = 0; sequence < batch; ++sequence) lengths.push_back(g.pick(sequence == 0 ? 1 : 0, steps));
  const std::vector<ValueId> inputs = {
      g.input({steps, batch, layer.gates() * units}),
      g.weights({layer.gates() * units, units}, 1 / std::sqrt(static_cast<float>(units))),
      maybe() ? g.input({batch, units}) : kNoValue,
      is_lstm && maybe() ? g.input({batch, units}) : kNoValue,
      maybe() ? g.input(Tensor::from_ints(lengths)) : kNoValue,
      layer.cell == op::Cell::kGru && maybe() ? g.weights({units}) : kNoValue,
      is_lstm && maybe() ? g.weights({3 * units}) : kNoValue};
  for (const ValueId output : g.add(layer, inputs, is_lstm ? 3 : 2)) g.output(output);
  check_against_reference(g);
}

}  // namespace
}  // namespace oarlock::test
