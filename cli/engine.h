// What the commands add to the C++ wrapper: tensors that can be shared, options that own their text, and graphs.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <paddle/oarlock.hpp>
#include <span>
#include <string>
#include <vector>

namespace oarlock::cli {

// The command's own errors. Like the library's, one ends the command with its message and exit status 1.
class Failure : public Error {
 public:
  explicit Failure(const std::string& message) : Error(PADDLE_CODE_INVALID_ARGUMENT, message) {}
};

// What to tell the user about any exception.
std::string message_of(const std::exception& error);

// Such as "[1, 3, ?, ?]".
std::string to_text(const Shape& shape);

// Copies share their elements.
class Tensor {
 public:
  Tensor() : Tensor(client::Tensor()) {}
  explicit Tensor(client::Tensor owned);
  Tensor(paddle_dtype dtype, const Shape& shape) : Tensor(client::Tensor(dtype, shape)) {}

  paddle_tensor* get() const { return shared_->get(); }
  paddle_dtype dtype() const { return dtype_; }
  Shape shape() const { return shared_->shape(); }
  size_t size() const { return shared_->size(); }
  std::span<std::byte> bytes() const { return {data<std::byte>(), size() * paddle_dtype_size(dtype())}; }
  template <class T>
  T* data() const {
    return static_cast<T*>(data_);
  }
  // An element of any type.
  double value(size_t index) const {
    return dtype_ == PADDLE_DTYPE_FLOAT32 ? data<float>()[index] : other_value(index);
  }

  bool is_list() const { return shared_->is_list(); }
  std::vector<Tensor> items() const;

 private:
  double other_value(size_t index) const;

  std::shared_ptr<const client::Tensor> shared_;
  // Kept, so that reading an element calls nothing.
  paddle_dtype dtype_;
  void* data_;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

// An input or output of a model.
struct Port {
  std::string name;
  paddle_dtype dtype;
  std::optional<Shape> shape;
  bool is_list;
};

struct ModelOptions {
  std::string path;
  std::string weights;
  int threads = 0;
  std::string device = "cpu";
  std::string precision = "fp32";
  std::vector<std::string> outputs;
  std::vector<std::string> inputs;
  std::vector<std::string> fp32_layers;
  // 0 means the library's default.
  uint64_t max_memory_bytes = 0;
  uint64_t max_tensor_bytes = 0;
  uint64_t max_nodes = 0;
  uint64_t max_nesting = 0;
  uint64_t max_loop_iterations = 0;
  int32_t timeout_ms = 0;  // For each load and each run.
};

class Model : public client::Model {
 public:
  explicit Model(const ModelOptions& options);
  Model(paddle_model* owned, int32_t timeout_ms);

  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  int32_t timeout_ms() const { return timeout_ms_; }

 private:
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  int32_t timeout_ms_;
};

// Destroys it. Bytes that are not UTF-8 become U+FFFD.
std::string take_text(paddle_text* text);

// A model as it was imported. See paddle/inspect.h.
class Graph {
 public:
  explicit Graph(const ModelOptions& options);

  std::string describe(paddle_graph_stage stage, const std::vector<Tensor>& inputs = {}) const;
  Model compile(size_t first, size_t end, bool is_reference = false) const;

 private:
  Handle<paddle_graph, paddle_graph_destroy> handle_;
  int32_t timeout_ms_;
};

// Runs a model on the same inputs again and again, into the same outputs.
class Runner {
 public:
  Runner(const Model& model, std::vector<Tensor> inputs);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  void run(paddle_steps* profile = nullptr);
  std::vector<Step> profile();
  std::vector<Tensor> take_outputs();

 private:
  const Model& model_;
  std::vector<Tensor> inputs_;
  std::vector<const paddle_tensor*> input_handles_;
  std::vector<paddle_tensor*> outputs_;
};

std::vector<Tensor> run_model(const Model& model, std::vector<Tensor> inputs);

// Each item of a list is named NAME/INDEX.
std::vector<NamedTensor> named_outputs(const Model& model, const std::vector<Tensor>& outputs);

}  // namespace oarlock::cli
