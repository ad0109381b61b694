#include "capi/legacy/slots.h"

#include <algorithm>
#include <climits>

#include "core/base/checked.h"

namespace oarlock::capi::legacy {
namespace {

bool holds_ids(DType dtype) { return dtype == DType::kInt32 || dtype == DType::kInt64; }

void check_type(const char* kind, const std::string& name, DType dtype, bool is_list) {
  if (is_list || (dtype != DType::kFloat32 && !holds_ids(dtype))) {
    fail(ErrorCode::kUnsupported, kind, ' ', quote(name), " is ", is_list ? "a list of " : "", dtype,
         ", which a legacy slot cannot hold; use paddle_model_run");
  }
}

// How many samples the rows are. A tensor has no room for sequences of different lengths.
int64_t count_samples(const Slot& slot, const TensorInfo& input, int64_t rows) {
  if (slot.sequence_starts[1]) fail(ErrorCode::kUnsupported, "input ", quote(input.name), " takes no sub-sequences");
  if (!slot.sequence_starts[0]) return rows;
  const std::span<const int> starts = slot.sequence_starts[0]->elements();
  check_starts(starts, rows, input.name);
  for (size_t i = 2; i < starts.size(); ++i) {
    if (starts[i] - starts[i - 1] != starts[1]) {
      fail(ErrorCode::kUnsupported, "input ", quote(input.name), " takes only sequences of one length");
    }
  }
  return static_cast<int64_t>(starts.size()) - 1;
}

void apply_frame_shape(const Slot& slot, const TensorInfo& input, Shape& shape) {
  if (shape.rank() < 3) return;
  const bool is_channels_last = shape.rank() == 4 && shape[1] == kUnknownDim && shape[3] != kUnknownDim;
  int axis = is_channels_last ? 1 : shape.rank() - 2;
  for (const int64_t extent : {slot.frame_height, slot.frame_width}) {
    const bool is_free = !input.required.shape || (*input.required.shape)[axis] == kUnknownDim;
    if (extent != 0 && is_free) shape[axis] = extent;
    ++axis;
  }
}

Shape shape_of(const Slot& slot, const TensorInfo& input, int64_t rows, int64_t width) {
  const int64_t samples = count_samples(slot, input, rows);
  const int64_t total = checked_mul(rows, width);
  const int64_t each = samples == 0 ? width : total / samples;
  if (!input.declared.shape) return {samples, each};
  Shape shape = *input.declared.shape;
  if (shape.rank() == 0 && total == 1) return shape;
  if (shape.rank() <= 1) return {total};

  shape[0] = samples;
  apply_frame_shape(slot, input, shape);
  const auto free_axes = std::ranges::count(shape, kUnknownDim);
  if (free_axes > 1) {
    fail(ErrorCode::kInvalidArgument, "input ", quote(input.name), " is ", input.declared,
         ", so it needs paddle_arguments_set_frame_shape");
  }
  const Shape wanted = shape.slice(1, shape.rank());
  if (free_axes == 1) {
    int64_t& axis = *std::ranges::find(shape, kUnknownDim) = 1;
    axis = each / std::max<int64_t>(shape.count(1, shape.rank()), 1);
  }
  if (shape.count(1, shape.rank()) != each) {
    fail(ErrorCode::kInvalidArgument, "input ", quote(input.name), " takes samples of shape ", wanted,
         ", which cannot be made from ", each, " values");
  }
  return shape;
}

void expand(const Matrix& matrix, std::span<float> dense) {
  const SparseRows& sparse = *matrix.sparse;
  std::ranges::fill(dense, 0.0f);
  for (size_t row = 0; row + 1 < sparse.offsets.size(); ++row) {
    float* values = dense.data() + row * static_cast<size_t>(matrix.width);
    for (auto i = static_cast<size_t>(sparse.offsets[row]); i < static_cast<size_t>(sparse.offsets[row + 1]); ++i) {
      values[sparse.columns[i]] += sparse.is_binary ? 1.0f : sparse.values[i];
    }
  }
}

}  // namespace

void check_starts(std::span<const int> starts, int64_t rows, const std::string& input) {
  if (starts.size() < 2 || starts.front() != 0 || starts.back() != rows || !std::ranges::is_sorted(starts)) {
    fail(ErrorCode::kInvalidArgument, "the sequence starts of input ", quote(input), " must rise from 0 to ", rows);
  }
}

Tensor& fit(Tensor& tensor, DType dtype, const Shape& shape) {
  if (!tensor.defined() || tensor.shape() != shape) tensor = Tensor(dtype, shape);
  return tensor;
}

void read_slot(const Slot& slot, const TensorInfo& input, Tensor& tensor) {
  const DType dtype = input.declared.dtype;
  check_type("input", input.name, dtype, input.declared.is_list);
  const bool wants_ids = holds_ids(dtype);
  if (wants_ids ? !slot.ids : !slot.value) {
    throw NullArgument(concat("the slot for input ", quote(input.name), " holds no ", wants_ids ? "ids" : "matrix"));
  }
  const Shape shape = wants_ids ? shape_of(slot, input, static_cast<int64_t>(slot.ids->elements().size()), 1)
                                : shape_of(slot, input, slot.value->height, slot.value->width);
  fit(tensor, dtype, shape);

  if (dtype == DType::kInt64) {
    std::ranges::copy(slot.ids->elements(), tensor.data<int64_t>());
  } else if (dtype == DType::kInt32) {
    std::ranges::copy(slot.ids->elements(), tensor.data<int32_t>());
  } else if (slot.value->sparse) {
    expand(*slot.value, tensor.values<float>());
  } else {
    std::ranges::copy(slot.value->dense.values<float>(), tensor.data<float>());
  }
}

void show_matrix(const Tensor& tensor, std::shared_ptr<Matrix>& matrix) {
  if (!matrix) matrix = std::make_shared<Matrix>();
  const Shape& shape = tensor.shape();
  *matrix = shape.empty() ? Matrix{1, 1, tensor} : Matrix{shape[0], shape.count(1, shape.rank()), tensor};
}

void show_ids(const Tensor& tensor, const std::string& output, std::shared_ptr<IntVector>& ids) {
  if (!ids) ids = std::make_shared<IntVector>();
  ids->resize(tensor.size());
  for (size_t i = 0; i < tensor.size(); ++i) {
    const int64_t id = tensor.dtype() == DType::kInt64 ? tensor.data<int64_t>()[i] : tensor.data<int32_t>()[i];
    if (id < INT_MIN || id > INT_MAX) {
      fail(ErrorCode::kUnsupported, "output ", quote(output), " holds ", id, ", which is too large for an id");
    }
    ids->elements()[i] = static_cast<int>(id);
  }
}

void write_slot(const Tensor& tensor, const TensorInfo& output, Slot& slot) {
  if (!tensor.defined()) {
    slot = {};
    return;
  }
  check_type("output", output.name, tensor.dtype(), tensor.is_list());
  holds_ids(tensor.dtype()) ? show_ids(tensor, output.name, slot.ids) : show_matrix(tensor, slot.value);
}

}  // namespace oarlock::capi::legacy
