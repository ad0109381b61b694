#pragma once

#include "core/backends/load.h"
#include "core/import/legacy/parameters.h"

namespace oarlock::capi::legacy {

struct Flags {
  bool use_gpu = false;
  int gpu_id = 0;
  int trainer_count = 0;
  int seed = 1;
  int beam_size = 1;
  oarlock::legacy::Missing missing = oarlock::legacy::Missing::kFail;
  Limits limits = {};

  LoadOptions load_options() const;
};

// What paddle_init asked for, or the defaults if it has not been called.
Flags current_flags();

}  // namespace oarlock::capi::legacy
