#pragma once

#include "core/base/blob.h"
#include "core/import/onnx/onnx.pb.h"

namespace oarlock::onnx {

// Parses a model but leaves the elements of large tensors in the file, noting where they are. They are later read
// straight into aligned tensors, and only if the wanted outputs need them.
void read_model(const Blob& blob, onnx_proto::Model& model);

}  // namespace oarlock::onnx
