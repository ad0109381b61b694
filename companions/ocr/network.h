// One model of the pipeline: batches of colour pictures in, floats out.
#pragma once

#include <functional>
#include <paddle/oarlock.hpp>
#include <span>
#include <string>

#include "companions/ocr/resize.h"
#include "companions/ocr/source.h"

namespace oarlock::ocr {

// A batch of pictures, or what a model makes of one.
class Floats {
 public:
  explicit Floats(paddle_tensor* owned) : tensor_(owned) {}
  // Zeros.
  Floats(size_t pictures, Size size);

  paddle_tensor* get() const { return tensor_.get(); }
  std::span<const int64_t> shape() const { return {paddle_tensor_shape(get()), paddle_tensor_rank(get())}; }
  std::span<float> values() const;
  // The share of values() that belongs to one of `count` pictures.
  std::span<float> part(size_t index, size_t count) const;

  // Stretches a picture over one slot.
  void fill(size_t slot, const Picture& picture, const Colours& colours) const;
  // Scales a line of text to the slot's height, with values from -1 to 1. What lies to its right stays zero.
  void fill_with_line(size_t slot, const Picture& line) const;

 private:
  Planes planes_of(size_t slot) const;

  Tensor tensor_;
};

// The mean and deviation of ImageNet, which PaddleOCR gives to the planes in this order whatever their colours.
Colours imagenet_colours(bool is_blue_first);

class Network {
 public:
  // `role` is such as "detection".
  Network(const char* role, const Source& source, const paddle_model_options& options);

  const paddle_model* get() const { return handle_.get(); }
  // Such as "the detection model 'det.onnx'".
  const std::string& name() const { return name_; }
  // 0 for a side that is free. Files declare sizes that PaddleOCR does not keep to, so only accepts() is certain.
  Size declared_size() const { return declared_size_; }
  bool accepts(Size size) const;

  // Returns the first output of floats. The oldest models have labels before it.
  Floats run(const Floats& batch) const;
  // For a result that a model of this role would not give.
  [[noreturn]] void refuse(const Floats& output, const char* expected) const;

  // Runs tasks side by side on the engine's threads, and throws what the first to fail threw. The ways to stop in
  // `options` apply to every run within them.
  void for_each(size_t count, const paddle_run_options* options, const std::function<void(size_t)>& task) const;

 private:
  std::string name_;
  Handle<paddle_model, paddle_model_destroy> handle_;
  Size declared_size_;
  uint32_t output_ = 0;
};

}  // namespace oarlock::ocr
