// The half of the oneDNN back end that is in the library. It offers kernels to the CPU back end, which runs the rest.
#pragma once

#include <memory>

#include "core/backends/cpu/precision.h"
#include "core/runtime/kernel.h"

namespace oarlock::onednn {

// Fails, naming the cause, unless the module can be opened and can run this precision.
void check_device(std::string_view precision);

// A kernel for any convolution or dense layer with constant weights. Null for other nodes.
std::unique_ptr<Kernel> make_kernel(const Node& node, const Graph& graph, cpu::Precision precision);

// The same, but only if the module is installed, and for what the CPU back end has no kernel of its own for: 3-D
// convolution, and bfloat16 on a processor with AMX.
std::unique_ptr<Kernel> make_kernel_if_faster(const Node& node, const Graph& graph, cpu::Precision precision);

}  // namespace oarlock::onednn
