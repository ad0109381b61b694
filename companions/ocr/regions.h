// From a detector's map of probabilities to boxes: the post-processing of Differentiable Binarization.
#pragma once

#include <cstddef>
#include <vector>

#include "companions/ocr/geometry.h"

namespace oarlock::ocr {

struct ProbabilityMap {
  const float* values;
  size_t width;
  size_t height;
};

struct RegionRules {
  float pixel_threshold;
  float box_threshold;
  float unclip_ratio;
};

struct Region {
  Box box;  // Whole pixels of the picture, from the top left corner.
  float score;
};

// In reading order. The map covers a picture of `width` x `height`.
std::vector<Region> find_regions(const ProbabilityMap& map, const RegionRules& rules, int width, int height);

}  // namespace oarlock::ocr
