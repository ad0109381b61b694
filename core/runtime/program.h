// The back-end interface. A back end turns an optimised graph into a Program, and nothing above it knows more.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/interruption.h"
#include "core/base/tensor.h"

namespace oarlock {

// One operation of a compiled model, as `inspect` and `profile` show it.
struct StepReport {
  std::string name;     // The node in the model file that it ends with.
  std::string op;       // Such as "Conv".
  std::string backend;  // "cpu", "reference", "cuda", or "view" if it moves no data.
  // The rest is filled in only by a profiled run.
  std::string shapes = {};
  double seconds = 0;
  double flops = 0;
  double bytes = 0;
};

struct RunOptions {
  StopConditions stop = {};                    // The Model puts them in force; back ends ask the thread's Interruption.
  std::vector<StepReport>* profile = nullptr;  // Receives every step that ran.
  // For device back ends.
  Memory output_memory = Memory::kHost;  // Where outputs that the caller did not supply are made.
  bool has_stream = false;               // Whether to queue the work on `stream` and return without waiting.
  void* stream = nullptr;
};

// The mutable half of a back end: scratch memory and cached plans. One thread uses it at a time.
class Executor {
 public:
  virtual ~Executor() = default;

  // Inputs and outputs are in the graph's order, and the inputs have been checked against its types. An output
  // that is defined on entry is the caller's buffer and must have the result's type and shape. The others
  // receive new tensors that share nothing with the inputs, the weights or later runs.
  virtual void run(std::span<const Tensor> inputs, std::span<Tensor> outputs, const RunOptions& options) = 0;
};

// The immutable half: a graph with its weights packed. Any number of threads share it. It outlives its executors.
class Program {
 public:
  virtual ~Program() = default;
  virtual std::unique_ptr<Executor> create_executor() const = 0;
  virtual std::vector<StepReport> steps() const = 0;
  // Whether tensors in `memory` can be inputs and outputs.
  virtual bool accepts(Memory memory) const { return memory == Memory::kHost; }
};

// Fails, naming the output, unless a caller's buffer has exactly this type and shape.
void check_output_buffer(const std::string& name, const Tensor& buffer, DType dtype, const Shape& shape);

}  // namespace oarlock
