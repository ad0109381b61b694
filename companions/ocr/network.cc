#include "companions/ocr/network.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <exception>
#include <vector>

#include "companions/ocr/error.h"

namespace oarlock::ocr {
namespace {

constexpr int64_t kChannels = 3;
constexpr int64_t kLongestDeclaredSide = 1 << 14;

paddle_model* load(const Source& source, const paddle_model_options& options, const std::string& name) {
  paddle_model* model = nullptr;
  check(source.bytes ? paddle_model_load_from_memory(source.bytes->data(), source.bytes->size(), nullptr, 0, nullptr, 0,
                                                     &options, &model)
                     : paddle_model_load(source.name.c_str(), nullptr, &options, &model),
        "cannot load " + name);
  return model;
}

bool holds_floats(const paddle_tensor_info* info) {
  return paddle_tensor_info_dtype(info) == PADDLE_DTYPE_FLOAT32 && paddle_tensor_info_is_list(info) == 0;
}

// Carries the first exception of a loop across the C API.
struct Loop {
  const std::function<void(size_t)>& task;
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure = nullptr;

  static void PD_CALL run(uint32_t index, void* context) {
    Loop& loop = *static_cast<Loop*>(context);
    try {
      if (!loop.has_failed) loop.task(index);
    } catch (...) {
      if (!loop.has_failed.exchange(true)) loop.failure = std::current_exception();
    }
  }
};

}  // namespace

Floats::Floats(size_t pictures, Size size)
    : tensor_(PADDLE_DTYPE_FLOAT32, {static_cast<int64_t>(pictures), kChannels, size.height, size.width}) {}

std::span<float> Floats::values() const {
  return {static_cast<float*>(paddle_tensor_data(get())), static_cast<size_t>(paddle_tensor_element_count(get()))};
}

std::span<float> Floats::part(size_t index, size_t count) const {
  const size_t size = values().size() / count;
  return values().subspan(index * size, size);
}

Planes Floats::planes_of(size_t slot) const {
  const Size size = {static_cast<int32_t>(shape()[3]), static_cast<int32_t>(shape()[2])};
  return {part(slot, static_cast<size_t>(shape()[0])).data(), size, static_cast<size_t>(size.width)};
}

void Floats::fill(size_t slot, const Picture& picture, const Colours& colours) const {
  resize(picture, colours, planes_of(slot));
}

void Floats::fill_with_line(size_t slot, const Picture& line) const {
  constexpr float kHalf = 127.5f;
  Planes planes = planes_of(slot);
  const double natural_width = std::ceil(planes.size.height * line.size().proportion());
  planes.size.width = static_cast<int32_t>(std::min<double>(natural_width, planes.size.width));
  resize(line, {true, {kHalf, kHalf, kHalf}, {1 / kHalf, 1 / kHalf, 1 / kHalf}}, planes);
}

Colours imagenet_colours(bool is_blue_first) {
  return {is_blue_first,
          {0.485f * 255, 0.456f * 255, 0.406f * 255},
          {1 / (0.229f * 255), 1 / (0.224f * 255), 1 / (0.225f * 255)}};
}

Network::Network(const char* role, const Source& source, const paddle_model_options& options)
    : name_(std::string("the ") + role + " model " + quote(source.name)), handle_(load(source, options, name_)) {
  const paddle_tensor_info* input = paddle_model_input(get(), 0);
  const int32_t rank = paddle_tensor_info_rank(input);
  if (paddle_model_input_count(get()) != 1 || !holds_floats(input) || (rank != 4 && rank != -1)) {
    throw Error(PADDLE_CODE_INVALID_ARGUMENT, name_ + " must have one input, of float32 [N, 3, height, width]");
  }
  if (rank == 4) {
    const auto side = [](int64_t size) {
      return static_cast<int32_t>(size > 0 && size <= kLongestDeclaredSide ? size : 0);
    };
    declared_size_ = {side(paddle_tensor_info_shape(input)[3]), side(paddle_tensor_info_shape(input)[2])};
  }
  while (output_ < paddle_model_output_count(get()) && !holds_floats(paddle_model_output(get(), output_))) ++output_;
  if (output_ == paddle_model_output_count(get())) {
    throw Error(PADDLE_CODE_INVALID_ARGUMENT, name_ + " has no output of float32 probabilities");
  }
}

bool Network::accepts(Size size) const {
  try {
    return !run(Floats(1, size)).values().empty();
  } catch (const Error& error) {
    if (error.code() != PADDLE_CODE_INVALID_ARGUMENT && error.code() != PADDLE_CODE_INVALID_MODEL) throw;
    return false;
  }
}

Floats Network::run(const Floats& batch) const {
  const paddle_tensor* input = batch.get();
  std::vector<paddle_tensor*> outputs(paddle_model_output_count(get()));
  check(paddle_model_run(get(), &input, 1, outputs.data(), static_cast<uint32_t>(outputs.size()), nullptr), name_);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (i != output_) paddle_tensor_destroy(outputs[i]);
  }
  return Floats(outputs[output_]);
}

void Network::refuse(const Floats& output, const char* expected) const {
  std::string shape;
  for (const int64_t size : output.shape()) shape += (shape.empty() ? "" : ", ") + std::to_string(size);
  throw Error(PADDLE_CODE_INVALID_ARGUMENT,
              name_ + " is of another kind: its output is [" + shape + "], not " + expected);
}

void Network::for_each(size_t count, const paddle_run_options* options, const std::function<void(size_t)>& task) const {
  Loop loop{task};
  throw_if_failed(paddle_model_for_each(get(), static_cast<uint32_t>(count), Loop::run, &loop, options));
  if (loop.failure) std::rethrow_exception(loop.failure);
}

}  // namespace oarlock::ocr
