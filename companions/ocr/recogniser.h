// Reads straightened lines.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "companions/ocr/dictionary.h"
#include "companions/ocr/network.h"
#include "companions/ocr/settings.h"

namespace oarlock::ocr {

class Recogniser {
 public:
  Recogniser(const Source& source, const std::optional<Source>& dictionary, const Settings& settings);

  const Network& network() const { return network_; }
  // The width of a batch whose longest line has this size.
  int32_t width_for(Size longest) const;
  std::vector<Reading> read(std::span<const Picture> lines, int32_t width) const;

 private:
  Floats run(const Floats& batch) const;

  Network network_;
  int32_t height_ = 0;
  int32_t only_width_ = 0;
  Dictionary dictionary_;
};

}  // namespace oarlock::ocr
