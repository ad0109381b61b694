// Numpy arrays as tensors and back, with no copy.
#pragma once

#include <pybind11/numpy.h>

#include <array>
#include <optional>
#include <vector>

#include "bindings/python/src/dlpack.h"

namespace oarlock::python {

inline py::dtype dtype_of(paddle_dtype code) {
  return py::module_::import("oarlock._arrays").attr("dtype_named")(paddle_dtype_name(code));
}

// An input or output of a model.
struct Port {
  explicit Port(const paddle_tensor_info* info)
      : name(to_str(paddle_tensor_info_name(info))),
        code(paddle_tensor_info_dtype(info)),
        dtype(dtype_of(code)),
        is_list(paddle_tensor_info_is_list(info) != 0) {}

  py::str name;
  paddle_dtype code;
  py::dtype dtype;
  bool is_list;
};

// A tensor, and the Python objects whose memory it borrows.
struct Argument {
  Owned<paddle_tensor> tensor;
  py::object owner;
  std::optional<DeviceArray> on_device = {};  // In place of `tensor`.

  paddle_tensor* get() const { return on_device ? on_device->tensor() : tensor.get(); }
};

inline std::optional<Argument> borrow_from_device(py::handle value, py::handle stream) {
  if (py::isinstance<py::array>(value)) return std::nullopt;
  const auto owner = py::reinterpret_borrow<py::object>(value);
  if (py::isinstance<DeviceArray>(value)) return Argument{nullptr, owner, value.cast<const DeviceArray&>()};
  if (!DeviceArray::is_on_device(value)) return std::nullopt;
  return Argument{nullptr, owner, DeviceArray::borrow(value, stream)};
}

// Whether the library can read `value` as it is.
inline bool is_ready(py::handle value, const py::dtype& dtype) {
  constexpr int kFlags = int{py::array::c_style} | py::detail::npy_api::NPY_ARRAY_ALIGNED_;
  if (!py::isinstance<py::array>(value)) return false;
  const auto array = py::reinterpret_borrow<py::array>(value);
  return (array.flags() & kFlags) == kFlags && array.dtype().equal(dtype);
}

inline Argument borrow(py::array array, paddle_dtype code) {
  std::array<int64_t, 64> shape;  // Numpy's limit.
  std::copy_n(array.shape(), array.ndim(), shape.begin());
  paddle_tensor* tensor = nullptr;
  check(paddle_tensor_wrap(code, shape.data(), static_cast<uint32_t>(array.ndim()), const_cast<void*>(array.data()),
                           static_cast<uint64_t>(array.nbytes()), PADDLE_MEMORY_HOST, &tensor));
  return {Owned<paddle_tensor>(tensor), std::move(array)};
}

inline Argument borrow_input(py::handle value, const Port& port) {
  if (!port.is_list && is_ready(value, port.dtype)) return borrow(py::reinterpret_borrow<py::array>(value), port.code);
  const py::object prepared = py::module_::import("oarlock._arrays")
                                  .attr(port.is_list ? "prepare_list" : "prepare")(value, port.dtype, port.name);
  if (!port.is_list) return borrow(prepared, port.code);

  std::vector<Argument> items;
  std::vector<const paddle_tensor*> handles;
  for (const py::handle item : prepared) {
    handles.push_back(items.emplace_back(borrow(item.cast<py::array>(), port.code)).tensor.get());
  }
  paddle_tensor* list = nullptr;
  check(paddle_tensor_create_list(port.code, handles.data(), static_cast<uint32_t>(handles.size()), &list));
  return {Owned<paddle_tensor>(list), prepared};
}

// A copy would hide the result from the caller, so nothing is converted.
inline Argument borrow_output(py::handle value, const Port& port) {
  if (!is_ready(value, port.dtype) || !py::reinterpret_borrow<py::array>(value).writeable()) {
    raise(PADDLE_CODE_INVALID_ARGUMENT,
          py::str("out[{!r}] must be a writable, contiguous numpy array of {}").format(port.name, port.dtype));
  }
  return borrow(py::reinterpret_borrow<py::array>(value), port.code);
}

// The array owns the tensor.
inline py::array to_array(Owned<paddle_tensor> tensor, const py::dtype& dtype) {
  const py::capsule owner(tensor.get(), nullptr, [](PyObject* capsule) {
    paddle_tensor_destroy(static_cast<paddle_tensor*>(PyCapsule_GetPointer(capsule, nullptr)));
  });
  const paddle_tensor* owned = tensor.release();
  const int64_t* shape = paddle_tensor_shape(owned);
  return py::array(dtype, {shape, shape + paddle_tensor_rank(owned)}, paddle_tensor_data(owned), owner);
}

// `device` is the number of the GPU that the tensor is on, if it is on one.
inline py::object to_python(Owned<paddle_tensor> tensor, const Port& port, int32_t device = 0) {
  if (!tensor) return py::none();
  if (paddle_tensor_memory(tensor.get()) == PADDLE_MEMORY_CUDA) return py::cast(DeviceArray(std::move(tensor), device));
  if (paddle_tensor_is_list(tensor.get())) {
    py::list items;
    for (uint32_t i = 0; i < paddle_tensor_list_size(tensor.get()); ++i) {
      paddle_tensor* item = nullptr;
      check(paddle_tensor_list_item(tensor.get(), i, &item));
      items.append(to_python(Owned<paddle_tensor>(item), port));
    }
    return items;
  }
  return to_array(std::move(tensor), port.dtype);
}

// oarlock._image has checked that the pixels are laid out as the library wants.
inline paddle_image image_of(const py::array& pixels, int32_t format) {
  return {sizeof(paddle_image),
          format,
          pixels.data(),
          static_cast<int32_t>(pixels.shape(1)),
          static_cast<int32_t>(pixels.shape(0)),
          static_cast<int32_t>(pixels.strides(0))};
}

}  // namespace oarlock::python
