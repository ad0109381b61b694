// The CUDA back end. This half decides what to run; the module in module/ holds the kernels.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/graph/graph.h"
#include "core/runtime/program.h"

namespace oarlock::cuda {

// Whether `device` is "cuda", or begins with "cuda:".
bool names_device(std::string_view device);

// Opens the device and returns the card's name. Fails, saying why, unless models can run on it at `precision`.
std::string check_device(std::string_view device, std::string_view precision);

// Compiles the operators that have no kernel in the module.
using HostCompiler = std::unique_ptr<Program> (*)(Graph graph, int threads);

// `graph` has been optimised.
std::unique_ptr<Program> compile(Graph graph, std::string_view device, std::string_view precision,
                                 HostCompiler compile_on_host, int threads);

// A tensor in host memory that copies to and from any CUDA device at full speed.
Tensor pinned_zeros(std::string_view device, DType dtype, const Shape& shape);

}  // namespace oarlock::cuda
