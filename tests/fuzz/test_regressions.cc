// Replays cases that once met a fault. Most of those faults show only under the sanitizers.
#include <catch2/catch_test_macros.hpp>
#include <filesystem>

#include "core/base/blob.h"
#include "core/base/files.h"
#include "tests/fuzz/case.h"

namespace oarlock::fuzz {

TEST_CASE("each case that once met a fault now gives a result or an ordinary error") {
  std::error_code failure;
  const std::filesystem::directory_iterator files("tests/fuzz/regressions", failure);
  if (failure == std::errc::value_too_large) SKIP("a 32-bit program cannot list a folder under QEMU");
  size_t cases = 0;
  for (const auto& entry : files) {
    const Blob file = Blob::open(utf8_path(entry.path()));
    CAPTURE(file.name());
    const std::string bytes = file.head(SIZE_MAX);
    REQUIRE_FALSE(Case::parse(bytes).graph.empty());
    CHECK(run_case(bytes).empty());
    ++cases;
  }
  CHECK(cases > 0);
}

}  // namespace oarlock::fuzz
