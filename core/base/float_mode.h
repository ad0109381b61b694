#pragma once

#include <cstdint>

namespace oarlock {

// While it lives, this thread treats denormal numbers as zero. Arithmetic on them is up to a hundred times
// slower on many processors, and trained weights are often that small. The caller's mode is restored.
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
