#include "tests/fuzz/case.h"

#include <algorithm>
#include <cstring>

#include "tests/fuzz/wire.h"

namespace oarlock::fuzz {
namespace {

// Every inner message fits this one.
Array parse_array(const std::string& bytes) {
  Array array;
  for (Field& field : parse_message(bytes).value_or(Message())) {
    if (field.number == 1) array.name = std::move(field.bytes);
    if (field.number == 2) array.shape.push_back(static_cast<int64_t>(field.value));
    if (field.number == 3) array.elements = std::move(field.bytes);
    if (field.number == 4) array.items = field.value;
  }
  return array;
}

template <class T>
std::string counting(int64_t count) {
  std::string bytes;
  for (T value = 0; value < count; ++value) bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  return bytes;
}

void load_and_run(Harness& harness) {
  const uint64_t variant = harness.given().variant;
  const std::unique_ptr<paddle_model, decltype(&paddle_model_destroy)> model(harness.load(variant),
                                                                             paddle_model_destroy);
  if (!model) return;
  std::vector<Harness::TensorHandle> owned;
  std::vector<const paddle_tensor*> inputs;
  for (uint32_t i = 0; i < paddle_model_input_count(model.get()); ++i) {
    inputs.push_back(owned.emplace_back(harness.make_input(paddle_model_input(model.get(), i), variant)).get());
  }
  std::vector<paddle_tensor*> outputs(paddle_model_output_count(model.get()));
  const paddle_run_options options = harness.run_options();
  harness.check(paddle_model_run(model.get(), inputs.data(), static_cast<uint32_t>(inputs.size()), outputs.data(),
                                 static_cast<uint32_t>(outputs.size()), &options));
  for (paddle_tensor* output : outputs) {
    harness.read(output);
    paddle_tensor_destroy(output);
  }
}

}  // namespace

Case Case::parse(std::string_view bytes) {
  Case parsed;
  for (Field& field : parse_message(bytes).value_or(Message())) {
    if (field.number == kGraph) parsed.graph = std::move(field.bytes);
    if (field.number == kWeights) parsed.weights = std::move(field.bytes);
    if (field.number == kOutput) parsed.outputs.push_back(std::move(field.bytes));
    if (field.number == kVariant) parsed.variant = field.value;
    if (field.number != kNamedFile && field.number != kArray && field.number != kCall) continue;
    Array inner = parse_array(field.bytes);
    if (field.number == kNamedFile) parsed.named[inner.name] = inner.elements;
    if (field.number == kCall) parsed.calls.push_back({inner.name, inner.shape});
    if (field.number == kArray) parsed.arrays.push_back(std::move(inner));
  }
  return parsed;
}

std::string run_case(std::string_view bytes) {
  const Case given = Case::parse(bytes);
  Harness harness(given);
  given.calls.empty() ? load_and_run(harness) : make_calls(harness);
  return harness.fault();
}

bool Harness::check(paddle_status* status) {
  if (paddle_status_code(status) == PADDLE_CODE_INTERNAL) fault_ = paddle_status_message(status);
  paddle_status_destroy(status);
  return status == nullptr;
}

int32_t PD_CALL Harness::is_late(void* polls) { return ++*static_cast<int*>(polls) > 4; }

paddle_run_options Harness::run_options() {
  return {.struct_size = sizeof(paddle_run_options), .should_stop = is_late, .should_stop_context = &polls_};
}

paddle_model* Harness::load(uint64_t variant) {
  std::vector<const char*> outputs;
  for (const std::string& name : case_.outputs) outputs.push_back(name.c_str());
  std::vector<paddle_named_buffer> named;
  for (const auto& [name, content] : case_.named) named.push_back({content.size(), name.c_str(), content.data()});
  const uint64_t kind = variant % 8;
  const paddle_model_options options{.struct_size = sizeof(paddle_model_options),
                                     .threads = kind == 4 ? 3 : 1,
                                     .device = kind == 1 || kind == 2 ? "reference" : "cpu",
                                     .precision = kind == 5 ? "int16" : (kind == 6 ? "int8" : "fp32"),
                                     .outputs = outputs.data(),
                                     .output_count = static_cast<uint32_t>(outputs.size()),
                                     .max_memory_bytes = 32 * kMostTensorBytes,
                                     .max_tensor_bytes = kMostTensorBytes,
                                     .max_nodes = 10'000,
                                     .max_loop_iterations = 200,
                                     .should_stop = is_late,
                                     .should_stop_context = &polls_};
  paddle_model* model = nullptr;
  check(paddle_model_load_from_memory(case_.graph.data(), case_.graph.size(),
                                      case_.weights.empty() ? nullptr : case_.weights.data(), case_.weights.size(),
                                      named.data(), static_cast<uint32_t>(named.size()), &options, &model));
  return model;
}

Harness::TensorHandle Harness::make_tensor(paddle_dtype dtype, const Array& array) {
  double size = paddle_dtype_size(dtype);
  for (const int64_t axis : array.shape) size *= static_cast<double>(axis);
  paddle_tensor* tensor = nullptr;
  if (size <= kMostTensorBytes &&
      check(paddle_tensor_create(dtype, array.shape.data(), static_cast<uint32_t>(array.shape.size()), &tensor))) {
    auto* const bytes = static_cast<char*>(paddle_tensor_data(tensor));
    const auto count = static_cast<size_t>(size);
    for (size_t at = 0; at < count && !array.elements.empty(); at += array.elements.size()) {
      std::memcpy(bytes + at, array.elements.data(), std::min(array.elements.size(), count - at));
    }
    if (dtype == PADDLE_DTYPE_BOOL) std::for_each_n(bytes, count, [](char& byte) { byte &= 1; });
  }
  return {tensor, paddle_tensor_destroy};
}

Harness::TensorHandle Harness::make_input(const paddle_tensor_info* info, uint64_t variant) {
  const std::string name = paddle_tensor_info_name(info);
  const paddle_dtype dtype = paddle_tensor_info_dtype(info);
  const int32_t rank = paddle_tensor_info_rank(info);
  const auto found = std::ranges::find(case_.arrays, name, &Array::name);
  Array array = found != case_.arrays.end() ? *found : Array();
  if (found == case_.arrays.end()) {
    // Counting from 0 makes valid ids, and valid offsets for sequences of one row each.
    const auto rows = static_cast<int64_t>(1 + variant / 8 % 4);
    array.shape.assign(static_cast<size_t>(std::max(rank, 0)), rows + (name.find(".offsets") != std::string::npos));
    array.elements = dtype == PADDLE_DTYPE_INT64   ? counting<int64_t>(rows + 1)
                     : dtype == PADDLE_DTYPE_INT32 ? counting<int32_t>(rows + 1)
                                                   : std::string("\1\0\200\77\0\0\0\277\0\0\100\100", 12);
  }
  // Following the model's own sizes takes a changed model further, but some formats do not hold a run to them.
  if ((found == case_.arrays.end() || variant / 32 % 2 == 0) && rank >= 0) {
    array.shape.resize(static_cast<size_t>(rank), 1);
    for (size_t axis = 0; axis < array.shape.size(); ++axis) {
      if (const int64_t size = paddle_tensor_info_shape(info)[axis]; size >= 0) array.shape[axis] = size;
    }
  }
  TensorHandle tensor = make_tensor(dtype, array);
  if (!tensor || paddle_tensor_info_is_list(info) == 0) return tensor;
  const std::vector<const paddle_tensor*> items(array.items % 8, tensor.get());
  paddle_tensor* list = nullptr;
  check(paddle_tensor_create_list(dtype, items.data(), static_cast<uint32_t>(items.size()), &list));
  return {list, paddle_tensor_destroy};
}

void Harness::read(const paddle_tensor* tensor) {
  for (uint32_t i = 0; i < std::min(paddle_tensor_list_size(tensor), 16U); ++i) {
    paddle_tensor* item = nullptr;
    if (check(paddle_tensor_list_item(tensor, i, &item))) read(item);
    paddle_tensor_destroy(item);
  }
  const auto size =
      static_cast<size_t>(paddle_tensor_element_count(tensor) * paddle_dtype_size(paddle_tensor_dtype(tensor)));
  if (size == 0 || paddle_tensor_memory(tensor) != PADDLE_MEMORY_HOST) return;
  last_read_.assign(static_cast<const char*>(paddle_tensor_data(tensor)), size);
}

}  // namespace oarlock::fuzz
