// oarlock._native. It is one translation unit, because each one that includes pybind11 is slow to compile.
#include "bindings/python/src/log.h"
#include "bindings/python/src/model.h"
#include "bindings/python/src/ocr.h"

namespace oarlock::python {
namespace {

py::list describe_ports(const paddle_model* model, decltype(paddle_model_input) port_at) {
  py::list ports;
  for (uint32_t i = 0; const paddle_tensor_info* info = port_at(model, i); ++i) {
    const Port port(info);
    std::optional<std::vector<int64_t>> shape;
    if (const int32_t rank = paddle_tensor_info_rank(info); rank >= 0) {
      shape.emplace(paddle_tensor_info_shape(info), paddle_tensor_info_shape(info) + rank);
    }
    ports.append(py::make_tuple(port.name, port.dtype, shape, port.is_list));
  }
  return ports;
}

py::tuple describe(const Model& self) {
  const std::shared_ptr<paddle_model> owner = self.handle();
  const paddle_model* model = owner.get();
  return py::make_tuple(to_str(paddle_model_format(model)), to_str(paddle_model_device(model)),
                        paddle_model_threads(model), paddle_model_parameter_count(model),
                        describe_ports(model, paddle_model_input), describe_ports(model, paddle_model_output));
}

// The steps of a run on `inputs`, or those of the compiled model if it is None.
py::list list_steps(const Model& model, py::handle inputs) {
  paddle_steps* steps = nullptr;
  check(paddle_steps_create(&steps));
  const Owned<paddle_steps> owner(steps);
  if (inputs.is_none()) {
    check(paddle_model_steps(model.handle().get(), steps));
  } else {
    model.run(inputs, py::none(), py::none(), py::none(), py::none(), steps);
  }
  py::list rows;
  for (uint32_t i = 0; i < paddle_steps_count(steps); ++i) {
    rows.append(py::make_tuple(to_str(paddle_steps_name(steps, i)), to_str(paddle_steps_op(steps, i)),
                               to_str(paddle_steps_backend(steps, i)), to_str(paddle_steps_shapes(steps, i)),
                               paddle_steps_seconds(steps, i), paddle_steps_flops(steps, i),
                               paddle_steps_bytes(steps, i)));
  }
  return rows;
}

void merge(const std::string& path, const std::optional<std::string>& weights, const std::string& output) {
  const char* paths[] = {c_str(path), weights ? c_str(*weights) : nullptr, c_str(output)};
  check_without_gil([&] { return paddle_model_merge(paths[0], paths[1], paths[2]); });
}

// oarlock._image has checked that both arrays are laid out as the library wants.
py::tuple image_to_tensor(const py::array& pixels, int32_t format, const py::array& batch, uint32_t slot,
                          std::array<int32_t, 8> settings, std::array<float, 9> values) {
  const paddle_image image = image_of(pixels, format);
  const auto [x, y, width, height, fit, filter, layout, order] = settings;
  paddle_image_options options = {sizeof options, x, y, width, height, fit, filter, layout, order};
  std::copy_n(&values[0], 3, options.mean);
  std::copy_n(&values[3], 3, options.scale);
  std::copy_n(&values[6], 3, options.pad);
  const Argument target = borrow(batch, batch.itemsize() == 1 ? PADDLE_DTYPE_UINT8 : PADDLE_DTYPE_FLOAT32);
  paddle_image_mapping mapping = {sizeof mapping};
  check_without_gil([&] { return paddle_image_to_tensor(&image, &options, target.tensor.get(), slot, &mapping); });
  return py::make_tuple(mapping.scale_x, mapping.scale_y, mapping.offset_x, mapping.offset_y);
}

constexpr const char* kRunDoc = R"(run($self, /, inputs, *, out=None, cancel=None, timeout=None, stream=None)
--

Runs the model on a dict of arrays, and returns a dict of arrays in the order of `outputs`.

Any number of threads may call it at once. Contiguous inputs of the right type are not copied, and later runs leave
the results alone. `out` maps output names to arrays that are written in place. `cancel` is a CancelToken, and
`timeout` is in seconds. Ctrl-C stops a run on the main thread.

A CUDA model also takes arrays on its GPU, through DLPack, and then returns DeviceArrays. With `stream`, the handle of
a CUDA stream, it queues the work there, and does not wait for results that stay on the GPU.)";

// Python calls this directly, because pybind11's matching of keywords would cost as much as a small model.
PyObject* run(PyObject* self, PyObject* const* given, Py_ssize_t positional, PyObject* keywords) {
  static constexpr std::array kNames = {"inputs", "out", "cancel", "timeout", "stream"};
  try {
    if (positional > 1) throw py::type_error("run() takes only `inputs` by position");
    std::array<py::handle, kNames.size()> values = {positional == 1 ? given[0] : nullptr, Py_None, Py_None, Py_None,
                                                    Py_None};
    for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i) {
      PyObject* const keyword = PyTuple_GET_ITEM(keywords, i);
      auto index = static_cast<size_t>(positional);
      while (index < kNames.size() && PyUnicode_CompareWithASCIIString(keyword, kNames[index]) != 0) ++index;
      if (index == kNames.size()) return PyErr_Format(PyExc_TypeError, "run() got an unexpected argument %R", keyword);
      values[index] = given[positional + i];
    }
    const auto [inputs, out, cancel, timeout, stream] = values;
    if (!inputs) throw py::type_error("run() needs `inputs`");
    return py::handle(self).cast<const Model&>().run(inputs, out, cancel, timeout, stream).release().ptr();
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const py::builtin_exception& error) {
    error.set_error();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    py::set_error(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

void define_device_array(py::module_& module) {
  py::class_<DeviceArray>(module, "DeviceArray",
                          "An array on a GPU, which torch.from_dlpack and the like take without a copy.\n\n"
                          "DeviceArray(array) shares the memory of another library's array. Made once, it saves "
                          "each run the cost of that exchange.")
      .def(py::init([](py::handle array) { return DeviceArray::borrow(array, py::none()); }))
      .def_property_readonly("shape",
                             [](const DeviceArray& array) {
                               const int64_t* axes = paddle_tensor_shape(array.tensor());
                               return py::tuple(py::cast(std::vector(axes, axes + paddle_tensor_rank(array.tensor()))));
                             })
      .def_property_readonly("dtype",
                             [](const DeviceArray& array) { return dtype_of(paddle_tensor_dtype(array.tensor())); })
      .def("__dlpack_device__",
           [](const DeviceArray& array) { return py::make_tuple(ManagedTensor::kCuda, array.device()); })
      .def("__dlpack__", [](const DeviceArray& array, const py::kwargs& options) {
        const py::object device = options.attr("get")("dl_device");
        const bool moves = !device.is_none() && !device.equal(py::make_tuple(ManagedTensor::kCuda, array.device()));
        if (moves || py::bool_(options.attr("get")("copy")))
          throw py::buffer_error("a DeviceArray can be shared, but not copied");
        return array.to_capsule();
      });
}

py::array pinned_bytes(int64_t count, const std::string& device) {
  const char* name = c_str(device);
  paddle_tensor* tensor = nullptr;
  check_without_gil([&] { return paddle_tensor_create_pinned(name, PADDLE_DTYPE_UINT8, &count, 1, &tensor); });
  return to_array(Owned<paddle_tensor>(tensor), py::dtype::of<uint8_t>());
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  py::options options;
  options.disable_function_signatures();  // _native.pyi has them.
  track_main_thread();

  py::class_<CancelToken>(module, "CancelToken", "Stops loads and runs from another thread.")
      .def(py::init())
      .def(
          "cancel", [](const CancelToken& token) { paddle_cancel_token_cancel(token.get()); },
          "Makes the calls that use this token raise CancelledError, until it is reset.")
      .def(
          "reset", [](const CancelToken& token) { paddle_cancel_token_reset(token.get()); },
          "Lets calls that use this token finish again.");

  py::class_<LoadOptions>(module, "LoadOptions")
      .def(py::init<int32_t, std::string, std::string, std::vector<std::string>, std::vector<std::string>,
                    std::vector<std::string>, std::array<uint64_t, 5>, py::object, py::object>());

  py::class_<Model>(module, "Model")
      .def(py::init(&Model::from_path))
      .def(py::init(&Model::from_memory))
      .def("close", &Model::close, "Frees the model once the runs in progress have ended. Their results stay valid.")
      .def("trim", &Model::trim, "Frees the scratch memory that the model keeps between runs.")
      .def("_describe", describe)
      .def("_steps", list_steps);
  static PyMethodDef run_method = {"run", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(run)),
                                   METH_FASTCALL | METH_KEYWORDS, kRunDoc};
  const py::type model_type = py::type::of<Model>();
  model_type.attr("run") = py::reinterpret_steal<py::object>(
      PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(model_type.ptr()), &run_method));

  define_device_array(module);
  define_ocr(module);
  module.def("pinned_bytes", pinned_bytes);
  module.def("merge", merge);
  module.def("set_log_callback", set_log_callback);
  module.def("image_to_tensor", image_to_tensor);
}

}  // namespace oarlock::python
