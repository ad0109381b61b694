#pragma once

namespace oarlock {

// The cores that this process may use: on Linux, its affinity mask and its container's CPU quota count.
int available_cores();

}  // namespace oarlock
