#pragma once

namespace oarlock::cuda {

// What a card offers to the code that it was given, which may have been compiled for an older one.
struct Card {
  int multiprocessors = 0;
  int shared_bytes = 0;    // The most that one block can have.
  bool overlaps = false;   // Programmatic dependent launch, and clusters.
  bool warpgroup = false;  // wgmma.
};

}  // namespace oarlock::cuda
