// The arguments of the calls that read a model's files.
#pragma once

#include "core/backends/load.h"
#include "paddle/model.h"

namespace oarlock::capi {

LoadOptions read_options(const paddle_model_options* given);
ModelFiles open_files(const char* path, const char* weights_path);

}  // namespace oarlock::capi
