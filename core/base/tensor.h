#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "core/base/dtype.h"
#include "core/base/shape.h"

namespace oarlock {

// Where a tensor's elements are. Only a device back end may be handed anything but kHost.
enum class Memory : uint8_t { kHost, kCuda };

// A contiguous row-major array, or a list of them. Copies share the elements.
// The default value is "undefined", which stands for an omitted input or an output not yet made.
class Tensor {
 public:
  Tensor() = default;
  // New, uninitialised elements.
  Tensor(DType dtype, const Shape& shape);
  // Elements at `data`, aligned to their type. `owner` keeps them alive; without one they are borrowed.
  Tensor(DType dtype, const Shape& shape, void* data, std::shared_ptr<void> owner = {}, Memory memory = Memory::kHost);

  static Tensor zeros(DType dtype, const Shape& shape);
  static Tensor list(DType dtype, std::vector<Tensor> items);
  static Tensor from_bytes(DType dtype, const Shape& shape, std::span<const std::byte> bytes);
  template <class T>
  static Tensor from(const Shape& shape, std::span<const T> values) {
    return from_bytes(dtype_of<T>(), shape, std::as_bytes(values));
  }
  template <class T>
  static Tensor scalar(T value) {
    return from<T>({}, std::span<const T>(&value, 1));
  }
  // A one-dimensional int64 tensor.
  static Tensor from_ints(std::span<const int64_t> values);

  bool defined() const { return kind_ != Kind::kUndefined; }
  bool is_list() const { return kind_ == Kind::kList; }
  const std::vector<Tensor>& items() const { return *static_cast<const std::vector<Tensor>*>(owner_.get()); }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return shape_.rank(); }
  size_t size() const { return size_; }
  size_t bytes() const { return size_ * size_of(dtype_); }
  Memory memory() const { return memory_; }
  const std::shared_ptr<void>& owner() const { return owner_; }

  void* raw() const { return data_; }
  template <class T>
  T* data() const {
    return static_cast<T*>(data_);
  }
  template <class T>
  std::span<T> values() const {
    return {data<T>(), size_};
  }

  // The elements of an int32 or int64 tensor; any other type is an error.
  std::vector<int64_t> to_ints() const;
  // The same elements under another shape of the same size.
  Tensor reshaped(const Shape& shape) const;
  // A copy in host memory that shares nothing with this one.
  Tensor clone() const;

 private:
  enum class Kind : uint8_t { kUndefined, kArray, kList };

  Kind kind_ = Kind::kUndefined;
  DType dtype_ = DType::kFloat32;
  Memory memory_ = Memory::kHost;
  Shape shape_;
  size_t size_ = 0;
  void* data_ = nullptr;
  std::shared_ptr<void> owner_;
};

// The size of a tensor's elements. Fails on a negative axis or a size that cannot be addressed.
size_t byte_size(DType dtype, const Shape& shape);

}  // namespace oarlock
