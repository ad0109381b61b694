// Arrays in a GPU's memory, exchanged with other libraries through DLPack's unversioned capsule.
#pragma once

#include <algorithm>
#include <memory>

#include "bindings/python/src/support.h"

namespace oarlock::python {

// The layout of DLManagedTensor.
struct ManagedTensor {
  static constexpr int32_t kCuda = 2;
  static constexpr int32_t kCudaManaged = 13;

  void* data;
  int32_t device_type, device_id;
  int32_t rank;
  uint8_t type_code, bits;
  uint16_t lanes;
  const int64_t* shape;
  const int64_t* strides;
  uint64_t byte_offset;
  void* context;
  void (*deleter)(ManagedTensor*);
};

// DLPack's code for each paddle_dtype.
constexpr uint8_t kTypeCodes[] = {2, 2, 2, 4, 0, 0, 0, 0, 1, 1, 1, 1, 6};

class DeviceArray {
 public:
  DeviceArray(Owned<paddle_tensor> tensor, int32_t device) : tensor_(std::move(tensor)), device_(device) {}

  static bool is_on_device(py::handle value) {
    const py::object locate = py::getattr(value, "__dlpack_device__", py::none());
    if (locate.is_none()) return false;
    const auto type = py::int_(locate()[py::int_(0)]).cast<int32_t>();
    return type == ManagedTensor::kCuda || type == ManagedTensor::kCudaManaged;
  }

  // Shares the memory of `value`, whose library makes its contents ready on `stream` (None for the default one).
  static DeviceArray borrow(py::handle value, py::handle stream) {
    if (!is_on_device(value)) raise(PADDLE_CODE_INVALID_ARGUMENT, "the array is not in a CUDA device's memory");
    // DLPack calls the default stream 1.
    const bool is_default = stream.is_none() || stream.equal(py::int_(0));
    const py::object capsule = value.attr("__dlpack__")(py::arg("stream") = is_default ? py::int_(1) : stream);
    auto* managed = static_cast<ManagedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
    if (managed == nullptr) throw py::error_already_set();
    DeviceArray array(wrap(*managed), managed->device_id);
    PyCapsule_SetName(capsule.ptr(), "used_dltensor");
    array.lender_.reset(managed, [](ManagedTensor* borrowed) {
      if (borrowed->deleter != nullptr) borrowed->deleter(borrowed);
    });
    return array;
  }

  paddle_tensor* tensor() const { return tensor_.get(); }
  int32_t device() const { return device_; }

  py::capsule to_capsule() const {
    struct Export {
      ManagedTensor managed;
      DeviceArray array;
    };
    const paddle_dtype dtype = paddle_tensor_dtype(tensor());
    auto* exported = new Export{{paddle_tensor_data(tensor()), ManagedTensor::kCuda, device_,
                                 static_cast<int32_t>(paddle_tensor_rank(tensor())), kTypeCodes[dtype],
                                 static_cast<uint8_t>(paddle_dtype_size(dtype) * 8), 1, paddle_tensor_shape(tensor())},
                                *this};
    exported->managed.context = exported;
    exported->managed.deleter = [](ManagedTensor* managed) { delete static_cast<Export*>(managed->context); };
    return py::capsule(&exported->managed, "dltensor", [](PyObject* capsule) {
      // A consumer renames the capsule, and calls the deleter itself.
      if (!PyCapsule_IsValid(capsule, "dltensor")) return;
      auto* managed = static_cast<ManagedTensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
      managed->deleter(managed);
    });
  }

 private:
  static Owned<paddle_tensor> wrap(const ManagedTensor& managed) {
    paddle_dtype dtype = 0;
    while (dtype <= PADDLE_DTYPE_BOOL &&
           (kTypeCodes[dtype] != managed.type_code || paddle_dtype_size(dtype) * 8 != managed.bits))
      ++dtype;
    if (dtype > PADDLE_DTYPE_BOOL || managed.lanes != 1)
      raise(PADDLE_CODE_INVALID_ARGUMENT, "the array's element type is not supported");
    int64_t count = 1;
    bool is_contiguous = true;
    for (int32_t axis = managed.rank - 1; axis >= 0; count *= managed.shape[axis--]) {
      is_contiguous &= managed.strides == nullptr || managed.shape[axis] == 1 || managed.strides[axis] == count;
    }
    if (!is_contiguous && count != 0)
      raise(PADDLE_CODE_INVALID_ARGUMENT, "an array on the device must be contiguous, in row-major order");
    paddle_tensor* tensor = nullptr;
    check(paddle_tensor_wrap(dtype, managed.shape, static_cast<uint32_t>(managed.rank),
                             static_cast<char*>(managed.data) + managed.byte_offset,
                             static_cast<uint64_t>(count) * paddle_dtype_size(dtype), PADDLE_MEMORY_CUDA, &tensor));
    return Owned<paddle_tensor>(tensor);
  }

  std::shared_ptr<paddle_tensor> tensor_;
  std::shared_ptr<ManagedTensor> lender_;
  int32_t device_;
};

}  // namespace oarlock::python
