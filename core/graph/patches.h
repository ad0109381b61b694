// Reads channels-first images at computed positions, for the formats that have such operators.
#pragma once

#include "core/graph/ops/sampling.h"
#include "core/graph/term.h"

namespace oarlock {

// What each kernel position of each window reads along `axis` of the padded image, as [kernel..., windows...].
Term window_coordinates(const op::Window& window, Term kernel, Term windows, int axis);

// The grid's points run from -1 to 1: between the centres of the outer pixels if `aligned`, otherwise their edges.
Term sample_grid(const op::GridSample& sample, Term x, Term grid, bool aligned);

// `offsets` shift each tap of each window, and the optional `mask` scales it.
Term deformable_convolution(Term x, Term weights, Term offsets, Term mask, const op::Window& window, int64_t groups,
                            int64_t offset_groups);

}  // namespace oarlock
