// Reads Paddle's tensor records, from one combined file or from a file for each weight.
#pragma once

#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "core/import/model_files.h"
#include "core/import/paddle/program.h"

namespace oarlock::paddle {

bool is_weights_file(const Blob& blob);

// The program's weights that are among `wanted`. The keys point into the program.
std::unordered_map<std::string_view, Tensor> read_weights(const Program& program, const ModelFiles& files,
                                                          const std::unordered_set<std::string_view>& wanted);

}  // namespace oarlock::paddle
