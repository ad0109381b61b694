// The door of the CUDA module: one exported function that returns a table of C functions. Only plain data crosses.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/backends/cuda/steps.h"

namespace oarlock::cuda {

constexpr uint32_t kModuleVersion = 2;

struct Failure {
  bool out_of_memory;
  char message[512];
};

struct ModuleDevice;
struct ModuleGraph;
struct ModuleLibraries;

// A Product, a Convolution or a Recurrent that one of NVIDIA's libraries might do.
struct Request {
  Step step;
  int images;       // Zero unless it comes from a convolution.
  bool has_kernel;  // Whether the module can do it otherwise.
};

struct Answer {
  ModuleCall* call;  // Null if no library is to do it.
  size_t workspace_bytes;
  const char* remark;  // Null, or why a library was wanted and not used. It lasts until the next request.
};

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

  // One thread at a time uses these and their calls. No library is opened until a request needs it.
  bool (*create_libraries)(ModuleDevice* device, ModuleLibraries** libraries, Failure* failure);
  void (*destroy_libraries)(ModuleDevice* device, ModuleLibraries* libraries);
  bool (*plan_call)(ModuleDevice* device, ModuleLibraries* libraries, const Request* request, Answer* answer,
                    Failure* failure);
  void (*release_call)(ModuleDevice* device, ModuleLibraries* libraries, ModuleCall* call);

  // Either every step has a call or none has. Those with one cannot be part of a graph.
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
