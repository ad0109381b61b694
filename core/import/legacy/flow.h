#pragma once

#include <optional>

#include "core/graph/sequences.h"

namespace oarlock::legacy {

// Compressed sparse rows.
struct SparseRows {
  Term offsets;
  Term columns;
  Term values;  // Omitted if all are 1.
  int64_t width = 0;
};

// What one layer hands to the next. Upstream's values are all matrices; here the rows of an image layer keep their
// [channels, spatial...] shape, so that the passes see an ordinary convolutional network. Ids are int64 rows.
struct Flow : Sequences {
  Flow() = default;
  Flow(Sequences sequences) : Sequences(std::move(sequences)) {}

  // Whether upstream would know the rows' height and width. If not, an image layer takes them from its own config.
  bool has_frame = false;
  std::optional<SparseRows> sparse;  // In place of `rows`.
  Term value_beside_ids;
  Term prob;
  Term extra;  // An LSTM step's "state", or a pool's "mask".
  Term grid;   // The height and width of each sequence of image patches.

  bool holds_ids() const { return !sparse && rows.dtype() == DType::kInt64; }
  // `rows`, or the sparse rows written out.
  Term dense() const;
  Sequences sequences() const { return {dense(), levels}; }
};

inline Term as_matrix(Term x) { return x.has_rank(2) ? x : x.reshape({0, -1}); }

}  // namespace oarlock::legacy
