#include "capi/legacy/layer_slots.h"

#if OARLOCK_WITH_LEGACY

#include "capi/legacy/slots.h"
#include "core/base/checked.h"

namespace oarlock::capi::legacy {
namespace {

using Kind = InputForm::Kind;

void copy_ints(std::span<const int> values, Tensor& tensor) {
  std::ranges::copy(values, fit(tensor, DType::kInt64, {std::ssize(values)}).data<int64_t>());
}

InputForm read_dense(const Slot& slot, const oarlock::legacy::proto::LayerConfig& data, Parts& parts) {
  const Matrix& matrix = *slot.value;
  InputForm form{Kind::kDense, oarlock::legacy::configured_row(data, matrix.width)};
  Shape shape = form.row;
  const int64_t pixels = Dims{slot.frame_height, slot.frame_width}.count();
  if (shape.rank() == 1 && pixels > 0 && matrix.width % pixels == 0) {
    // One graph serves every frame size.
    shape = {matrix.width / pixels, slot.frame_height, slot.frame_width};
    form.row = {shape[0], kUnknownDim, kUnknownDim};
  }
  shape.insert(0, matrix.height);
  std::ranges::copy(matrix.dense.values<float>(), fit(parts[Part::kValue], DType::kFloat32, shape).data<float>());
  return form;
}

InputForm read_sparse(const Matrix& matrix, Parts& parts) {
  const SparseRows& sparse = *matrix.sparse;
  if (sparse.offsets.empty()) {
    parts[Part::kSparseOffsets] = Tensor::zeros(DType::kInt64, {checked_add(matrix.height, 1)});
  } else {
    copy_ints(sparse.offsets, parts[Part::kSparseOffsets]);
  }
  copy_ints(sparse.columns, parts[Part::kSparseColumns]);
  std::ranges::copy(sparse.values,
                    fit(parts[Part::kValue], DType::kFloat32, {std::ssize(sparse.values)}).data<float>());
  return {sparse.is_binary ? Kind::kSparseBinary : Kind::kSparse, {matrix.width}};
}

// Both levels of a slot count rows, but the outer offsets of a graph count sub-sequences.
void read_nested_starts(std::span<const int> outer, std::span<const int> inner, const std::string& name,
                        Tensor& tensor) {
  int64_t* offsets = fit(tensor, DType::kInt64, {std::ssize(outer)}).data<int64_t>();
  for (const int start : outer) {
    const auto found = std::ranges::lower_bound(inner, start);
    if (*found != start) {
      fail(ErrorCode::kInvalidArgument, "a sequence of input ", quote(name), " starts at ", start,
           ", but no sub-sequence does");
    }
    *offsets++ = found - inner.begin();
  }
  offsets[-1] = std::ssize(inner) - 1;
}

size_t read_starts(const Slot& slot, int64_t rows, const std::string& name, Parts& parts) {
  const auto& [outer, inner] = slot.sequence_starts;
  if (!outer && inner) fail(ErrorCode::kInvalidArgument, "input ", quote(name), " has sub-sequences but no sequences");
  if (!outer) return 0;
  check_starts(outer->elements(), rows, name);
  if (!inner) {
    copy_ints(outer->elements(), parts[Part::kOffsets0]);
    return 1;
  }
  check_starts(inner->elements(), rows, name);
  copy_ints(inner->elements(), parts[Part::kOffsets1]);
  read_nested_starts(outer->elements(), inner->elements(), name, parts[Part::kOffsets0]);
  return 2;
}

}  // namespace

InputForm read_parts(const Slot& slot, const oarlock::legacy::proto::LayerConfig& data, const InputForm& usual,
                     Parts& parts) {
  if (!slot.ids && !slot.value) return {};
  const bool takes_ids = slot.ids && (!slot.value || usual.kind == Kind::kIds);
  InputForm form{Kind::kIds};
  if (takes_ids) {
    copy_ints(slot.ids->elements(), parts[Part::kIds]);
  } else {
    form = slot.value->sparse ? read_sparse(*slot.value, parts) : read_dense(slot, data, parts);
  }
  const int64_t rows = takes_ids ? std::ssize(slot.ids->elements()) : slot.value->height;
  form.levels = read_starts(slot, rows, oarlock::legacy::name_of(data), parts);
  form.has_valid_offsets = true;
  return form;
}

void write_parts(Parts& parts, const std::string& layer, Slot& slot) {
  for (auto [part, matrix] : {std::pair{Part::kValue, &slot.value}, {Part::kProb, &slot.prob}}) {
    parts[part].defined() ? show_matrix(parts[part], *matrix) : matrix->reset();
  }
  // Programs tell that a detector found nothing by a matrix of 0 x 0.
  if (slot.value && slot.value->height == 0) slot.value->width = 0;
  auto& [outer, inner] = slot.sequence_starts;
  for (auto [part, ids] : {std::pair{Part::kIds, &slot.ids}, {Part::kOffsets0, &outer}, {Part::kOffsets1, &inner}}) {
    parts[part].defined() ? show_ids(parts[part], layer, *ids) : ids->reset();
  }
  if (!inner) return;
  for (int& start : outer->elements()) {
    if (start < 0 || start >= std::ssize(inner->elements())) fail(ErrorCode::kInternal, "nested offsets disagree");
    start = inner->elements()[static_cast<size_t>(start)];
  }
}

}  // namespace oarlock::capi::legacy

#endif
