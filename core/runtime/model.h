#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/limits.h"
#include "core/graph/graph.h"
#include "core/runtime/idle_executors.h"
#include "core/runtime/program.h"

namespace oarlock {

// An input or output of a model.
struct TensorInfo {
  std::string name;
  TensorType declared;  // What users are shown.
  TensorType required;  // What a run is held to.
};

struct ModelInfo {
  std::string format;
  std::string device;  // With the instruction set or the card, such as "cpu (avx512)".
  int threads = 1;
  int64_t parameters = 0;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<std::pair<std::string, std::string>> metadata = {};
};

// A loaded model. It is immutable, and any number of threads may use it at once.
class Model {
 public:
  Model(ModelInfo info, std::unique_ptr<const Program> program, std::shared_ptr<Budget> budget);

  const ModelInfo& info() const { return info_; }
  const Program& program() const { return *program_; }
  const Budget& budget() const { return *budget_; }
  // An unknown name is an error that lists the known ones.
  size_t input_index(std::string_view name) const;
  size_t output_index(std::string_view name) const;

  // Runs on an executor borrowed from a bounded free list. See Executor::run for the arguments.
  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs, const RunOptions& options = {}) const;
  // Frees the scratch memory and plans of the executors that are not in use.
  void trim() const { idle_.clear(); }

 private:
  friend class Session;
  void run_on(Executor& executor, std::span<const Tensor> inputs, std::span<Tensor> outputs,
              const RunOptions& options) const;

  ModelInfo info_;
  std::unique_ptr<const Program> program_;
  std::shared_ptr<Budget> budget_;
  mutable IdleExecutors idle_;
};

// A model with scratch memory and plans of its own. It belongs to one thread at a time.
class Session {
 public:
  explicit Session(std::shared_ptr<const Model> model);

  const Model& model() const { return *model_; }
  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs, const RunOptions& options = {});
  void trim() { executor_.reset(); }

 private:
  std::shared_ptr<const Model> model_;
  std::unique_ptr<Executor> executor_;
};

}  // namespace oarlock
