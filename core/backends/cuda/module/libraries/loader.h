// Opens NVIDIA's libraries while the program runs, so that the module needs none of them to load.
#pragma once

#include <functional>
#include <string>

#include "core/backends/cuda/module/error.h"

namespace oarlock::cuda {

enum class Library { kCublasLt, kCudnn };

// Gives the address of a function, or null.
using Symbols = std::function<void*(const char* name)>;

// The library stays open for as long as the process. The error names the package to install.
Symbols open_library(Library library);

template <class Signature>
class Function;

template <class Result, class... Arguments>
class Function<Result(Arguments...)> {
 public:
  Function(const Symbols& symbols, const char* name) : name_(name), pointer_(reinterpret_cast<Pointer>(symbols(name))) {
    if (pointer_ == nullptr) throw ModuleError(std::string("NVIDIA's library lacks ") + name);
  }

  const char* name() const { return name_; }
  Result operator()(Arguments... arguments) const { return pointer_(arguments...); }

 private:
  using Pointer = Result (*)(Arguments...);

  const char* name_;
  Pointer pointer_;
};

}  // namespace oarlock::cuda
