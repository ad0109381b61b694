#pragma once

#include <cstddef>
#include <memory>

#include "core/backends/cuda/module/cell.h"
#include "core/backends/cuda/module/libraries/loader.h"
#include "core/backends/cuda/steps.h"
#include "core/base/function_ref.h"

namespace oarlock::cuda {

// The library works, but has no way to do this step.
struct Declined : ModuleError {
  using ModuleError::ModuleError;
};

// A library's handle or descriptor.
using Object = std::unique_ptr<void, Function<int(void*)>>;

struct CallTarget {
  void* stream;
  FunctionRef<void(const CellUpdate&)> update_cells;  // Launches the kernel on that stream.
};

// A step that a library has agreed to do. It holds no addresses and no device memory.
struct ModuleCall {
  virtual ~ModuleCall() = default;
  // For data[kWorkspace], which must be aligned to 256 bytes. The other slots must be aligned to 16.
  virtual size_t workspace_bytes() const = 0;
  virtual void run(void* const* data, const CallTarget& target) const = 0;
};

}  // namespace oarlock::cuda
