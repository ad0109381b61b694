#pragma once

#include <cfenv>
#include <cstdint>

namespace oarlock {

// While it lives, this thread rounds to nearest and traps nothing, whatever the host had chosen.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&saved_); }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  std::fenv_t saved_{};
};

// The same for the vector unit alone, which is quick enough for a run, and denormal numbers count as zero too.
// Arithmetic on them is up to a hundred times slower on many processors, and trained weights are often that small.
class FlushDenormals {
 public:
  FlushDenormals();
  ~FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  uint64_t saved_;
};

}  // namespace oarlock
