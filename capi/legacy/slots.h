// Between the flat rows of a legacy slot and a model's N-dimensional tensors.
#pragma once

#include "capi/legacy/handles.h"
#include "core/runtime/model.h"

namespace oarlock::capi::legacy {

// Fails unless these are the starts of at least one sequence over this many rows.
void check_starts(std::span<const int> starts, int64_t rows, const std::string& input);
// Replaces the tensor, which always has this type, only if its shape must change.
Tensor& fit(Tensor& tensor, DType dtype, const Shape& shape);

// Copies what `slot` holds for `input` into `tensor`.
void read_slot(const Slot& slot, const TensorInfo& input, Tensor& tensor);

// These keep the matrix or vector the same object from call to call, so that the caller's handles follow it.
void show_matrix(const Tensor& tensor, std::shared_ptr<Matrix>& matrix);
void show_ids(const Tensor& tensor, const std::string& output, std::shared_ptr<IntVector>& ids);
void write_slot(const Tensor& tensor, const TensorInfo& output, Slot& slot);

}  // namespace oarlock::capi::legacy
