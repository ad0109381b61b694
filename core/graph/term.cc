#include "core/graph/term.h"

#include "core/base/error.h"
#include "core/graph/ops/linear.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/numeric.h"

namespace oarlock {

ShapeTracker& Term::builder() const {
  if (id_ == kNoValue) fail(ErrorCode::kInvalidModel, "a required input is missing");
  return *builder_;
}

TensorType Term::type() const { return builder().type(id_); }
DType Term::dtype() const { return builder().dtype(id_); }
int Term::rank() const { return builder().rank(id_); }
Tensor Term::constant() const { return *this ? builder_->constant_of(id_) : Tensor(); }

bool Term::has_rank(int rank) const {
  const std::optional<Shape> shape = type().shape;
  return shape && shape->rank() == rank;
}

int64_t Term::static_size(int64_t axis) const {
  const std::optional<Shape> shape = type().shape;
  return shape ? (*shape)[normalize_axis(axis, shape->rank())] : kUnknownDim;
}

int64_t Term::static_count() const {
  const std::optional<Shape> shape = type().shape;
  return shape ? shape->count() : kUnknownDim;
}

std::optional<double> Term::number() const {
  if (constant().size() != 1) return std::nullopt;
  return *cast(DType::kFloat64).constant().data<double>();
}

Term Term::make(Tensor tensor) const { return {builder(), builder().constant(std::move(tensor))}; }
Term Term::scalar(double value, DType dtype) const { return {builder(), builder().scalar(value, dtype)}; }
Term Term::ints(std::span<const int64_t> entries) const { return make(Tensor::from_ints(entries)); }

Term Term::ints(Operands entries) const {
  std::vector<Term> parts;
  std::vector<int64_t> numbers;
  for (const Operand& entry : entries) {
    if (!entry.is_term()) {
      numbers.push_back(entry.integer());
      continue;
    }
    if (!numbers.empty()) parts.push_back(ints(numbers));
    numbers.clear();
    parts.push_back(entry.term().cast(DType::kInt64).flat());
  }
  if (!numbers.empty() || parts.empty()) parts.push_back(ints(numbers));
  return join(parts, 0);
}

std::vector<Term> apply_to_all(Op op, std::span<const Term> terms, size_t outputs) {
  ShapeTracker& builder = (terms.empty() ? Term() : terms[0]).builder();
  std::vector<ValueId> inputs;
  inputs.reserve(terms.size());
  for (const Term& term : terms) inputs.push_back(term.id());
  while (inputs.back() == kNoValue) inputs.pop_back();
  std::vector<Term> results;
  for (const ValueId id : builder.add(std::move(op), std::move(inputs), outputs)) results.emplace_back(builder, id);
  return results;
}

std::vector<Term> Term::apply(Op op, std::initializer_list<Term> others, size_t outputs) const {
  std::vector<Term> terms(1 + others.size(), *this);
  std::ranges::copy(others, terms.begin() + 1);
  return apply_to_all(std::move(op), terms, outputs);
}

Term Term::apply(Op op, std::initializer_list<Term> others) const { return apply(std::move(op), others, 1)[0]; }

Term Term::shape() const { return apply(op::ShapeOf{}); }
Term Term::sizes(int64_t first, int64_t last) const { return shape().slice(0, first, last); }
Term Term::size(int64_t axis) const { return shape().gather(ints({axis})); }

Term Term::count(int64_t first, int64_t last) const {
  return sizes(first, last).reduce(op::ReduceKind::kProduct, {}, true);
}

Term Term::cast(DType to) const { return {builder(), builder().cast(id_, to)}; }
Term Term::widened() const { return is_float(dtype()) && size_of(dtype()) == 2 ? cast(DType::kFloat32) : *this; }
Term Term::unary(op::UnaryKind kind, float alpha, float beta) const { return apply(op::Unary{kind, alpha, beta}); }
Term Term::binary(op::BinaryKind kind, const Operand& other) const { return combine(kind, *this, other); }

Term Term::reduce(op::ReduceKind kind, Term axes, bool keep_dims) const {
  return apply(op::Reduce{kind, keep_dims}, {axes});
}

Term Term::sum(int64_t axis, bool keep_dims) const { return reduce(op::ReduceKind::kSum, ints({axis}), keep_dims); }
Term Term::reshape(const Dims& shape) const { return apply(op::Reshape{}, {ints(shape.span())}); }

Term Term::reshape(Term shape, bool zero_copies_axis) const {
  const Term result = apply(op::Reshape{zero_copies_axis}, {shape});
  const Tensor entries = builder().entries(shape.id());
  if (shape.constant().defined() || !entries.defined()) return result;
  // A second reshape, which moves nothing, states the sizes that are static in a way that shape rules can read.
  Dims fixed;
  for (const int64_t entry : entries.values<int64_t>()) fixed.push_back(std::max<int64_t>(entry, 0));
  return fixed == Dims::filled(fixed.rank(), 0) ? result : result.reshape(fixed);
}

Term Term::flat() const { return has_rank(1) ? *this : reshape({-1}); }
Term Term::unsqueeze(const Dims& axes) const { return apply(op::Unsqueeze{}, {ints(axes.span())}); }
Term Term::squeeze(const Dims& axes) const { return apply(op::Squeeze{}, {ints(axes.span())}); }

Term Term::transpose(const Dims& permutation) const {
  const bool keeps_order = permutation == axis_range(0, permutation.rank()) && has_rank(permutation.rank());
  return keeps_order ? *this : apply(op::Transpose{permutation});
}

Term Term::move_axis(int64_t from, int64_t to) const {
  Dims permutation = axis_range(0, rank());
  permutation.erase(normalize_axis(from, rank()));
  permutation.insert(normalize_axis(to, rank()), normalize_axis(from, rank()));
  return transpose(permutation);
}

Term Term::channels_last(int rank) const { return transpose(channels_last_permutation(rank)); }
Term Term::channels_first(int rank) const { return transpose(channels_first_permutation(rank)); }

Term Term::along(Term other, int64_t axis) const {
  Dims shape = Dims::filled(axis == -1 ? 1 : other.rank() - normalize_axis(axis, other.rank()), 1);
  shape[0] = -1;
  return reshape(shape);
}

Term Term::expand(Term shape) const { return apply(op::Expand{}, {shape}); }

Term Term::slice(int64_t axis, const Operand& start, const Operand& end, const Operand& step) const {
  return apply(op::Slice{}, {ints({start}), ints({end}), ints({axis}), ints({step})});
}

Term Term::slice(int64_t axis, const Operand& start, const Operand& end) const { return slice(axis, start, end, 1); }
Term Term::gather(Term indices, int64_t axis) const { return apply(op::Gather{axis}, {indices}); }
Term Term::at(int64_t index, int64_t axis) const { return gather(make(Tensor::scalar(index)), axis); }

Term Term::pad(int64_t axis, const Operand& before, const Operand& after, Term fill) const {
  const int along = normalize_axis(axis, rank());
  const auto zeros = [&](int count) { return ints(Dims::filled(count, 0).span()); };
  return apply(op::Pad{}, {ints({zeros(along), before, zeros(rank() - 1), after, zeros(rank() - 1 - along)}), fill});
}

Term Term::repeat(int64_t axis, const Operand& times) const {
  const Term factor = ints({times});
  if (factor.number() == 1.0) return *this;
  const int along = normalize_axis(axis, rank());
  const Term copies = unsqueeze({along + 1}).expand(ints({factor, ints(Dims::filled(rank() - 1 - along, 1).span())}));
  return copies.reshape(ints({sizes(0, along), size(along) * factor, sizes(along + 1)}));
}

Term combine(op::BinaryKind kind, const Operand& a, const Operand& b) {
  const Term first = a.like(b.term());
  const Term second = b.like(first);
  return first.apply(op::Binary{kind}, {second});
}

Term where(Term condition, const Operand& if_true, const Operand& if_false) {
  const Term first = if_true.like(if_false.term());
  const Term second = if_false.like(first);
  return condition.apply(op::Where{}, {first, second});
}

Term join(std::span<const Term> terms, int64_t axis) {
  return terms.size() == 1 ? terms[0] : apply_to_all(op::Concat{axis}, terms)[0];
}

Term join(std::initializer_list<Term> terms, int64_t axis) { return join({terms.begin(), terms.size()}, axis); }
Term matmul(Term a, Term b, bool transpose_b) { return a.apply(op::MatMul{.transpose_b = transpose_b}, {b}); }

Term count_to(Term limit) { return limit.scalar(0).apply(op::Range{}, {limit, limit.scalar(1)}); }

Dims axis_range(int first, int last) {
  Dims axes;
  for (int axis = first; axis < last; ++axis) axes.push_back(axis);
  return axes;
}

}  // namespace oarlock
