#include "core/backends/reference/pace.h"

#include "core/base/interruption.h"

namespace oarlock::reference {

void pace(int64_t work) {
  constinit thread_local Pacer pacer;
  pacer.advance(work);
}

}  // namespace oarlock::reference
