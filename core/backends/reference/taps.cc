#include "core/backends/reference/taps.h"

#include "core/backends/reference/pace.h"
#include "core/backends/reference/strided.h"

namespace oarlock::reference {

void find_taps(const op::Window& window, const op::Placement& placement, const Dims& input, const Dims& position,
               bool transposed, std::span<int64_t> taps) {
  pace(std::ssize(taps));
  Dims offset = Dims::filled(input.rank(), 0);
  for (int64_t& tap : taps) {
    tap = 0;
    for (int axis = 0; axis < input.rank() && tap != kBeyondPadding; ++axis) {
      const int64_t shift = offset[axis] * window.dilations[axis] - placement.pads_begin[axis];
      const int64_t stride = window.strides[axis];
      int64_t source = position[axis] * stride + shift;
      if (transposed) source = (position[axis] - shift) % stride == 0 ? (position[axis] - shift) / stride : -1;
      if (source >= 0 && source < input[axis]) {
        if (tap >= 0) tap = tap * input[axis] + source;
      } else {
        tap = source < input[axis] + placement.pads_end[axis] ? kInPadding : kBeyondPadding;
      }
    }
    advance(offset, window.kernel);
  }
}

}  // namespace oarlock::reference
