// Between the flat rows of a legacy slot and a model's N-dimensional tensors.
#pragma once

#include "capi/legacy/handles.h"
#include "core/runtime/model.h"

namespace oarlock::capi::legacy {

// Copies what `slot` holds for `input` into `tensor`, which is replaced only if its shape must change.
// Returns whether it was replaced.
bool read_slot(const Slot& slot, const TensorInfo& input, Tensor& tensor);

// Shows `tensor` through the matrix or the ids of `slot`, which stay the same objects from call to call.
void write_slot(const Tensor& tensor, const TensorInfo& output, Slot& slot);

}  // namespace oarlock::capi::legacy
