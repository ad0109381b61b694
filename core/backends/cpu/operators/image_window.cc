#include "core/backends/cpu/operators/image_window.h"

#include "core/base/error.h"

namespace oarlock::cpu {
namespace {

// Small enough that the window's index arithmetic cannot overflow, even on 32 bits.
ptrdiff_t bounded(int64_t value) {
  constexpr int64_t kLimit = PTRDIFF_MAX / 8;
  if (value > kLimit || value < -kLimit) fail(ErrorCode::kUnsupported, "a window that spans ", value, " is too large");
  return static_cast<ptrdiff_t>(value);
}

}  // namespace

ImageWindow::ImageWindow(const op::Window& window, const op::Placement& placement, const Shape& input,
                         const Shape& output, Line line) {
  const auto axis_at = [&](int axis) {
    bounded(window.extent(axis));
    bounded(checked_mul(window.strides[axis], std::min(input[axis + 1], output[axis + 1])));
    return WindowAxis{bounded(input[axis + 1]),         bounded(output[axis + 1]),
                      bounded(window.kernel[axis]),     bounded(window.strides[axis]),
                      bounded(window.dilations[axis]),  bounded(placement.pads_begin[axis]),
                      bounded(placement.pads_end[axis])};
  };
  if (window.rank() == 2 || line == Line::kColumn) down = axis_at(0);
  if (window.rank() == 2 || line == Line::kRow) across = axis_at(window.rank() - 1);
  const auto size = [](auto dim) { return static_cast<size_t>(dim); };
  in = {size(input[0]), size(down.input), size(across.input), size(input.back())};
  out = {size(output[0]), size(down.output), size(across.output), size(output.back())};
}

ImageWindow::ImageWindow(const op::Window& window, const Shape& input, const Shape& output, Line line)
    : ImageWindow(window, op::place(window, spatial_axes(input)), input, output, line) {}

size_t ImageWindow::row_scratch_bytes() const {
  return checked_product(std::min(down.kernel + 1, down.input), sizeof(const float*));
}

WindowRow ImageWindow::row(const StageCall& call, size_t index, const WindowAxis::Taps& taps,
                           size_t first_column) const {
  auto* inputs = reinterpret_cast<const float**>(call.scratch);
  for (ptrdiff_t tap = 0; tap < taps.count; ++tap) {
    inputs[tap] = call.inputs[0].pixels(static_cast<size_t>(taps.start + tap * down.dilation)).row(first_column);
  }
  return {across,
          call.columns,
          in.channels,
          inputs,
          static_cast<size_t>(taps.count),
          call.inputs[0].pixel_stride,
          call.output.pixels(index).from(first_column)};
}

}  // namespace oarlock::cpu
