#pragma once

#include <cstddef>
#include <memory>

namespace oarlock {

// A cache line, and the widest vector that we use.
constexpr size_t kAlignment = 64;

// Uninitialised memory aligned to kAlignment; never null. Failure is an Error that gives the size.
std::shared_ptr<std::byte> allocate(size_t bytes);

}  // namespace oarlock
