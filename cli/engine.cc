#include "cli/engine.h"

#include <bit>
#include <cmath>
#include <utility>

#include "cli/console.h"
#include "cli/text.h"

namespace oarlock::cli {
namespace {

std::vector<Port> ports_of(const std::vector<TensorInfo>& infos) {
  std::vector<Port> ports;
  ports.reserve(infos.size());
  for (const TensorInfo& info : infos) {
    ports.push_back({info.name, info.dtype, info.rank >= 0 ? std::optional(info.shape) : std::nullopt, info.is_list});
  }
  return ports;
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& string : strings) pointers.push_back(string.c_str());
  return pointers;
}

template <class Object>
Object* load(const ModelOptions& options,
             paddle_status*(PD_CALL* call)(const char*, const char*, const paddle_model_options*, Object**)) {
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
  Object* handle = nullptr;
  throw_if_failed(
      call(options.path.c_str(), options.weights.empty() ? nullptr : options.weights.c_str(), &given, &handle));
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

Tensor::Tensor(client::Tensor owned)
    : shared_(std::make_shared<const client::Tensor>(std::move(owned))),
      dtype_(shared_->dtype()),
      data_(shared_->raw()) {}

std::vector<Tensor> Tensor::items() const {
  std::vector<Tensor> items;
  for (client::Tensor& item : shared_->items()) items.emplace_back(std::move(item));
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
    : client::Model(owned),
      inputs_(ports_of(client::Model::inputs())),
      outputs_(ports_of(client::Model::outputs())),
      timeout_ms_(timeout_ms) {}

std::string take_text(paddle_text* text) {
  const Handle<paddle_text, paddle_text_destroy> owner(text);
  return valid_utf8(paddle_text_data(text));
}

Graph::Graph(const ModelOptions& options)
    : handle_(load(options, paddle_graph_load)), timeout_ms_(options.timeout_ms) {}

std::string Graph::describe(paddle_graph_stage stage, const std::vector<Tensor>& inputs) const {
  paddle_text* json = nullptr;
  throw_if_failed(paddle_graph_describe(handle_.get(), stage, handles_of(inputs).data(),
                                        static_cast<uint32_t>(inputs.size()), &json));
  return take_text(json);
}

Model Graph::compile(size_t first, size_t end, bool is_reference) const {
  const Progress progress("loading");
  paddle_model* model = nullptr;
  throw_if_failed(paddle_graph_compile(handle_.get(), static_cast<uint32_t>(first), static_cast<uint32_t>(end),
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
  throw_if_failed(paddle_model_run(model_.get(), input_handles_.data(), static_cast<uint32_t>(input_handles_.size()),
                                   outputs_.data(), static_cast<uint32_t>(outputs_.size()), &options));
}

std::vector<Step> Runner::profile() {
  const Steps steps;
  run(steps.get());
  return steps.read();
}

std::vector<Tensor> Runner::take_outputs() {
  std::vector<Tensor> outputs;
  outputs.reserve(outputs_.size());
  for (paddle_tensor*& output : outputs_) outputs.emplace_back(client::Tensor(std::exchange(output, nullptr)));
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
