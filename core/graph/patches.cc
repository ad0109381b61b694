#include "core/graph/patches.h"

namespace oarlock {

Term window_coordinates(const op::Window& window, Term kernel, Term windows, int axis) {
  const Term all = kernel.scalar(0).expand(kernel.ints({kernel, windows}));
  return all + (count_to(kernel.at(axis)) * window.dilations[axis]).along(all, axis) +
         (count_to(windows.at(axis)) * window.strides[axis]).along(all, window.rank() + axis);
}

Term sample_grid(const op::GridSample& sample, Term x, Term grid, bool aligned) {
  grid = grid.widened();
  const int rank = x.type().shape ? x.rank() : grid.rank();
  const Term sizes = x.shape().slice(0, -1, 1, -1).cast(grid.dtype());
  const Term points = aligned ? (grid + 1) / 2 * (sizes - 1) : ((grid + 1) * sizes - 1) / 2;
  return x.channels_last(rank).apply(sample, {points}).channels_first(rank);
}

Term deformable_convolution(Term x, Term weights, Term offsets, Term mask, const op::Window& window, int64_t groups,
                            int64_t offset_groups) {
  const int rank = window.rank();
  const Term images = x.size(0) * offset_groups;
  const int64_t taps = window.kernel.count();

  const Term shifts = offsets.reshape(x.ints({images, taps, rank, offsets.count(2)}));
  std::vector<Term> coordinates;
  for (int axis = rank - 1; axis >= 0; --axis) {
    const Term base =
        window_coordinates(window, x.ints(window.kernel.span()), offsets.sizes(2), axis) - window.pads_begin[axis];
    coordinates.push_back(
        (shifts.at(axis, 2).widened() + base.reshape({taps, -1}).cast(shifts.widened().dtype())).unsqueeze({3}));
  }
  const Term planes = x.reshape(x.ints({images, -1, x.sizes(2)})).channels_last(rank + 2);
  Term patches = planes.apply(op::GridSample{}, {join(coordinates, 3)});
  if (mask) patches = patches * mask.reshape(x.ints({images, taps, -1, 1}));
  const Term columns = patches.transpose({0, 3, 1, 2}).reshape(x.ints({x.size(0), groups, -1, offsets.count(2)}));
  return matmul(weights.reshape(x.ints({groups, -1, weights.count(1)})), columns)
      .reshape(x.ints({x.size(0), weights.size(0), offsets.sizes(2)}));
}

}  // namespace oarlock
