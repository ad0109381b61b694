#include "cli/engine.h"

#include <bit>
#include <cmath>
#include <utility>

#include "cli/console.h"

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

double Tensor::value(size_t index) const {
  switch (dtype()) {
    case PADDLE_DTYPE_FLOAT32:
      return data<float>()[index];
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

Model::Model(const ModelOptions& options) {
  const Progress progress("loading");
  std::vector<const char*> names;
  for (const std::string& name : options.outputs) names.push_back(name.c_str());
  for (const std::string& name : options.inputs) names.push_back(name.c_str());
  for (const std::string& name : options.fp32_layers) names.push_back(name.c_str());
  const paddle_model_options load = {sizeof load,
                                     options.threads,
                                     options.device.c_str(),
                                     options.precision.c_str(),
                                     names.data(),
                                     static_cast<uint32_t>(options.outputs.size()),
                                     names.data() + options.outputs.size(),
                                     static_cast<uint32_t>(options.inputs.size()),
                                     names.data() + options.outputs.size() + options.inputs.size(),
                                     static_cast<uint32_t>(options.fp32_layers.size())};
  paddle_model* model = nullptr;
  check(paddle_model_load(options.path.c_str(), options.weights.empty() ? nullptr : options.weights.c_str(), &load,
                          &model));
  handle_.reset(model, paddle_model_destroy);
  inputs_ = read_ports(model, paddle_model_input);
  outputs_ = read_ports(model, paddle_model_output);
}

size_t Model::input_index(const std::string& name) const {
  uint32_t index = 0;
  check(paddle_model_find_input(get(), name.c_str(), &index));
  return index;
}

std::vector<Step> Model::steps() const {
  return collect_steps([&](paddle_steps* steps) { check(paddle_model_steps(get(), steps)); });
}

Runner::Runner(const Model& model, std::vector<Tensor> inputs)
    : model_(model), inputs_(std::move(inputs)), outputs_(model.outputs().size()) {
  for (const Tensor& input : inputs_) input_handles_.push_back(input.get());
}

Runner::~Runner() {
  for (paddle_tensor* output : outputs_) paddle_tensor_destroy(output);
}

void Runner::run(const paddle_run_options* options) {
  for (paddle_tensor*& output : outputs_) {
    // A list cannot be written in place.
    if (paddle_tensor_is_list(output)) paddle_tensor_destroy(std::exchange(output, nullptr));
  }
  check(paddle_model_run(model_.get(), input_handles_.data(), static_cast<uint32_t>(input_handles_.size()),
                         outputs_.data(), static_cast<uint32_t>(outputs_.size()), options));
}

std::vector<Step> Runner::profile() {
  return collect_steps([&](paddle_steps* steps) {
    const paddle_run_options options = {.struct_size = sizeof options, .profile = steps};
    run(&options);
  });
}

std::vector<NamedTensor> Runner::take_outputs() {
  std::vector<NamedTensor> named;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const std::string& name = model_.outputs()[i].name;
    const Tensor output(std::exchange(outputs_[i], nullptr));
    if (output.get() && !paddle_tensor_is_list(output.get())) named.push_back({name, output});
    for (uint32_t k = 0; k < paddle_tensor_list_size(output.get()); ++k) {
      paddle_tensor* item = nullptr;
      check(paddle_tensor_list_item(output.get(), k, &item));
      named.push_back({name + "/" + std::to_string(k), Tensor(item)});
    }
  }
  return named;
}

}  // namespace oarlock::cli
