// On a GPU, OARLOCK_CUDA_LIBRARIES decides whether these go to cuBLASLt and cuDNN.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <limits>

#include "tests/support/library_layers.h"

namespace oarlock::test {
namespace {

TEST_CASE("convolutions with three spatial axes, and products with every epilogue") {
  const unsigned seed = GENERATE(range(0U, 60U));
  CAPTURE(seed);
  TestGraph g(seed);
  seed % 3 == 2 ? add_any_product(g) : add_any_convolution(g, 3, seed % 3 == 1);
  check_against_reference(g, Fallback::kAllowed);
}

TEST_CASE("recurrent layers with the usual cells") {
  const unsigned seed = GENERATE(range(0U, 24U));
  CAPTURE(seed);
  TestGraph g(seed);
  add_usual_recurrent(g, 1 + seed % 4, 1 + seed % 5, g.pick({1, 6, 40}));
  check_against_reference(g);
}

TEST_CASE("attention clears a wholly masked row only if it is told to") {
  const bool clears = GENERATE(false, true);
  // A GPU shares out many keys among its warps.
  const int64_t keys = GENERATE(4, 200);
  TestGraph g;
  const Tensor mask = Tensor::zeros(DType::kFloat32, {2, keys});
  std::fill_n(mask.data<float>(), keys, -std::numeric_limits<float>::infinity());
  g.output(g.add(op::Attention{.clears_masked_rows = clears},
                 {g.input({1, 1, 2, 8}), g.input({1, 1, keys, 8}), g.input({1, 1, keys, 8}), g.input(mask)}));
  check_against_reference(g);
}

}  // namespace
}  // namespace oarlock::test
