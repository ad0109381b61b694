// The module's table, with errors as exceptions and handles that free themselves.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/backends/cuda/plan.h"

namespace oarlock::cuda {

// Copies stand for the same device.
class Device {
 public:
  // `name` is "cuda" or "cuda:N".
  explicit Device(std::string_view name);

  const char* card() const { return card_; }

  std::shared_ptr<std::byte> allocate(size_t bytes, bool pinned = false) const;
  // `what` names the tensor in the error.
  void check_pointer(const void* memory, const std::string& what) const;
  void copy(void* to, const void* from, size_t bytes, void* stream) const;

  std::shared_ptr<void> create_stream() const;
  void synchronize(void* stream) const { call(table_->synchronize, stream); }
  std::shared_ptr<void> create_event() const;
  void record(void* event, void* stream) const { call(table_->record, event, stream); }
  void wait_for(void* event, void* stream) const { call(table_->wait_for, event, stream); }

  std::shared_ptr<ModuleLibraries> create_libraries() const;
  LibraryCall plan_call(const std::shared_ptr<ModuleLibraries>& libraries, const Request& request) const;

  void launch(std::span<const Step> steps, void* stream) const {
    call(table_->launch, steps.data(), steps.size(), stream);
  }
  void profile(std::span<const Step> steps, void* stream, float* seconds) const {
    call(table_->profile, steps.data(), steps.size(), stream, seconds);
  }
  std::shared_ptr<ModuleGraph> create_graph(std::span<const Step> steps) const;
  void launch(ModuleGraph* graph, void* stream) const { call(table_->launch_graph, graph, stream); }

 private:
  [[noreturn]] static void fail_with(const Failure& failure);

  template <class Function, class... Arguments>
  void call(Function function, Arguments... arguments) const {
    Failure failure;
    if (!function(device_, arguments..., &failure)) fail_with(failure);
  }

  const ModuleTable* table_ = nullptr;
  ModuleDevice* device_ = nullptr;
  const char* card_ = nullptr;
};

}  // namespace oarlock::cuda
