// `./dev onednn --test` runs these, and every other back-end test, with the module.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/backends/module.h"
#include "tests/support/test_graph.h"

namespace oarlock::test {
namespace {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("oneDNN takes 3-D convolution if it is installed, and the rest if it is asked") {
  TestGraph g;
  const ValueId x = g.input({2, 5, 6, 7, 8});
  g.output(g.relu(g.add(op::Conv{op::Window::dense({3, 2, 3})}, {x, g.weights({20, 8, 3, 2, 3}), g.weights({20})})));
  g.output(g.add(op::MatMul{}, {x, g.weights({8, 9})}));
  if (!has_module("oarlock_onednn")) {
    CHECK_THAT(check_against_reference(g, {}, 2e-5), !ContainsSubstring("onednn"));
    CHECK_THROWS_WITH(g.compile({.device = "onednn"}), ContainsSubstring("is missing"));
    return;
  }
  CHECK(check_against_reference(g, {}, 2e-5) == "onednn, cpu");
  CHECK(check_against_reference(g, {.device = "onednn"}, 2e-5) == "onednn, onednn");
  CHECK_THROWS_WITH(g.compile({.device = "onednn", .precision = "int16"}), ContainsSubstring("it can run fp32"));
}

}  // namespace
}  // namespace oarlock::test
