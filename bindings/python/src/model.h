// The native half of oarlock.Model. A whole run is here, because a line of Python costs as much as a small model.
#pragma once

#include <pybind11/stl.h>

#include <map>
#include <optional>

#include "bindings/python/src/arrays.h"
#include "bindings/python/src/stopping.h"

namespace oarlock::python {

struct LoadOptions {
  int32_t threads;
  std::string device;
  std::string precision;
  std::vector<std::string> outputs;
  std::vector<std::string> inputs;
  std::vector<std::string> fp32_layers;
  std::array<uint64_t, 5> limits;  // In the order of paddle_model_options.
  py::object cancel;
  py::object timeout;

  // `call` is given the options as C wants them, and where to put the model.
  template <class Call>
  Owned<paddle_model> load(const Call& call) const {
    std::vector<const char*> names;
    for (const std::string& name : outputs) names.push_back(c_str(name));
    for (const std::string& name : inputs) names.push_back(c_str(name));
    for (const std::string& name : fp32_layers) names.push_back(c_str(name));
    paddle_model_options options = {sizeof options,
                                    threads,
                                    c_str(device),
                                    c_str(precision),
                                    names.data(),
                                    static_cast<uint32_t>(outputs.size()),
                                    names.data() + outputs.size(),
                                    static_cast<uint32_t>(inputs.size()),
                                    names.data() + outputs.size() + inputs.size(),
                                    static_cast<uint32_t>(fp32_layers.size()),
                                    limits[0],
                                    limits[1],
                                    limits[2],
                                    limits[3],
                                    limits[4]};
    set_stop_conditions(options, cancel, timeout);
    paddle_model* model = nullptr;
    check_without_gil([&] { return call(&options, &model); });
    return Owned<paddle_model>(model);
  }
};

class Model {
 public:
  explicit Model(Owned<paddle_model> model) : model_(std::move(model)) {
    for (uint32_t i = 0; i < paddle_model_input_count(model_.get()); ++i) {
      inputs_.emplace_back(paddle_model_input(model_.get(), i));
    }
    for (uint32_t i = 0; i < paddle_model_output_count(model_.get()); ++i) {
      outputs_.emplace_back(paddle_model_output(model_.get(), i));
    }
  }

  static Model from_path(const std::string& path, const std::optional<std::string>& weights,
                         const LoadOptions& options) {
    const char* graph_path = c_str(path);
    const char* weights_path = weights ? c_str(*weights) : nullptr;
    return Model(options.load([&](auto... rest) { return paddle_model_load(graph_path, weights_path, rest...); }));
  }

  // The views are of bytes objects, which cannot change.
  static Model from_memory(std::string_view graph, std::optional<std::string_view> weights,
                           const std::map<std::string, std::string_view>& named, const LoadOptions& options) {
    std::vector<paddle_named_buffer> buffers;
    for (const auto& [name, data] : named) buffers.push_back({data.size(), c_str(name), data.data()});
    const std::string_view all_weights = weights.value_or(std::string_view());
    return Model(options.load([&](auto... rest) {
      return paddle_model_load_from_memory(graph.data(), graph.size(), all_weights.data(), all_weights.size(),
                                           buffers.data(), static_cast<uint32_t>(buffers.size()), rest...);
    }));
  }

  // A run keeps its own reference, so another thread may close the model meanwhile.
  void close() { model_.reset(); }

  void trim() const { paddle_model_trim(handle().get()); }

  std::shared_ptr<paddle_model> handle() const {
    if (!model_) raise(PADDLE_CODE_INVALID_ARGUMENT, "the model is closed");
    return model_;
  }

  py::dict run(py::handle inputs, py::handle out, py::handle cancel, py::handle timeout, py::handle stream,
               paddle_steps* profile = nullptr) const {
    const std::shared_ptr<paddle_model> model = handle();
    paddle_run_options options = {.struct_size = sizeof options, .profile = profile};
    set_stop_conditions(options, cancel, timeout);
    if (!stream.is_none()) {
      if (!py::isinstance<py::int_>(stream)) throw py::type_error("stream must be an int, the handle of a CUDA stream");
      options.stream = reinterpret_cast<void*>(stream.cast<uintptr_t>());
      options.use_stream = 1;
    }

    // The inputs, then the outputs.
    const size_t first_output = inputs_.size();
    std::vector<Argument> arguments(first_output + outputs_.size());
    borrow_all(inputs, inputs_, borrow_input, paddle_model_find_input, stream, arguments.data());
    if (!out.is_none())
      borrow_all(out, outputs_, borrow_output, paddle_model_find_output, stream, &arguments[first_output]);
    std::vector<paddle_tensor*> tensors(arguments.size());
    int32_t device = 0;
    for (size_t i = 0; i < arguments.size(); ++i) {
      tensors[i] = arguments[i].get();
      if (i >= first_output || !arguments[i].on_device) continue;
      options.output_memory = PADDLE_MEMORY_CUDA;
      device = arguments[i].on_device->device();
    }

    check_without_gil([&] {
      return paddle_model_run(model.get(), tensors.data(), static_cast<uint32_t>(first_output),
                              tensors.data() + first_output, static_cast<uint32_t>(outputs_.size()), &options);
    });

    for (size_t i = first_output; i < arguments.size(); ++i) {
      if (arguments[i].get() == nullptr) arguments[i].tensor.reset(tensors[i]);
    }
    py::dict results;
    for (size_t i = 0; i < outputs_.size(); ++i) {
      Argument& output = arguments[first_output + i];
      results[outputs_[i].name] =
          output.owner ? output.owner : to_python(std::move(output.tensor), outputs_[i], device);
    }
    return results;
  }

 private:
  // Ports that `mapping` leaves out get no tensor; the library knows what to make of that.
  void borrow_all(py::handle mapping, const std::vector<Port>& ports, decltype(borrow_input) borrow_one,
                  decltype(paddle_model_find_input) find, py::handle stream, Argument* arguments) const {
    if (!PyDict_Check(mapping.ptr()) && !py::hasattr(mapping, "keys")) {
      throw py::type_error("arrays are passed in a dict, by name");
    }
    const py::dict given(py::reinterpret_borrow<py::object>(mapping));
    size_t used = 0;
    for (size_t i = 0; i < ports.size(); ++i) {
      const auto value = py::reinterpret_borrow<py::object>(PyDict_GetItem(given.ptr(), ports[i].name.ptr()));
      if (!value) continue;
      std::optional<Argument> on_device = borrow_from_device(value, stream);
      arguments[i] = on_device ? std::move(*on_device) : borrow_one(value, ports[i]);
      ++used;
    }
    if (used == given.size()) return;
    for (const auto entry : given) {
      if (!py::isinstance<py::str>(entry.first)) throw py::type_error("the names of arrays must be str");
      uint32_t index = 0;
      const std::string name = py::bytes(entry.first.attr("encode")("utf-8", "surrogateescape"));
      check(find(handle().get(), c_str(name), &index));
    }
  }

  std::shared_ptr<paddle_model> model_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
};

}  // namespace oarlock::python
