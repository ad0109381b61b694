#pragma once

#include "core/backends/cuda/module/card.h"

namespace oarlock::cuda {

constexpr Card kTuring = {40, 64 << 10, false, false};
constexpr Card kAda = {58, 99 << 10, false, false};
constexpr Card kHopper = {132, 227 << 10, true, true};

}  // namespace oarlock::cuda
