// Lets an operator that is composed of others read like its formula.
#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "core/graph/ops/elementwise.h"
#include "core/graph/ops/reduction.h"
#include "core/graph/shape_tracker.h"

namespace oarlock {

class Operand;
using Operands = std::initializer_list<Operand>;

// A value of the graph being built. Each method adds nodes and returns their result. The default value stands for
// an omitted input, and using it is an error. Axes may be negative.
class Term {
 public:
  Term() : builder_(nullptr), id_(kNoValue) {}
  Term(ShapeTracker& builder, ValueId id) : builder_(&builder), id_(id) {}

  explicit operator bool() const { return id_ != kNoValue; }
  ValueId id() const { return id_; }
  ShapeTracker& builder() const;

  // What is known at load time.
  TensorType type() const;
  DType dtype() const;
  int rank() const;  // Fails as unsupported if it is unknown.
  bool has_rank(int rank) const;
  int64_t static_size(int64_t axis) const;  // May be kUnknownDim.
  int64_t static_count() const;             // Likewise.
  Tensor constant() const;                  // Undefined unless it is one.
  std::optional<double> number() const;     // The value of a constant that has one element.

  // New constants in the same graph. ints() also takes terms, which it flattens and joins.
  Term make(Tensor tensor) const;
  Term scalar(double value) const { return scalar(value, dtype()); }
  Term scalar(double value, DType dtype) const;
  Term ints(Operands entries) const;
  Term ints(std::span<const int64_t> entries) const;

  // Adds a node whose first input is this term.
  Term apply(Op op, std::initializer_list<Term> others = {}) const;
  std::vector<Term> apply(Op op, std::initializer_list<Term> others, size_t outputs) const;

  // Sizes as int64 with one axis, known at the latest when the model runs.
  Term shape() const;
  Term sizes(int64_t first, int64_t last = INT64_MAX) const;
  Term size(int64_t axis) const;
  Term count(int64_t first = 0, int64_t last = INT64_MAX) const;

  Term cast(DType to) const;
  Term widened() const;  // To float32, if it has a 16-bit floating-point type.
  Term unary(op::UnaryKind kind, float alpha = 0, float beta = 0) const;
  Term binary(op::BinaryKind kind, const Operand& other) const;
  Term reduce(op::ReduceKind kind, Term axes, bool keep_dims) const;  // Omitted axes mean all.
  Term sum(int64_t axis, bool keep_dims = false) const;

  // With a list, 0 copies an axis; with a term it is a size.
  Term reshape(const Dims& shape) const;
  Term reshape(Term shape, bool zero_copies_axis = false) const;
  Term flat() const;
  Term unsqueeze(const Dims& axes) const;
  Term squeeze(const Dims& axes) const;
  Term transpose(const Dims& permutation) const;
  Term move_axis(int64_t from, int64_t to) const;
  Term channels_last(int rank) const;
  Term channels_first(int rank) const;
  // A vector, shaped to broadcast along `axis` of `other`.
  Term along(Term other, int64_t axis) const;
  Term expand(Term shape) const;
  Term slice(int64_t axis, const Operand& start, const Operand& end, const Operand& step) const;
  Term slice(int64_t axis, const Operand& start, const Operand& end) const;
  Term gather(Term indices, int64_t axis = 0) const;
  Term at(int64_t index, int64_t axis = 0) const;  // Drops the axis.
  Term pad(int64_t axis, const Operand& before, const Operand& after, Term fill = {}) const;
  // Each element along `axis`, `times` times over.
  Term repeat(int64_t axis, const Operand& times) const;

 private:
  ShapeTracker* builder_;
  ValueId id_;
};

// A term, or a number that takes its type from what it is used with.
class Operand {
 public:
  Operand(Term term) : term_(term), is_term_(true) {}
  Operand(double number) : number_(number), integer_(0) {}
  template <std::integral Integer>
  Operand(Integer number) : number_(static_cast<double>(number)), integer_(static_cast<int64_t>(number)) {}

  bool is_term() const { return is_term_; }
  Term term() const { return term_; }
  int64_t integer() const { return integer_; }
  Term like(Term other) const { return is_term_ ? term_ : other.scalar(number_); }

 private:
  Term term_;
  bool is_term_ = false;
  double number_ = 0;
  int64_t integer_ = 0;
};

// At least one operand must be a term.
Term combine(op::BinaryKind kind, const Operand& a, const Operand& b);
inline Term operator+(const Operand& a, const Operand& b) { return combine(op::BinaryKind::kAdd, a, b); }
inline Term operator-(const Operand& a, const Operand& b) { return combine(op::BinaryKind::kSub, a, b); }
inline Term operator*(const Operand& a, const Operand& b) { return combine(op::BinaryKind::kMul, a, b); }
inline Term operator/(const Operand& a, const Operand& b) { return combine(op::BinaryKind::kDiv, a, b); }
inline Term operator%(const Operand& a, const Operand& b) { return combine(op::BinaryKind::kFloorMod, a, b); }
inline Term less(const Operand& a, const Operand& b) { return combine(op::BinaryKind::kLess, a, b); }
inline Term at_most(const Operand& a, const Operand& b) { return combine(op::BinaryKind::kLessEqual, a, b); }
inline Term equal(const Operand& a, const Operand& b) { return combine(op::BinaryKind::kEqual, a, b); }
inline Term larger(const Operand& a, const Operand& b) { return combine(op::BinaryKind::kMax, a, b); }
inline Term smaller(const Operand& a, const Operand& b) { return combine(op::BinaryKind::kMin, a, b); }
Term where(Term condition, const Operand& if_true, const Operand& if_false);

// Adds a node whose inputs are `terms`, of which the first must be there.
std::vector<Term> apply_to_all(Op op, std::span<const Term> terms, size_t outputs = 1);
Term join(std::span<const Term> terms, int64_t axis);
Term join(std::initializer_list<Term> terms, int64_t axis);
Term matmul(Term a, Term b, bool transpose_b = false);
// 0, 1, ..., limit - 1, for an int64 `limit` of one element.
Term count_to(Term limit);

// first, first + 1, ..., last - 1.
Dims axis_range(int first, int last);

}  // namespace oarlock
