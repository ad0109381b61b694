#include "companions/paddle_inference_c/variable.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "companions/paddle_inference_c/boundary.h"

namespace oarlock::inference {
namespace {

// The most elements whose bytes can be counted, whatever their type.
constexpr uint64_t kMaxCount = PTRDIFF_MAX / sizeof(int64_t);

bool is_byte(paddle_dtype dtype) { return dtype == PADDLE_DTYPE_UINT8 || dtype == PADDLE_DTYPE_INT8; }

template <class To, class From>
Tensor converted(const Tensor& from) {
  Tensor to(dtype_of(static_cast<To*>(nullptr)), from.shape());
  std::copy_n(static_cast<const From*>(from.raw()), from.size(), to.data<To>());
  return to;
}

}  // namespace

void Variable::reshape(const int32_t* axes, size_t rank) {
  try {
    if (rank != 0) not_null(axes, "the shape");
    shape_.assign(axes, axes + rank);
    uint64_t count = 1;
    for (const int64_t axis : shape_) {
      if (axis < 0) refuse("the shape of '" + name_ + "' has the axis " + std::to_string(axis));
      const auto size = static_cast<uint64_t>(axis);
      if (size != 0 && count > kMaxCount / size) refuse("the shape of '" + name_ + "' has too many elements");
      count *= size;
    }
    count_ = static_cast<size_t>(count);
    has_shape_ = true;
  } catch (...) {
    clear();
    throw;
  }
}

void* Variable::write(paddle_dtype dtype) {
  filled_ = 0;
  if (!has_shape_) refuse("'" + name_ + "' has no shape: call PD_TensorReshape first");
  dtype_ = dtype;
  if (!memory_ || bytes() > capacity_) {
    memory_.reset();
    capacity_ = 0;
    memory_ = Tensor(dtype, shape_);
    capacity_ = bytes();
  }
  // A caller who has the address may fill it again for any shape that fits.
  filled_ = is_pinned_ ? capacity_ : bytes();
  return memory_.raw();
}

void Variable::clear() {
  shape_.assign(1, 0);
  count_ = 0;
  has_shape_ = false;
  filled_ = 0;
  if (is_pinned_) return;
  memory_.reset();
  capacity_ = 0;
}

void* Variable::read(paddle_dtype dtype) const {
  if (!has_shape_ || bytes() > filled_) refuse("'" + name_ + "' has no elements for its shape");
  if (dtype != dtype_ && !(dtype_ == PADDLE_DTYPE_BOOL && is_byte(dtype))) {
    refuse("'" + name_ + "' is " + paddle_dtype_name(dtype_) + ", not " + paddle_dtype_name(dtype));
  }
  return memory_.raw();
}

Tensor Variable::as_input(paddle_dtype declared) const {
  Tensor given = Tensor::wrap(dtype_, read(dtype_), bytes(), shape_);
  // Paddle's operators take indices of either width, and this API has no call for booleans.
  if (declared == PADDLE_DTYPE_INT64 && dtype_ == PADDLE_DTYPE_INT32) return converted<int64_t, int32_t>(given);
  if (declared == PADDLE_DTYPE_BOOL && is_byte(dtype_)) return converted<bool, uint8_t>(given);
  return given;
}

void Variable::take_output(Tensor result) {
  if (result.is_list()) refuse("the output '" + name_ + "' is a list of tensors, which this API cannot return");
  const int64_t* axes = paddle_tensor_shape(result.get());
  const int64_t* end = axes + paddle_tensor_rank(result.get());
  if (result.size() > INT32_MAX || std::any_of(axes, end, [](int64_t axis) { return axis > INT32_MAX; })) {
    refuse("the output '" + name_ + "' is too large for this API's 32-bit sizes");
  }
  shape_.assign(axes, end);
  count_ = result.size();
  has_shape_ = true;
  dtype_ = result.dtype();
  filled_ = bytes();
  if (!is_pinned_ || bytes() > capacity_) {
    memory_ = std::move(result);
    capacity_ = bytes();
  } else if (count_ != 0) {
    std::memcpy(memory_.raw(), result.raw(), static_cast<size_t>(bytes()));
  }
}

}  // namespace oarlock::inference
