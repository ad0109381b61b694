#include "core/graph/ops/sequence.h"

#include "core/graph/ops/rules.h"

namespace oarlock::op {
namespace {

TensorType indices(int64_t count = kUnknownDim) { return {DType::kInt64, Shape{count}}; }

Shape typed_shape(const Inference& inference, size_t index, DType dtype, int rank, std::string_view what) {
  typed_input(inference, index, dtype);
  return ranked_input(inference, index, rank, what);
}

int64_t count_sequences(const Inference& inference, size_t index) {
  const int64_t offsets = typed_shape(inference, index, DType::kInt64, 1, "offsets")[0];
  inference.require(offsets != 0, "the offsets must start with 0");
  return offsets == kUnknownDim ? kUnknownDim : offsets - 1;
}

// The shape of input 0 with its first axis replaced by `leading`.
std::optional<Shape> with_leading_axes(const Inference& inference, std::optional<Shape> leading) {
  const std::optional<Shape>& shape = inference.input(0).shape;
  if (!shape || !leading) return std::nullopt;
  inference.require(!shape->empty(), "its input must have rows");
  for (int axis = 1; axis < shape->rank(); ++axis) leading->push_back((*shape)[axis]);
  return leading;
}

int64_t count_paths(const Inference& inference, size_t index) {
  const Shape shape = typed_shape(inference, index, DType::kFloat64, 2, "paths");
  unify(shape[1], kPathColumns, "columns of the paths");
  return shape[0];
}

}  // namespace

void check_offsets(std::span<const int64_t> offsets, int64_t items) {
  if (offsets.front() != 0 || offsets.back() != items || !std::ranges::is_sorted(offsets)) {
    fail(ErrorCode::kInvalidArgument, "the sequence offsets must rise from 0 to ", items);
  }
}

void copy_rows(const std::byte* table, int64_t rows, size_t row_bytes, std::span<const int64_t> indices,
               std::byte* out) {
  for (const int64_t index : indices) {
    if (index < -1 || index >= rows) {
      fail(ErrorCode::kInvalidArgument, "id ", index, " is outside a table of ", rows, " rows");
    }
    out = index < 0 ? std::fill_n(out, row_bytes, std::byte{0})
                    : std::copy_n(table + static_cast<size_t>(index) * row_bytes, row_bytes, out);
  }
}

void Require::infer(Inference& inference) const {
  typed_input(inference, 1, DType::kBool);
  inference.set_output(0, inference.input(0));
}

void Lookup::infer(Inference& inference) const {
  const std::optional<Shape> shape = with_leading_axes(inference, typed_input(inference, 1, DType::kInt64).shape);
  inference.set_output(0, {inference.input(0).dtype, shape});
}

void Ranges::infer(Inference& inference) const {
  const int64_t count = unify(count_of(typed_input(inference, 0, DType::kInt64)),
                              count_of(typed_input(inference, 1, DType::kInt64)), "numbers of starts and ends");
  inference.set_output(0, indices());
  inference.set_output(1, indices(count == kUnknownDim ? kUnknownDim : count + 1));
}

void SegmentIds::infer(Inference& inference) const {
  count_sequences(inference, 0);
  typed_input(inference, 1, DType::kInt64);
  require_scalar(inference, 1, "number of items");
  const Tensor* items = inference.value(1);
  inference.require(items == nullptr || int_at(*items, 0) >= 0, "the number of items is negative");
  inference.set_output(0, indices(items != nullptr ? int_at(*items, 0) : kUnknownDim));
}

void SegmentReduce::infer(Inference& inference) const {
  typed_input(inference, 0, DType::kFloat32);
  inference.set_output(0, {kind == SegmentKind::kArgMax ? DType::kInt64 : DType::kFloat32,
                           with_leading_axes(inference, Shape{count_sequences(inference, 1)})});
}

void StepOrder::infer(Inference& inference) const {
  inference.set_output(0, indices(count_sequences(inference, 0)));
  for (size_t output = 1; output < 4; ++output) inference.set_output(output, indices());
}

void Viterbi::infer(Inference& inference) const {
  const Shape scores = typed_shape(inference, 0, DType::kFloat32, 2, "scores");
  const Shape weights = typed_shape(inference, 1, DType::kFloat32, 2, "weights");
  const int64_t tags = unify(scores[1], weights[1], "numbers of tags");
  inference.require(tags != 0, "it needs at least one tag");
  if (tags != kUnknownDim) unify(weights[0], tags + 2, "rows of the weights");
  count_sequences(inference, 2);
  inference.set_output(0, indices(scores[0]));
}

void BeamStep::infer(Inference& inference) const {
  inference.require(width >= 1, "the beam must be at least 1 wide");
  const Shape scores = typed_shape(inference, 0, DType::kFloat32, 2, "scores");
  const Shape ends = typed_shape(inference, 1, DType::kBool, 2, "ends");
  unify(unify(scores[0], ends[0], "numbers of paths"), count_paths(inference, 2), "numbers of paths");
  unify(scores[1], ends[1], "numbers of candidates");
  count_paths(inference, 3);
  typed_input(inference, 5, DType::kInt64);
  require_scalar(inference, 5, "number of nodes");
  for (size_t output : {0, 1}) inference.set_output(output, {DType::kFloat64, Shape{kUnknownDim, kPathColumns}});
  inference.set_output(2, {DType::kFloat32, typed_shape(inference, 4, DType::kFloat32, 1, "floors")});
  for (size_t output : {3, 4}) inference.set_output(output, indices());
}

void BeamPaths::infer(Inference& inference) const {
  inference.require(results >= 1, "it needs at least one result for each sample");
  count_paths(inference, 0);
  typed_shape(inference, 1, DType::kInt64, 1, "parents");
  typed_shape(inference, 2, DType::kFloat32, 1, "floors");
  for (size_t output = 0; output < 3; ++output) inference.set_output(output, indices());
  inference.set_output(3, {DType::kFloat32, Shape{kUnknownDim}});
}

}  // namespace oarlock::op
