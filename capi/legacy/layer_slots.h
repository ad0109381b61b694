// Between a slot and the several tensors that a layer of a legacy model takes or gives.
#pragma once

#include <array>

#include "capi/legacy/handles.h"
#include "core/import/legacy/importer.h"

namespace oarlock::capi::legacy {

using oarlock::legacy::InputForm;
using oarlock::legacy::Part;

struct Parts {
  std::array<Tensor, oarlock::legacy::kPartCount> tensors;
  Tensor& operator[](Part part) { return tensors[static_cast<size_t>(part)]; }
};

// Checks the slot, copies it into `parts`, and says which of them it filled. `usual` decides between ids and a matrix
// if the slot holds both.
InputForm read_parts(const Slot& slot, const oarlock::legacy::proto::LayerConfig& data, const InputForm& usual,
                     Parts& parts);

// Makes the slot show the parts that are defined.
void write_parts(Parts& parts, const std::string& layer, Slot& slot);

}  // namespace oarlock::capi::legacy
