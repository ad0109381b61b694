#include "core/backends/cuda/device.h"

#include <algorithm>
#include <charconv>

#include "core/backends/module.h"
#include "core/base/error.h"
#include "core/base/log.h"

namespace oarlock::cuda {
namespace {

int index_of(std::string_view name) {
  constexpr std::string_view kPrefix = "cuda:";
  if (name == "cuda") return 0;
  int index = -1;
  const char* end = name.data() + name.size();
  if (!name.starts_with(kPrefix) || std::from_chars(name.data() + kPrefix.size(), end, index).ptr != end || index < 0) {
    fail(ErrorCode::kInvalidArgument, "device ", quote(name), " must be cuda, or cuda:N with the number of a GPU");
  }
  return index;
}

}  // namespace

Device::Device(std::string_view name) {
  const int index = index_of(name);
  table_ = reinterpret_cast<ModuleEntry>(open_module(kModuleName, kModuleEntry))();
  if (table_->version != kModuleVersion) {
    fail(ErrorCode::kDevice, "the CUDA module has interface version ", table_->version, ", but this library needs ",
         kModuleVersion, "; install both from the same release");
  }
  Failure failure;
  if (!table_->open(index, &device_, &card_, &failure)) fail_with(failure);
}

void Device::fail_with(const Failure& failure) {
  fail(failure.out_of_memory ? ErrorCode::kOutOfMemory : ErrorCode::kDevice, failure.message);
}

std::shared_ptr<std::byte> Device::allocate(size_t bytes, bool pinned) const {
  void* memory = nullptr;
  call(table_->allocate, std::max<size_t>(bytes, 1), pinned, &memory);
  return {static_cast<std::byte*>(memory), [*this, pinned](void* owned) { table_->release(device_, owned, pinned); }};
}

void Device::check_pointer(const void* memory, const std::string& what) const {
  Failure failure;
  if (!table_->check_pointer(device_, memory, &failure)) fail(ErrorCode::kInvalidArgument, what, ' ', failure.message);
}

void Device::copy(void* to, const void* from, size_t bytes, void* stream) const {
  if (bytes > 0) call(table_->copy, to, from, bytes, stream);
}

std::shared_ptr<void> Device::create_stream() const {
  void* stream = nullptr;
  call(table_->create_stream, &stream);
  return {stream, [*this](void* owned) { table_->destroy_stream(device_, owned); }};
}

std::shared_ptr<void> Device::create_event() const {
  void* event = nullptr;
  call(table_->create_event, &event);
  return {event, [*this](void* owned) { table_->destroy_event(device_, owned); }};
}

std::shared_ptr<ModuleLibraries> Device::create_libraries() const {
  ModuleLibraries* libraries = nullptr;
  call(table_->create_libraries, &libraries);
  return {libraries, [*this](ModuleLibraries* owned) { table_->destroy_libraries(device_, owned); }};
}

LibraryCall Device::plan_call(const std::shared_ptr<ModuleLibraries>& libraries, const Request& request) const {
  Answer answer = {};
  call(table_->plan_call, libraries.get(), &request, &answer);
  if (answer.remark != nullptr)
    log_message(LogLevel::kWarning, "a layer runs more slowly than it could: ", answer.remark);
  if (answer.call == nullptr) return {};
  return {
      {answer.call, [*this, libraries](ModuleCall* owned) { table_->release_call(device_, libraries.get(), owned); }},
      answer.workspace_bytes};
}

std::shared_ptr<ModuleGraph> Device::create_graph(std::span<const Step> steps) const {
  ModuleGraph* graph = nullptr;
  call(table_->create_graph, steps.data(), steps.size(), &graph);
  return {graph, [*this](ModuleGraph* owned) { table_->destroy_graph(device_, owned); }};
}

}  // namespace oarlock::cuda
