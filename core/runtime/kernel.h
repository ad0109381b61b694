// How a back end that computes in host memory plugs its operators into the planner.
//
// A Kernel is a node with its weights packed, made once for a model. A Step is a kernel fitted to one set of
// shapes, made once for a plan. Running a step allocates nothing, unless it has weights to pack that the run computes.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "core/base/thread_pool.h"
#include "core/graph/graph.h"

namespace oarlock {

// A node at planning time: every shape is known, and has passed the shape rule.
struct StepRequest {
  const Node& node;
  std::span<const Value> values;
  int threads;

  bool has_input(size_t index) const { return node.input(index) != kNoValue; }
  DType dtype(size_t input) const { return values[node.inputs[input]].type.dtype; }
  const Shape& input_shape(size_t index) const { return *values[node.inputs[index]].type.shape; }
  const Shape& output_shape(size_t index = 0) const { return *values[node.outputs[index]].type.shape; }
  // Null if the input is omitted, or is not known until the run.
  const Tensor* value(size_t input) const {
    return has_input(input) && values[node.inputs[input]].constant.defined() ? &values[node.inputs[input]].constant
                                                                             : nullptr;
  }
};

struct StepContext {
  void* const* addresses;  // Of every value, by ValueId.
  std::byte* scratch;      // As much as Step::prepare() asked for, aligned to kAlignment.
  const Workers& workers;

  // Null for kNoValue.
  template <class T = float>
  T* data(ValueId value) const {
    return value == kNoValue ? nullptr : static_cast<T*>(addresses[value]);
  }
};

class Step {
 public:
  virtual ~Step() = default;
  // It may fail on bad data, such as an index out of range, but not from inside a parallel task.
  virtual void run(const StepContext& context) const = 0;
  // Called once, after any absorb() and before any run(). Returns the bytes of scratch memory that a run needs.
  virtual size_t prepare() { return 0; }
  virtual double flops() const { return 0; }
  // Whether the step's output may be written over this input, given that both have the same size.
  virtual bool may_overwrite(ValueId /*input*/) const { return false; }
  // Offers an earlier step whose only output, `link`, is read `reads` times, all by this step and those that it has
  // absorbed. By returning true this step takes over its work, and promises never to touch the memory of `link`.
  virtual bool absorb(Step& /*producer*/, ValueId /*link*/, size_t /*reads*/) { return false; }
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  // Null leaves these shapes to the reference back end, which a kernel that has packed an input must never do.
  // No output is empty, and unless the kernel has packed an input, no input is.
  virtual std::unique_ptr<Step> plan(const StepRequest& request) const = 0;
  // Whether the kernel holds its own copy of this constant input, so that the original can be freed.
  virtual bool has_packed(size_t /*input*/) const { return false; }
  // What reports show in place of the back end's name, unless it is empty.
  virtual std::string_view backend() const { return {}; }
};

}  // namespace oarlock
