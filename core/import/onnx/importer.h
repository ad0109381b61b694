// ONNX models, with their local functions and external data.
#pragma once

#include "core/import/import.h"

namespace oarlock {

// Decides from the first bytes, so a truncated model is still recognised.
bool is_onnx(const Blob& blob);

Graph import_onnx(const ModelFiles& files, const ImportOptions& options, Metadata& metadata);

}  // namespace oarlock
