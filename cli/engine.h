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
  explicit Tensor(paddle_tensor* owned) : handle_(owned, paddle_tensor_destroy) {}
  Tensor(paddle_dtype dtype, const Shape& shape);

  paddle_tensor* get() const { return handle_.get(); }
  paddle_dtype dtype() const { return paddle_tensor_dtype(get()); }
  Shape shape() const;
  size_t size() const { return static_cast<size_t>(paddle_tensor_element_count(get())); }
  std::span<std::byte> bytes() const { return {data<std::byte>(), size() * paddle_dtype_size(dtype())}; }
  template <class T>
  T* data() const {
    return static_cast<T*>(paddle_tensor_data(get()));
  }
  // An element of any type.
  double value(size_t index) const;

 private:
  std::shared_ptr<paddle_tensor> handle_;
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
};

class Model {
 public:
  explicit Model(const ModelOptions& options);

  const paddle_model* get() const { return handle_.get(); }
  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  size_t input_index(const std::string& name) const;
  std::vector<Step> steps() const;

 private:
  std::shared_ptr<paddle_model> handle_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
};

// Runs a model on the same inputs again and again, into the same outputs.
class Runner {
 public:
  Runner(const Model& model, std::vector<Tensor> inputs);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  void run(const paddle_run_options* options = nullptr);
  std::vector<Step> profile();
  // Takes the outputs of the last run. Each item of a list is named NAME/INDEX.
  std::vector<NamedTensor> take_outputs();

 private:
  const Model& model_;
  std::vector<Tensor> inputs_;
  std::vector<const paddle_tensor*> input_handles_;
  std::vector<paddle_tensor*> outputs_;
};

}  // namespace oarlock::cli
