#include "core/base/tensor.h"

#include <utility>

#include "core/base/checked.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/memory.h"

namespace oarlock {

size_t byte_size(DType dtype, const Shape& shape) {
  if (!shape.is_known()) fail(ErrorCode::kInvalidArgument, "shape ", shape, " has a negative or unknown axis");
  return checked_size(checked_mul(shape.count(), static_cast<int64_t>(size_of(dtype))));
}

Tensor::Tensor(DType dtype, const Shape& shape) : Tensor(dtype, shape, nullptr) {
  check_tensor_size(dtype, shape);
  owner_ = allocate(bytes());
  data_ = owner_.get();
}

Tensor::Tensor(DType dtype, const Shape& shape, void* data, std::shared_ptr<void> owner, Memory memory)
    : kind_(Kind::kArray),
      dtype_(dtype),
      memory_(memory),
      shape_(shape),
      size_(byte_size(dtype, shape) / size_of(dtype)),
      data_(data),
      owner_(std::move(owner)) {}

Tensor Tensor::zeros(DType dtype, const Shape& shape) {
  Tensor tensor(dtype, shape);
  std::memset(tensor.raw(), 0, tensor.bytes());
  return tensor;
}

Tensor Tensor::list(DType dtype, std::vector<Tensor> items) {
  Tensor tensor;
  tensor.kind_ = Kind::kList;
  tensor.dtype_ = dtype;
  struct Items {
    Charge charge;
    std::vector<Tensor> tensors;
  };
  const auto held = std::make_shared<Items>(Items{Charge(items.capacity(), sizeof(Tensor)), std::move(items)});
  tensor.owner_ = std::shared_ptr<void>(held, &held->tensors);
  return tensor;
}

Tensor Tensor::from_bytes(DType dtype, const Shape& shape, std::span<const std::byte> bytes) {
  if (bytes.size() != byte_size(dtype, shape)) {
    fail(ErrorCode::kInvalidArgument, "a ", dtype, " tensor of shape ", shape, " needs ", byte_size(dtype, shape),
         " bytes, not ", bytes.size());
  }
  Tensor tensor(dtype, shape);
  std::copy(bytes.begin(), bytes.end(), tensor.data<std::byte>());
  return tensor;
}

Tensor Tensor::from_ints(std::span<const int64_t> values) {
  return from<int64_t>({static_cast<int64_t>(values.size())}, values);
}

std::vector<int64_t> Tensor::to_ints() const {
  if (dtype_ == DType::kInt64) return {data<int64_t>(), data<int64_t>() + size_};
  if (dtype_ == DType::kInt32) return {data<int32_t>(), data<int32_t>() + size_};
  fail(ErrorCode::kInvalidArgument, "expected int32 or int64 values, not ", dtype_);
}

Tensor Tensor::reshaped(const Shape& shape) const {
  Tensor tensor(dtype_, shape, data_, owner_, memory_);
  if (tensor.size_ != size_) fail(ErrorCode::kInvalidArgument, "cannot reshape ", shape_, " to ", shape);
  return tensor;
}

Tensor Tensor::clone() const {
  if (!defined()) return {};
  if (!is_list()) return from_bytes(dtype_, shape_, {data<const std::byte>(), bytes()});
  std::vector<Tensor> copies;
  copies.reserve(items().size());
  for (const Tensor& item : items()) copies.push_back(item.clone());
  return list(dtype_, std::move(copies));
}

}  // namespace oarlock
