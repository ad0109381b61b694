// Decides which steps go to cuBLASLt and cuDNN, and what happens when one of them is missing.
#pragma once

#include <optional>
#include <vector>

#include "core/backends/cuda/module/card.h"
#include "core/backends/cuda/module/libraries/cublaslt.h"
#include "core/backends/cuda/module/libraries/cudnn.h"
#include "core/backends/cuda/module_api.h"

namespace oarlock::cuda {

enum class LibraryUse { kAuto, kNever, kAlways };

// `setting` is the value of OARLOCK_CUDA_LIBRARIES, or null.
LibraryUse parse_library_use(const char* setting);

// Whether a library is expected to beat the module's own kernel. It looks only at the card and at sizes.
bool is_better_in_library(const Card& card, const Request& request);

// One session's handles and calls. One thread uses it at a time, which is what cuDNN asks of a handle.
struct ModuleLibraries {
 public:
  using Opener = std::function<Symbols(Library)>;

  ModuleLibraries(const Card& card, LibraryUse use, Opener open) : card_(card), use_(use), open_(std::move(open)) {}

  // Equal steps share a call. Each call that this gives must be released.
  Answer plan(const Request& request);
  void release(const ModuleCall* call);

 private:
  struct Entry {
    Step step;
    std::unique_ptr<ModuleCall> call;
    int users;
  };

  ModuleCall& find_or_make(const Step& step);
  Answer without_library(const std::string& reason);

  Card card_;
  LibraryUse use_;
  Opener open_;
  std::optional<cublaslt::Handle> cublaslt_;
  std::optional<cudnn::Handle> cudnn_;
  std::vector<Entry> entries_;
  // Where a kernel can stand in, a library that would not start is not tried again.
  bool lacks_cublaslt_ = false, lacks_cudnn_ = false;
  std::string remark_;
};

}  // namespace oarlock::cuda
