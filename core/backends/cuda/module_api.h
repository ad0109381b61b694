// The door of the CUDA module: one exported function that returns a table of C functions. Only plain data crosses.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/backends/cuda/steps.h"

namespace oarlock::cuda {

constexpr uint32_t kModuleVersion = 1;

struct Failure {
  bool out_of_memory;
  char message[256];
};

struct ModuleDevice;
struct ModuleGraph;

extern "C" {

// Functions that return bool fill in `failure` when they return false. All may be called from any thread, and
// leave its current CUDA context as they found it. Streams and events are the driver's own handles.
struct ModuleTable {
  uint32_t version;

  // A device stays open for as long as the process. Opening it again gives the same one.
  bool (*open)(int index, ModuleDevice** device, const char** name, Failure* failure);

  // Pinned memory is host memory that the device can also address.
  bool (*allocate)(ModuleDevice* device, size_t bytes, bool pinned, void** memory, Failure* failure);
  void (*release)(ModuleDevice* device, void* memory, bool pinned);
  // Fails unless `memory` is on this device.
  bool (*check_pointer)(ModuleDevice* device, const void* memory, Failure* failure);
  bool (*copy)(ModuleDevice* device, void* to, const void* from, size_t bytes, void* stream, Failure* failure);

  bool (*create_stream)(ModuleDevice* device, void** stream, Failure* failure);
  void (*destroy_stream)(ModuleDevice* device, void* stream);
  bool (*synchronize)(ModuleDevice* device, void* stream, Failure* failure);
  bool (*create_event)(ModuleDevice* device, void** event, Failure* failure);
  void (*destroy_event)(ModuleDevice* device, void* event);
  bool (*record)(ModuleDevice* device, void* event, void* stream, Failure* failure);
  bool (*wait_for)(ModuleDevice* device, void* event, void* stream, Failure* failure);

  bool (*launch)(ModuleDevice* device, const Step* steps, size_t count, void* stream, Failure* failure);
  // Runs the steps and waits for them, and gives the time that each took.
  bool (*profile)(ModuleDevice* device, const Step* steps, size_t count, void* stream, float* seconds,
                  Failure* failure);
  bool (*create_graph)(ModuleDevice* device, const Step* steps, size_t count, ModuleGraph** graph, Failure* failure);
  bool (*launch_graph)(ModuleDevice* device, ModuleGraph* graph, void* stream, Failure* failure);
  void (*destroy_graph)(ModuleDevice* device, ModuleGraph* graph);
};

using ModuleEntry = const ModuleTable* (*)();
}

constexpr const char* kModuleName = "oarlock_cuda";
constexpr const char* kModuleEntry = "oarlock_cuda_module";

}  // namespace oarlock::cuda
