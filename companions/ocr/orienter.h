// Tells which lines are upside down.
#pragma once

#include <span>
#include <vector>

#include "companions/ocr/network.h"
#include "companions/ocr/settings.h"

namespace oarlock::ocr {

class Orienter {
 public:
  Orienter(const Source& source, const Settings& settings);

  const Network& network() const { return network_; }
  std::vector<bool> find_upside_down(std::span<const Picture> lines) const;

 private:
  Floats run(const Floats& batch) const;

  Network network_;
  Size size_ = {192, 48};
  // The text-line classifiers of PP-OCRv5 onwards are picture classifiers: they see a line stretched, and in RGB.
  bool is_picture_classifier_ = false;
};

}  // namespace oarlock::ocr
