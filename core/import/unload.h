// Protobuf and the C++ runtime keep some memory for good. It is freed when an ELF library is closed, so that a host
// which opens and closes ours does not grow. It is not freed at exit, when other threads may still be using it.
#pragma once

namespace oarlock {

// Call it before using Protobuf.
void watch_for_exit();

}  // namespace oarlock
