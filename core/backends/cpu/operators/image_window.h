#pragma once

#include "core/backends/cpu/kernels/window.h"
#include "core/backends/cpu/stage.h"
#include "core/graph/ops/window.h"

namespace oarlock::cpu {

// A window of one or two axes, placed on a channels-last tensor.
struct ImageWindow {
  // Which way a tensor with one spatial axis lies in the image. Bands need rows; tiles need a width.
  enum class Line : uint8_t { kColumn, kRow };

  ImageShape in;
  ImageShape out;
  WindowAxis down;
  WindowAxis across;

  // Only the pads are taken from `placement`.
  ImageWindow(const op::Window& window, const op::Placement& placement, const Shape& input, const Shape& output,
              Line line);
  // The same, placing the window by op::place().
  ImageWindow(const op::Window& window, const Shape& input, const Shape& output, Line line);

  // Whether a band may take so long that each of its rows should ask whether the run is cancelled.
  bool is_vast() const { return int64_t{down.kernel} * across.kernel > 256; }

  // See Stage::input_rows.
  Range input_rows(Range rows) const { return down.inputs_of(rows); }
  Range input_columns(Range columns) const { return across.inputs_of(columns); }
  // The kernel's arguments for one output row of a call, or a pair. They point into its scratch memory, and
  // their rows start at `first_column`.
  size_t row_scratch_bytes() const;
  WindowRow row(const StageCall& call, size_t index, const WindowAxis::Taps& taps, size_t first_column = 0) const;
};

// A channels-last shape without its first and last axes.
inline Dims spatial_axes(const Shape& shape) { return shape.slice(1, shape.rank() - 1); }

}  // namespace oarlock::cpu
