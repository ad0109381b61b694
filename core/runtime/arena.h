// Places a run's temporary buffers in one allocation.
#pragma once

#include <cstddef>
#include <span>

namespace oarlock {

struct ArenaBlock {
  size_t bytes = 0;
  size_t first_step = 0;  // It is in use from this step to the last one, both included.
  size_t last_step = 0;
  size_t offset = 0;
};

// Sets every offset, to a multiple of `alignment`, so that blocks in use at one time do not overlap, and returns
// the size of the arena. `blocks` must be in order of first_step.
size_t lay_out_arena(std::span<ArenaBlock> blocks, size_t alignment);

}  // namespace oarlock
