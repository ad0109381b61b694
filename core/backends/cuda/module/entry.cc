// The module's table: each function makes the device current, and turns exceptions into a Failure.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/backends/cuda/module/libraries/libraries.h"
#include "core/backends/cuda/module/queue.h"
#include "core/backends/cuda/module_api.h"

namespace oarlock::cuda {

struct ModuleDevice {
  int index = 0;
  std::string name;
  Card card;
  CUcontext context = nullptr;
  decltype(&cuCtxPushCurrent) push_context = nullptr;
  decltype(&cuCtxPopCurrent) pop_context = nullptr;
};

namespace {

class CurrentDevice {
 public:
  explicit CurrentDevice(const ModuleDevice& device) : device_(device) {
    if (device.push_context(device.context) != CUDA_SUCCESS) throw ModuleError("the CUDA context is gone");
  }
  CurrentDevice(const CurrentDevice&) = delete;
  ~CurrentDevice() { device_.pop_context(nullptr); }

 private:
  const ModuleDevice& device_;
};

// `failure` is null for the functions that only clean up.
template <class Body>
bool guarded(Failure* failure, const Body& body) {
  try {
    body();
    return true;
  } catch (const std::exception& error) {
    if (failure == nullptr) return false;
    const auto* ours = dynamic_cast<const ModuleError*>(&error);
    failure->out_of_memory =
        ours != nullptr ? ours->out_of_memory : dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    std::snprintf(failure->message, sizeof failure->message, "%s", error.what());
    return false;
  }
}

template <class Body>
bool on(const ModuleDevice* device, Failure* failure, const Body& body) {
  return guarded(failure, [&] {
    const CurrentDevice current(*device);
    body();
  });
}

// For the functions that are one call of the runtime.
template <class Call>
bool call(const ModuleDevice* device, Failure* failure, const char* action, const Call& runtime_call) {
  return on(device, failure, [&] { check(runtime_call(), action); });
}

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

void check_driver() {
  int version = 0;
  if (cudaDriverGetVersion(&version) != cudaSuccess || version == 0) {
    throw ModuleError("CUDA needs an NVIDIA driver, and none is installed");
  }
  if (version / 1000 < CUDART_VERSION / 1000) {
    throw ModuleError("the NVIDIA driver is too old: it supports CUDA " + version_text(version) + ", and " +
                      std::to_string(CUDART_VERSION / 1000) + ".0 is needed");
  }
}

template <class Function>
void find_in_driver(Function& function, const char* name) {
  function = reinterpret_cast<Function>(driver_function(name));
}

ModuleDevice open_device(int index) {
  check_driver();
  int count = 0;
  check(cudaGetDeviceCount(&count), "find a GPU");
  if (index < 0 || index >= count) {
    throw ModuleError("there is no CUDA device " + std::to_string(index) + ": this machine has " +
                      std::to_string(count));
  }
  cudaDeviceProp properties;
  check(cudaGetDeviceProperties(&properties, index), "describe the GPU");
  ModuleDevice device = {.index = index, .name = properties.name};
  if (properties.major * 10 + properties.minor < 75) {
    throw ModuleError("the GPU " + device.name + " is not supported: its compute capability is " +
                      version_text(properties.major * 1000 + properties.minor * 10) + ", and 7.5 is needed");
  }
  decltype(&cuDeviceGet) get_device = nullptr;
  decltype(&cuDevicePrimaryCtxRetain) retain_context = nullptr;
  find_in_driver(get_device, "cuDeviceGet");
  find_in_driver(retain_context, "cuDevicePrimaryCtxRetain");
  find_in_driver(device.push_context, "cuCtxPushCurrent");
  find_in_driver(device.pop_context, "cuCtxPopCurrent");
  CUdevice handle = 0;
  CUresult status = get_device(&handle, index);
  if (status == CUDA_SUCCESS) status = retain_context(&device.context, handle);
  // The runtime's codes are the driver's.
  check(static_cast<cudaError_t>(status), "open the GPU");
  const CurrentDevice current(device);
  device.card = inspect_card();
  return device;
}

bool open(int index, ModuleDevice** device, const char** name, Failure* failure) {
  return guarded(failure, [&] {
    // Never destroyed: models may be freed while the process exits.
    static auto* const mutex = new std::mutex;
    static auto* const devices = new std::map<int, ModuleDevice>;
    const std::lock_guard lock(*mutex);
    if (!devices->contains(index)) devices->emplace(index, open_device(index));
    *device = &devices->at(index);
    *name = (*device)->name.c_str();
  });
}

bool allocate(ModuleDevice* device, size_t bytes, bool pinned, void** memory, Failure* failure) {
  return on(device, failure, [&] {
    const std::string action =
        "allocate " + std::to_string(bytes) + " bytes of " + (pinned ? "pinned" : "GPU") + " memory";
    check(
        pinned ? cudaHostAlloc(memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped) : cudaMalloc(memory, bytes),
        action.c_str());
  });
}

void release(ModuleDevice* device, void* memory, bool pinned) {
  call(device, nullptr, "free memory", [&] { return pinned ? cudaFreeHost(memory) : cudaFree(memory); });
}

bool check_pointer(ModuleDevice* device, const void* memory, Failure* failure) {
  return on(device, failure, [&] {
    cudaPointerAttributes attributes;
    check(cudaPointerGetAttributes(&attributes, memory), "look up a pointer");
    if (attributes.type == cudaMemoryTypeManaged) return;
    if (attributes.type != cudaMemoryTypeDevice || attributes.device != device->index) {
      throw ModuleError("is not in the memory of CUDA device " + std::to_string(device->index));
    }
  });
}

cudaStream_t as_stream(void* stream) { return static_cast<cudaStream_t>(stream); }
cudaEvent_t as_event(void* event) { return static_cast<cudaEvent_t>(event); }

bool copy(ModuleDevice* device, void* to, const void* from, size_t bytes, void* stream, Failure* failure) {
  return call(device, failure, "copy a tensor",
              [&] { return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, as_stream(stream)); });
}

// The stream keeps order with the default stream, where most callers make their inputs and read their outputs.
bool create_stream(ModuleDevice* device, void** stream, Failure* failure) {
  return call(device, failure, "create a stream",
              [&] { return cudaStreamCreate(reinterpret_cast<cudaStream_t*>(stream)); });
}

void destroy_stream(ModuleDevice* device, void* stream) {
  call(device, nullptr, "destroy a stream", [&] { return cudaStreamDestroy(as_stream(stream)); });
}

bool synchronize(ModuleDevice* device, void* stream, Failure* failure) {
  return call(device, failure, "finish its work", [&] { return cudaStreamSynchronize(as_stream(stream)); });
}

bool create_event(ModuleDevice* device, void** event, Failure* failure) {
  return call(device, failure, "create an event",
              [&] { return cudaEventCreateWithFlags(reinterpret_cast<cudaEvent_t*>(event), cudaEventDisableTiming); });
}

void destroy_event(ModuleDevice* device, void* event) {
  call(device, nullptr, "destroy an event", [&] { return cudaEventDestroy(as_event(event)); });
}

bool record(ModuleDevice* device, void* event, void* stream, Failure* failure) {
  return call(device, failure, "record an event", [&] { return cudaEventRecord(as_event(event), as_stream(stream)); });
}

bool wait_for(ModuleDevice* device, void* event, void* stream, Failure* failure) {
  return call(device, failure, "wait for an event",
              [&] { return cudaStreamWaitEvent(as_stream(stream), as_event(event)); });
}

bool create_libraries(ModuleDevice* device, ModuleLibraries** libraries, Failure* failure) {
  return guarded(failure, [&] {
    *libraries =
        new ModuleLibraries(device->card, parse_library_use(std::getenv("OARLOCK_CUDA_LIBRARIES")), open_library);
  });
}

void destroy_libraries(ModuleDevice* device, ModuleLibraries* libraries) {
  on(device, nullptr, [&] { delete libraries; });
}

bool plan_call(ModuleDevice* device, ModuleLibraries* libraries, const Request* request, Answer* answer,
               Failure* failure) {
  return on(device, failure, [&] { *answer = libraries->plan(*request); });
}

void release_call(ModuleDevice* device, ModuleLibraries* libraries, ModuleCall* call) {
  on(device, nullptr, [&] { libraries->release(call); });
}

// Calls go straight to the stream, between the graphs of kernels: only a capture could put them in a graph (see Queue),
// and they are long enough to hide their launches. The first kernel of a Queue never starts early, so no kernel of ours
// overlaps a library's.
void run_call(const Card& card, const Step& step, void* stream) {
  const auto update_cells = [&](const CellUpdate& update) {
    Queue queue(card, as_stream(stream));
    enqueue(queue, update);
  };
  step.call->run(step.data, {stream, update_cells});
}

bool launch(ModuleDevice* device, const Step* steps, size_t count, void* stream, Failure* failure) {
  return on(device, failure, [&] {
    if (steps[0].call == nullptr) return Queue(device->card, as_stream(stream)).add({steps, count});
    for (size_t i = 0; i < count; ++i) run_call(device->card, steps[i], stream);
  });
}

// A runtime handle that is destroyed with its scope.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cudaError_t (*)(Handle)>;

Owned<cudaGraphExec_t> instantiate(const Card& card, std::span<const Step> steps) {
  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0), "create a graph");
  const Owned<cudaGraph_t> owner(graph, cudaGraphDestroy);
  Queue(card, graph).add(steps);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph, 0), "instantiate a graph");
  return {executable, cudaGraphExecDestroy};
}

Owned<cudaEvent_t> record_time(cudaStream_t stream) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "create an event");
  Owned<cudaEvent_t> owner(event, cudaEventDestroy);
  check(cudaEventRecord(event, stream), "record an event");
  return owner;
}

// No step writes what it reads, so each can be repeated. That spreads the cost of timing, which is as long as a
// small kernel.
bool profile(ModuleDevice* device, const Step* steps, size_t count, void* stream, float* seconds, Failure* failure) {
  constexpr int kRepeats = 16;
  return on(device, failure, [&] {
    for (size_t i = 0; i < count; ++i) {
      const auto graph = steps[i].call == nullptr ? instantiate(device->card, std::vector<Step>(kRepeats, steps[i]))
                                                  : Owned<cudaGraphExec_t>(nullptr, cudaGraphExecDestroy);
      const auto repeat = [&] {
        if (graph) return check(cudaGraphLaunch(graph.get(), as_stream(stream)), "launch a graph");
        for (int turn = 0; turn < kRepeats; ++turn) run_call(device->card, steps[i], stream);
      };
      repeat();
      const auto start = record_time(as_stream(stream));
      repeat();
      const auto end = record_time(as_stream(stream));
      check(cudaEventSynchronize(end.get()), "finish its work");
      check(cudaEventElapsedTime(&seconds[i], start.get(), end.get()), "time a kernel");
      seconds[i] *= 1e-3F / kRepeats;
    }
  });
}

bool create_graph(ModuleDevice* device, const Step* steps, size_t count, ModuleGraph** graph, Failure* failure) {
  return on(device, failure,
            [&] { *graph = reinterpret_cast<ModuleGraph*>(instantiate(device->card, {steps, count}).release()); });
}

bool launch_graph(ModuleDevice* device, ModuleGraph* graph, void* stream, Failure* failure) {
  return call(device, failure, "launch a graph",
              [&] { return cudaGraphLaunch(reinterpret_cast<cudaGraphExec_t>(graph), as_stream(stream)); });
}

void destroy_graph(ModuleDevice* device, ModuleGraph* graph) {
  call(device, nullptr, "destroy a graph",
       [&] { return cudaGraphExecDestroy(reinterpret_cast<cudaGraphExec_t>(graph)); });
}

constexpr ModuleTable kTable = {kModuleVersion, open,          allocate,       release,          check_pointer,
                                copy,           create_stream, destroy_stream, synchronize,      create_event,
                                destroy_event,  record,        wait_for,       create_libraries, destroy_libraries,
                                plan_call,      release_call,  launch,         profile,          create_graph,
                                launch_graph,   destroy_graph};

}  // namespace
}  // namespace oarlock::cuda

#ifdef _WIN32
#define OARLOCK_MODULE_EXPORT __declspec(dllexport)
#else
#define OARLOCK_MODULE_EXPORT __attribute__((visibility("default")))
#endif

extern "C" OARLOCK_MODULE_EXPORT const oarlock::cuda::ModuleTable* oarlock_cuda_module() {
  return &oarlock::cuda::kTable;
}
