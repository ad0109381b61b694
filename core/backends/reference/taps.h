// Which input pixels a window reads.
#pragma once

#include <span>

#include "core/graph/ops/window.h"

namespace oarlock::reference {

constexpr int64_t kInPadding = -1;
constexpr int64_t kBeyondPadding = -2;

// Writes, for each kernel position in row-major order, the flat spatial index that the output at `position` reads.
// With `transposed`, those are the inputs that a transposed convolution adds into that output.
void find_taps(const op::Window& window, const op::Placement& placement, const Dims& input, const Dims& position,
               bool transposed, std::span<int64_t> taps);

inline Dims spatial_axes(const Shape& image) { return image.slice(1, image.rank() - 1); }

}  // namespace oarlock::reference
