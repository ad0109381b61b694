#pragma once

#include <stdexcept>
#include <string>

namespace oarlock::cuda {

// It never leaves the module.
struct ModuleError : std::runtime_error {
  explicit ModuleError(const std::string& message, bool memory = false)
      : std::runtime_error(message), out_of_memory(memory) {}
  bool out_of_memory;
};

}  // namespace oarlock::cuda
