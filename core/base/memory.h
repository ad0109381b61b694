#pragma once

#include <cstddef>
#include <memory>

namespace oarlock {

// A cache line, and the widest vector that we use.
constexpr size_t kAlignment = 64;

// Uninitialised memory aligned to kAlignment; never null. Failure is an Error that gives the size. It counts against
// the limits of the model that this thread is loading or running.
std::shared_ptr<std::byte> allocate(size_t bytes);

// For memory that the model hands to its caller. No other thread may know of it yet.
void stop_charging(const std::shared_ptr<void>& memory);

}  // namespace oarlock
