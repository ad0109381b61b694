// Numpy's .npy and .npz formats.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/engine.h"

namespace oarlock::cli {

bool is_npy(std::string_view file);
Tensor decode_npy(std::string_view file);
std::string encode_npz(const std::vector<NamedTensor>& tensors);

}  // namespace oarlock::cli
