// Reads the protobuf graph of Fluid and Paddle 2.
#pragma once

#include "core/base/blob.h"
#include "core/import/paddle/program.h"

namespace oarlock::paddle {

Program read_program_desc(const Blob& blob);

// The type in a serialised TensorDesc, as weight records hold it; empty if it is malformed or not one of ours.
std::optional<TensorType> read_tensor_desc(std::string_view bytes);

}  // namespace oarlock::paddle
