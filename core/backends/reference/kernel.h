// How a reference kernel is called and listed.
#pragma once

#include <span>
#include <vector>

#include "core/base/error.h"
#include "core/graph/graph.h"

namespace oarlock::reference {

// The inputs have passed the shape rule. Each output whose shape the rule knew is allocated; the kernel makes
// the others. It is not called if every output is known to be empty.
struct Call {
  std::span<const Tensor> inputs;
  std::span<Tensor> outputs;

  // Null if the input is omitted.
  const Tensor* optional(size_t index) const {
    return index < inputs.size() && inputs[index].defined() ? &inputs[index] : nullptr;
  }
  // Whether nothing else shares the input, so that it may become the output. A loop that fills a tensor or a list
  // would otherwise copy all of it at every step.
  bool is_spare(size_t index) const { return inputs[index].owner().use_count() == 1; }
  // Ignored if the node has no such output.
  void set_output(size_t index, Tensor tensor) const {
    if (index < outputs.size()) outputs[index] = std::move(tensor);
  }
};

struct Kernel {
  const OpKind* kind;
  void (*run)(const Op& op, const Call& call);
};

template <class T, void (*Function)(const T&, const Call&)>
constexpr Kernel kKernel = {&kOpKind<T>, [](const Op& op, const Call& call) { Function(*op.as<T>(), call); }};

// Each file lists its own.
std::span<const Kernel> elementwise_kernels();
std::span<const Kernel> sequence_kernels();
std::span<const Kernel> beam_search_kernels();
std::span<const Kernel> detection_kernels();
std::span<const Kernel> movement_kernels();
std::span<const Kernel> reduction_kernels();
std::span<const Kernel> linear_kernels();
std::span<const Kernel> image_kernels();
std::span<const Kernel> indexing_kernels();
std::span<const Kernel> search_kernels();
std::span<const Kernel> numeric_kernels();
std::span<const Kernel> list_kernels();
std::span<const Kernel> recurrent_kernels();
std::span<const Kernel> sampling_kernels();

// These run one operator, for kernels that are made of others.
std::vector<Tensor> compute(const Op& op, std::span<const Tensor> inputs, size_t output_count);
Tensor compute(const Op& op, std::initializer_list<Tensor> inputs);

}  // namespace oarlock::reference
