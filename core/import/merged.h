// A merged model is one buffer that holds a model's files unchanged. docs/formats.md gives the layout.
#pragma once

#include <cstddef>
#include <string>

#include "core/graph/graph.h"
#include "core/import/model_files.h"

namespace oarlock {

bool is_merged_model(const Blob& blob);
// The files are slices of `blob`.
ModelFiles unpack_merged_model(const Blob& blob);

// It imports the model first, which proves it whole and tells which named files (Fluid weights, ONNX external data)
// belong to it. ModelFiles::open and from_memory read the result. It replaces `path` atomically, and refuses to
// overwrite one of the model's own files.
void save_merged_model(const ModelFiles& files, Evaluator evaluate, const std::string& path);

}  // namespace oarlock
