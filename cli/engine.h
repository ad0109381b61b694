// The C API with owning handles and exceptions.
#pragma once

#include <paddle/capi.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace oarlock::cli {

// Ends the command with its message and exit status 1.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

void check(paddle_status* status);

// What to tell the user about any exception.
std::string message_of(const std::exception& error);

using Shape = std::vector<int64_t>;

// Such as "[1, 3, ?, ?]".
std::string to_text(const Shape& shape);

class Tensor {
 public:
  Tensor() = default;
  explicit Tensor(paddle_tensor* owned)
      : handle_(owned, paddle_tensor_destroy), dtype_(paddle_tensor_dtype(owned)), data_(paddle_tensor_data(owned)) {}
  Tensor(paddle_dtype dtype, const Shape& shape);

  paddle_tensor* get() const { return handle_.get(); }
  paddle_dtype dtype() const { return dtype_; }
  Shape shape() const;
  size_t size() const { return static_cast<size_t>(paddle_tensor_element_count(get())); }
  std::span<std::byte> bytes() const { return {data<std::byte>(), size() * paddle_dtype_size(dtype())}; }
  template <class T>
  T* data() const {
    return static_cast<T*>(data_);
  }
  // An element of any type.
  double value(size_t index) const {
    return dtype_ == PADDLE_DTYPE_FLOAT32 ? data<float>()[index] : other_value(index);
  }

  bool is_list() const { return paddle_tensor_is_list(get()) != 0; }
  std::vector<Tensor> items() const;

 private:
  double other_value(size_t index) const;

  std::shared_ptr<paddle_tensor> handle_;
  paddle_dtype dtype_ = PADDLE_DTYPE_FLOAT32;
  void* data_ = nullptr;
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

struct Step {
  std::string name;
  std::string op;
  std::string backend;
  std::string shapes;
  double seconds;
  double flops;
  double bytes;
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

class Model {
 public:
  explicit Model(const ModelOptions& options);
  Model(paddle_model* owned, int32_t timeout_ms);

  const paddle_model* get() const { return handle_.get(); }
  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  int32_t timeout_ms() const { return timeout_ms_; }
  size_t input_index(const std::string& name) const;
  std::vector<Step> steps() const;

 private:
  std::shared_ptr<paddle_model> handle_;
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
  std::shared_ptr<paddle_graph> handle_;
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
