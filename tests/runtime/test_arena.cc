#include <catch2/catch_test_macros.hpp>
#include <random>
#include <vector>

#include "core/runtime/arena.h"

namespace oarlock {
namespace {

TEST_CASE("blocks that are in use together never overlap") {
  std::mt19937 random(7);
  std::vector<ArenaBlock> blocks;
  for (size_t step = 0; step < 300; ++step)
    blocks.push_back({random() % 5 * (random() % 999), step / 2, step / 2 + random() % 9});
  const size_t total = lay_out_arena(blocks, 64);
  size_t faults = 0;
  for (const ArenaBlock& a : blocks) {
    faults += a.offset % 64 != 0 || a.offset + a.bytes > total ? 1 : 0;
    for (const ArenaBlock& b : blocks) {
      const bool in_time = &a != &b && a.first_step <= b.last_step && b.first_step <= a.last_step;
      const bool in_space = std::max(a.offset, b.offset) < std::min(a.offset + a.bytes, b.offset + b.bytes);
      faults += in_time && in_space ? 1 : 0;
    }
  }
  CHECK(faults == 0);
}

TEST_CASE("a chain needs room for two blocks") {
  std::vector<ArenaBlock> blocks;
  for (size_t step = 0; step < 50; ++step) blocks.push_back({1024, step, step + 1});
  CHECK(lay_out_arena(blocks, 64) == 2048);
}

}  // namespace
}  // namespace oarlock
