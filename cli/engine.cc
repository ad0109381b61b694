#include "cli/engine.h"

#include <bit>
#include <cmath>
#include <utility>

#include "cli/console.h"
#include "cli/text.h"

namespace oarlock::cli {
namespace {

std::vector<Port> read_ports(const paddle_model* model, decltype(paddle_model_input) port_at) {
  std::vector<Port> ports;
  for (uint32_t i = 0; const paddle_tensor_info* info = port_at(model, i); ++i) {
    Port port = {
        paddle_tensor_info_name(info), paddle_tensor_info_dtype(info), {}, paddle_tensor_info_is_list(info) != 0};
    if (const int32_t rank = paddle_tensor_info_rank(info); rank >= 0) {
      port.shape.emplace(paddle_tensor_info_shape(info), paddle_tensor_info_shape(info) + rank);
    }
    ports.push_back(std::move(port));
  }
  return ports;
}

template <class Fill>
std::vector<Step> collect_steps(const Fill& fill) {
  paddle_steps* list = nullptr;
  check(paddle_steps_create(&list));
  const std::shared_ptr<paddle_steps> owner(list, paddle_steps_destroy);
  fill(list);
  std::vector<Step> steps;
  for (uint32_t i = 0; i < paddle_steps_count(list); ++i) {
    steps.push_back({paddle_steps_name(list, i), paddle_steps_op(list, i), paddle_steps_backend(list, i),
                     paddle_steps_shapes(list, i), paddle_steps_seconds(list, i), paddle_steps_flops(list, i),
                     paddle_steps_bytes(list, i)});
  }
  return steps;
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& string : strings) pointers.push_back(string.c_str());
  return pointers;
}

template <class Handle>
Handle* load(const ModelOptions& options,
             paddle_status*(PD_CALL* call)(const char*, const char*, const paddle_model_options*, Handle**)) {
  const Progress progress("loading");
  const std::vector<const char*> outputs = c_strings(options.outputs);
  const std::vector<const char*> inputs = c_strings(options.inputs);
  const std::vector<const char*> fp32_layers = c_strings(options.fp32_layers);
  const paddle_model_options given = {.struct_size = sizeof given,
                                      .threads = options.threads,
                                      .device = options.device.c_str(),
                                      .precision = options.precision.c_str(),
                                      .outputs = outputs.data(),
                                      .output_count = static_cast<uint32_t>(outputs.size()),
                                      .inputs = inputs.data(),
                                      .input_count = static_cast<uint32_t>(inputs.size()),
                                      .fp32_layers = fp32_layers.data(),
                                      .fp32_layer_count = static_cast<uint32_t>(fp32_layers.size()),
                                      .max_memory_bytes = options.max_memory_bytes,
                                      .max_tensor_bytes = options.max_tensor_bytes,
                                      .max_nodes = options.max_nodes,
                                      .max_nesting = options.max_nesting,
                                      .max_loop_iterations = options.max_loop_iterations,
                                      .timeout_ms = options.timeout_ms};
  Handle* handle = nullptr;
  check(call(options.path.c_str(), options.weights.empty() ? nullptr : options.weights.c_str(), &given, &handle));
  return handle;
}

std::vector<const paddle_tensor*> handles_of(const std::vector<Tensor>& tensors) {
  std::vector<const paddle_tensor*> handles;
  handles.reserve(tensors.size());
  for (const Tensor& tensor : tensors) handles.push_back(tensor.get());
  return handles;
}

double float16_value(uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  const double magnitude = exponent == 31  ? (fraction != 0 ? NAN : INFINITY)
                           : exponent == 0 ? std::ldexp(fraction, -24)
                                           : std::ldexp(fraction + 1024, exponent - 25);
  return bits >> 15 ? -magnitude : magnitude;
}

}  // namespace

void check(paddle_status* status) {
  if (status == nullptr) return;
  const std::shared_ptr<paddle_status> owner(status, paddle_status_destroy);
  throw Failure(paddle_status_message(status));
}

std::string message_of(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

std::string to_text(const Shape& shape) {
  std::string text = "[";
  for (const int64_t axis : shape) {
    if (text.size() > 1) text += ", ";
    text += axis < 0 ? "?" : std::to_string(axis);
  }
  return text + "]";
}

Tensor::Tensor(paddle_dtype dtype, const Shape& shape) {
  paddle_tensor* tensor = nullptr;
  check(paddle_tensor_create(dtype, shape.data(), static_cast<uint32_t>(shape.size()), &tensor));
  *this = Tensor(tensor);
}

Shape Tensor::shape() const {
  return {paddle_tensor_shape(get()), paddle_tensor_shape(get()) + paddle_tensor_rank(get())};
}

std::vector<Tensor> Tensor::items() const {
  std::vector<Tensor> items;
  for (uint32_t i = 0; i < paddle_tensor_list_size(get()); ++i) {
    paddle_tensor* item = nullptr;
    check(paddle_tensor_list_item(get(), i, &item));
    items.emplace_back(item);
  }
  return items;
}

double Tensor::other_value(size_t index) const {
  switch (dtype()) {
    case PADDLE_DTYPE_FLOAT64:
      return data<double>()[index];
    case PADDLE_DTYPE_FLOAT16:
      return float16_value(data<uint16_t>()[index]);
    case PADDLE_DTYPE_BFLOAT16:
      return std::bit_cast<float>(uint32_t{data<uint16_t>()[index]} << 16);
    case PADDLE_DTYPE_INT8:
      return data<int8_t>()[index];
    case PADDLE_DTYPE_INT16:
      return data<int16_t>()[index];
    case PADDLE_DTYPE_INT32:
      return data<int32_t>()[index];
    case PADDLE_DTYPE_INT64:
      return static_cast<double>(data<int64_t>()[index]);
    case PADDLE_DTYPE_UINT16:
      return data<uint16_t>()[index];
    case PADDLE_DTYPE_UINT32:
      return data<uint32_t>()[index];
    case PADDLE_DTYPE_UINT64:
      return static_cast<double>(data<uint64_t>()[index]);
    default:
      return data<uint8_t>()[index];
  }
}

Model::Model(const ModelOptions& options) : Model(load(options, paddle_model_load), options.timeout_ms) {}

Model::Model(paddle_model* owned, int32_t timeout_ms)
    : handle_(owned, paddle_model_destroy),
      inputs_(read_ports(owned, paddle_model_input)),
      outputs_(read_ports(owned, paddle_model_output)),
      timeout_ms_(timeout_ms) {}

size_t Model::input_index(const std::string& name) const {
  uint32_t index = 0;
  check(paddle_model_find_input(get(), name.c_str(), &index));
  return index;
}

std::vector<Step> Model::steps() const {
  return collect_steps([&](paddle_steps* steps) { check(paddle_model_steps(get(), steps)); });
}

std::string take_text(paddle_text* text) {
  const std::shared_ptr<paddle_text> owner(text, paddle_text_destroy);
  return valid_utf8(paddle_text_data(text));
}

Graph::Graph(const ModelOptions& options)
    : handle_(load(options, paddle_graph_load), paddle_graph_destroy), timeout_ms_(options.timeout_ms) {}

std::string Graph::describe(paddle_graph_stage stage, const std::vector<Tensor>& inputs) const {
  paddle_text* json = nullptr;
  check(paddle_graph_describe(handle_.get(), stage, handles_of(inputs).data(), static_cast<uint32_t>(inputs.size()),
                              &json));
  return take_text(json);
}

Model Graph::compile(size_t first, size_t end, bool is_reference) const {
  const Progress progress("loading");
  paddle_model* model = nullptr;
  check(paddle_graph_compile(handle_.get(), static_cast<uint32_t>(first), static_cast<uint32_t>(end),
                             is_reference ? 1 : 0, &model));
  return {model, timeout_ms_};
}

Runner::Runner(const Model& model, std::vector<Tensor> inputs)
    : model_(model),
      inputs_(std::move(inputs)),
      input_handles_(handles_of(inputs_)),
      outputs_(model.outputs().size()) {}

Runner::~Runner() {
  for (paddle_tensor* output : outputs_) paddle_tensor_destroy(output);
}

void Runner::run(paddle_steps* profile) {
  const paddle_run_options options = {
      .struct_size = sizeof options, .profile = profile, .timeout_ms = model_.timeout_ms()};
  for (paddle_tensor*& output : outputs_) {
    // A list cannot be written in place.
    if (paddle_tensor_is_list(output)) paddle_tensor_destroy(std::exchange(output, nullptr));
  }
  check(paddle_model_run(model_.get(), input_handles_.data(), static_cast<uint32_t>(input_handles_.size()),
                         outputs_.data(), static_cast<uint32_t>(outputs_.size()), &options));
}

std::vector<Step> Runner::profile() {
  return collect_steps([&](paddle_steps* steps) { run(steps); });
}

std::vector<Tensor> Runner::take_outputs() {
  std::vector<Tensor> outputs;
  outputs.reserve(outputs_.size());
  for (paddle_tensor*& output : outputs_) outputs.emplace_back(std::exchange(output, nullptr));
  return outputs;
}

std::vector<Tensor> run_model(const Model& model, std::vector<Tensor> inputs) {
  Runner runner(model, std::move(inputs));
  runner.run();
  return runner.take_outputs();
}

std::vector<NamedTensor> named_outputs(const Model& model, const std::vector<Tensor>& outputs) {
  std::vector<NamedTensor> named;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = model.outputs()[i].name;
    if (!outputs[i].is_list()) named.push_back({name, outputs[i]});
    const std::vector<Tensor> items = outputs[i].items();
    for (size_t k = 0; k < items.size(); ++k) named.push_back({name + "/" + std::to_string(k), items[k]});
  }
  return named;
}

}  // namespace oarlock::cli
