// Parameter records, wherever they are kept: in a merged model, a folder or a tar.
#pragma once

#include <cstdint>
#include <vector>

#include "core/base/function_ref.h"
#include "core/base/tensor.h"
#include "core/import/legacy/topology.h"
#include "core/import/model_files.h"

namespace oarlock::legacy {

// Flat, dense float32 tensors in the config's order. One that has no values yet is undefined.
using Parameters = std::vector<Tensor>;

// A merged model is the length of a binary config, the config, and a record for each parameter.
bool is_merged(const Blob& blob);
// The config inside a merged model; any other blob is returned as it is.
Blob config_of(const Blob& blob);

// What to do about a parameter that has no file in the folder.
enum class Missing : uint8_t { kFail, kRandom, kZero };

// From the merged model if the graph file is one, else from the weights file, which is a tar, else from the folder.
Parameters read_parameters(const Topology& topology, const ModelFiles& files, Missing missing = Missing::kFail,
                           uint32_t seed = 1);
// Each from the distribution in its config.
Parameters random_parameters(const Topology& topology, uint32_t seed);

// Writes the merged model with a ModelConfig, finding the records as read_parameters does.
void write_merged(const ModelFiles& files, FunctionRef<void(std::span<const std::byte>)> sink);

}  // namespace oarlock::legacy
