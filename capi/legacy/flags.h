#pragma once

#include "core/backends/load.h"

namespace oarlock::capi::legacy {

// What paddle_init asked for, or the defaults if it has not been called.
LoadOptions options_from_flags();

}  // namespace oarlock::capi::legacy
