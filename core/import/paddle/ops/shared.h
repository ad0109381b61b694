// What several families of conversions use.
#pragma once

#include "core/graph/ops/window.h"
#include "core/import/paddle/call.h"

namespace oarlock::paddle {

// Whether the operator's images are [N, spatial..., C], by the attribute `name`.
bool is_channels_last(Call& call, std::string_view name);
op::Window read_window(Call& call, const Dims& kernel);

// The sequences of each part in turn, with the levels that all of them have.
Sequences append_sequences(const std::vector<Sequences>& parts);
// The length of the longest sequence, or 0.
Term longest_of(Term offsets);
// The first lengths[n] rows of each x[n].
Sequences unpad_sequences(Term x, Term lengths);
// The offsets of `count` sequences, from the sequence of each row.
Term offsets_of_ids(Term ids, Term count);
// The positions that sort a vector. Equal elements keep their order.
Term sorting_order(Term keys, bool descending = false);
// The positions of the `limit` best scores of each of `count` groups: group by group, and the best first.
Term best_of_each(Term scores, Term groups, Term count, int64_t limit);
// The positions where a vector is true.
Term positions_of(Term mask);

// The offsets of each image's boxes: from the slot of counts if it is filled, and otherwise those of the boxes.
Term image_offsets(Call& call, std::string_view boxes, std::string_view counts);
// Boxes [..., 4] from priors and offsets to them, which are already multiplied by any variances.
Term decode_boxes(Term priors, Term deltas, bool inclusive);
// Keeps boxes [..., 4] between 0 and `limits` [..., 2], which are a width and a height.
Term clip_boxes(Term boxes, Term limits);

}  // namespace oarlock::paddle
