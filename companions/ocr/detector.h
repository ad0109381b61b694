// Finds where the lines of text are.
#pragma once

#include <optional>
#include <vector>

#include "companions/ocr/network.h"
#include "companions/ocr/settings.h"

namespace oarlock::ocr {

class Detector {
 public:
  Detector(const Source& source, const Settings& settings);

  const Network& network() const { return network_; }
  std::vector<Region> detect(const Picture& picture) const;

 private:
  Size input_size(Size picture) const;
  Floats run(const Floats& input) const;

  Network network_;
  int32_t max_side_;
  int32_t min_side_;
  RegionRules rules_;
  std::optional<Size> only_size_;
};

}  // namespace oarlock::ocr
