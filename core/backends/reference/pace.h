#pragma once

#include <cstdint>

namespace oarlock::reference {

// Counts about this many elements' work, and now and then throws if the call is to stop. load() and find_taps() count
// their own, so only a kernel that can run long between two of those has to call it.
void pace(int64_t work);

}  // namespace oarlock::reference
