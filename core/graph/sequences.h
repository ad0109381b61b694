// Sequence layers, composed from the operators of ops/sequence.h. Rows are the first axis of a tensor.
#pragma once

#include <string>
#include <vector>

#include "core/graph/loop_builder.h"
#include "core/graph/ops/sequence.h"

namespace oarlock {

// Gives x, or fails the run unless all of `conditions` hold.
Term checked(Term x, Term conditions, std::string message);
// Row indices[i] of the table, or zeros for -1.
Term lookup(Term table, Term indices);

// Each sequence's first item, the item after its last, and its length.
Term firsts_of(Term offsets);
Term ends_of(Term offsets);
Term lengths_of(Term offsets);
Term offsets_of(Term lengths);
// Gives the offsets, or fails the run unless they rise from 0 to `items`. `what` names them.
Term checked_offsets(Term offsets, Term items, std::string_view what);

// The sequence that each row of x is in.
Term sequence_ids(Term x, Term offsets);
Term reduce_sequences(op::SegmentKind kind, Term x, Term offsets);
Term softmax_sequences(Term x, Term offsets);
// Row n of x, for each row of sequence n of `like`.
Term spread_rows(Term x, Term like, Term offsets);
// [sequences, width, ...], with `fill` after each sequence's end. A longer sequence is cut.
Term pad_sequences(Term x, Term offsets, Term width, double fill);
// [rows, length, ...]: for each row, the rows from `start` after it onwards. Outside its sequence they are zeros, or
// come from `padding`, which has a row for each place before a sequence and then for each place after it.
Term context_rows(Term x, Term offsets, int64_t start, int64_t length, Term padding = {});

// Rows with any number of levels of offsets, the outermost first. Each level counts the sequences of the next, and the
// last counts rows. The "items" are the outermost things: sequences, or rows if there are no levels.
struct Sequences {
  Term rows = {};
  std::vector<Term> levels = {};

  Term count() const;
  // The offsets of one level, in rows.
  Term row_offsets(size_t level) const;
  // Without the outermost level, so that the items are what its sequences held.
  Sequences inner() const { return {rows, {levels.begin() + 1, levels.end()}}; }
  // As the items of sequences with these offsets.
  Sequences grouped(Term offsets) const;
  // The items at these indices, which may repeat.
  Sequences select(Term indices) const;
  // The first `count` items.
  Sequences head(Term count) const;
};

// One sequence of the rows from each start up to its end.
Sequences cut_sequences(Term x, Term starts, Term ends);
// Sequence n of the result is sequence n of each part in turn. Each part has one level.
Sequences concatenate_sequences(const std::vector<Sequences>& parts);

// LoopBuilder's calls, for all the tensors of a Sequences. joined() takes what collect() returned.
Sequences carry(LoopBuilder& loop, const Sequences& first);
void update(LoopBuilder& loop, const Sequences& carried, const Sequences& next);
Sequences collect(LoopBuilder& loop, const Sequences& value);
Sequences joined(const LoopBuilder& loop, const Sequences& collected);

// A loop over the steps of all sequences at once. An iteration's batch holds the sequences that have not yet ended.
class StepLoop {
 public:
  explicit StepLoop(Term offsets);

  ShapeTracker& body() const { return loop_.iteration().builder(); }
  // Takes an item for each step of each sequence, and gives those of the current step.
  Sequences input(const Sequences& items, bool reverse);

  struct Memory {
    Sequences previous;  // For the current batch.
    Sequences carried;
  };
  // Takes an item for each sequence. It stays as it is unless update() is called.
  Memory remember(const Sequences& first);
  void update(const Memory& memory, const Sequences& next) { oarlock::update(loop_, memory.carried, next); }
  Sequences collect(const Sequences& value) { return oarlock::collect(loop_, value); }

  void finish();
  // What was collected, in the order of the sequences.
  Sequences result(const Sequences& collected, bool reverse);

 private:
  // The outputs of op::StepOrder.
  const std::vector<Term>& order(bool reverse);

  Term offsets_;
  std::vector<Term> orders_[2];
  LoopBuilder loop_;
  Term step_offsets_;
  // Where the current step's items are among all of them. It is carried, so the body is planned for its size.
  Term places_;
};

}  // namespace oarlock
