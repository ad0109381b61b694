// Sequences of different lengths, stacked along the first axis with no padding.
//
// Offsets are int64 [N + 1]: they rise from 0 to the number of items, and sequence n is items offsets[n] up to
// offsets[n + 1]. core/graph/sequences.h composes the usual layers from these operators.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "core/graph/op.h"

namespace oarlock::op {

// Fails unless the offsets, of which there must be at least one, are those of this many items.
void check_offsets(std::span<const int64_t> offsets, int64_t items);

// Inputs: x, conditions (bool). Gives x, or fails the run with the message unless every condition holds.
struct Require {
  static constexpr std::string_view kName = "Require";
  std::string message;
  void infer(Inference& inference) const;
};

// Inputs: table [rows, ...], indices (int64, any shape). Like Gather, except that -1 gives zeros and any other
// negative index is an error.
struct Lookup {
  static constexpr std::string_view kName = "Lookup";
  void infer(Inference& inference) const;
};

// Lookup itself, on raw rows.
void copy_rows(const std::byte* table, int64_t rows, size_t row_bytes, std::span<const int64_t> indices,
               std::byte* out);

// Inputs: starts, ends (int64, of one size). Outputs: the numbers from each start up to its end, joined; and the
// offsets of those runs.
struct Ranges {
  static constexpr std::string_view kName = "Ranges";
  void infer(Inference& inference) const;
};

// Inputs: offsets, the number of items (one int64). Output: the sequence that each item belongs to.
struct SegmentIds {
  static constexpr std::string_view kName = "SegmentIds";
  void infer(Inference& inference) const;
};

enum class SegmentKind : uint8_t {
  kSum,
  kMean,
  kRootMean,  // The sum over the square root of the length.
  kMax,
  kFirst,
  kLast,
  kArgMax,  // The first row of x that holds the maximum, as int64; -1 for an empty sequence.
};

// Inputs: x (float32 [items, ...]), offsets. Output: [N, ...]. An empty sequence gives zeros.
struct SegmentReduce {
  static constexpr std::string_view kName = "SegmentReduce";
  SegmentKind kind = SegmentKind::kSum;
  void infer(Inference& inference) const;
};

// Regroups the items by time step, for a loop whose batch shrinks as sequences end.
// Input: offsets. Outputs: the sequences, longest first [N]; the items, step by step and within a step in that
// order; where each item stands in that list; and the offsets of the steps in it.
struct StepOrder {
  static constexpr std::string_view kName = "StepOrder";
  bool reverse = false;  // Whether each sequence starts from its last item.
  void infer(Inference& inference) const;
};

// The best path through a linear-chain CRF; ties go to the lower tag.
// Inputs: scores (float32 [items, tags]); weights [tags + 2, tags] as start scores, end scores, then transitions
// [from, to]; offsets. Output: int64 [items].
struct Viterbi {
  static constexpr std::string_view kName = "Viterbi";
  void infer(Inference& inference) const;
};

// A beam search grows a tree with one node for each word that it keeps. A path is a row of three float64: its
// sample, its last node (-1 at the start) and its score. Paths are grouped by sample.
constexpr int64_t kPathColumns = 3;

// Extends each live path by each of its candidates, and keeps a sample's `width` best that have not ended. Ended paths
// that score below all of those are dropped. A sample stops once it has `width` ended paths and its floor, the lowest
// score that an ended path has been kept with, is no less than any live score.
// Inputs: scores (float32 [live, K]), ends (bool [live, K]), live paths, ended paths, floors (float32 [samples]), and
// the number of nodes so far (one int64).
// Outputs: live paths, ended paths, floors; then for each new node, the live ones first, its candidate as an index
// into the flattened scores, and its parent.
struct BeamStep {
  static constexpr std::string_view kName = "BeamStep";
  int64_t width = 1;
  void infer(Inference& inference) const;
};

// Reads out each sample's best ended paths, best first.
// Inputs: ended paths, the parent of every node, floors.
// Outputs: the paths' nodes, joined; the paths' offsets; the samples' offsets among the paths; the paths' scores.
struct BeamPaths {
  static constexpr std::string_view kName = "BeamPaths";
  int64_t results = 1;
  void infer(Inference& inference) const;
};

}  // namespace oarlock::op
