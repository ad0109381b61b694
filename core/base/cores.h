#pragma once

#include <cstdint>

namespace oarlock {

// The cores that this process may use: on Linux, its affinity mask and its container's CPU quota count.
int available_cores();

// The memory that this process could ever have, swap included: on Linux, its container's and its own limits count.
uint64_t available_memory();

}  // namespace oarlock
