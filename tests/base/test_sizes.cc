#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/base/checked.h"
#include "core/base/error.h"
#include "core/base/tensor.h"

namespace oarlock {
namespace {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("sizes overflow into errors") {
  CHECK(checked_mul(int64_t{1} << 31, -(int64_t{1} << 31)) == -(int64_t{1} << 62));
  CHECK_THROWS_AS(checked_mul(int64_t{1} << 32, int64_t{1} << 31), Error);
  CHECK_THROWS_AS(checked_add(INT64_MAX, 1), Error);
  CHECK_THROWS_AS(checked_add(INT64_MIN, -1), Error);
  CHECK_THROWS_WITH(Tensor(DType::kFloat32, {1 << 30, 1 << 30, 1 << 30}), ContainsSubstring("too large"));
  CHECK_THROWS_WITH(Tensor(DType::kFloat32, {2, -3}), ContainsSubstring("negative"));
  if (sizeof(size_t) == 4)
    CHECK_THROWS_WITH(Tensor(DType::kFloat32, {1 << 15, 1 << 15}), ContainsSubstring("address space"));
}

TEST_CASE("broadcasting follows numpy, and keeps what it can of unknown axes") {
  CHECK(broadcast({8, 1, 6, 1}, {7, 1, 5}) == Shape{8, 7, 6, 5});
  CHECK(broadcast({0}, {1}) == Shape{0});
  CHECK(broadcast({kUnknownDim, kUnknownDim, 1}, {4, 1, kUnknownDim}) == Shape{4, kUnknownDim, kUnknownDim});
  CHECK_THROWS_WITH(broadcast({2, 3}, {4}), ContainsSubstring("[2, 3] and [4]"));
  CHECK(broadcast_strides({3, 1}, {2, 3, 4}) == Dims{0, 1, 0});
}

TEST_CASE("names in messages cannot carry control characters") {
  CHECK(quote("a\x1b[2J\n模型") == "'a\\x1b[2J\\x0a模型'");
}

}  // namespace
}  // namespace oarlock
