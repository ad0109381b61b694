#include "companions/ocr/detector.h"

#include <algorithm>
#include <cmath>

namespace oarlock::ocr {
namespace {

constexpr int32_t kStride = 32;  // Of the network's coarsest features.
constexpr Size kTrialSize = {2 * kStride, kStride};

}  // namespace

Detector::Detector(const Source& source, const Settings& settings)
    : network_("detection", source, settings.model),
      max_side_(settings.max_side),
      min_side_(settings.min_side),
      rules_(settings.rules) {
  const Size declared = network_.declared_size();
  if (declared.width != 0 && declared.height != 0 && !network_.accepts(kTrialSize)) only_size_ = declared;
  // A model of another kind is refused now, not at the first picture.
  run(Floats(1, only_size_.value_or(kTrialSize)));
}

Size Detector::input_size(Size picture) const {
  if (only_size_) return *only_size_;
  const auto [shorter, longer] = std::minmax(picture.width, picture.height);
  const double enlargement = std::max(1.0, static_cast<double>(min_side_) / shorter);
  const double scale = std::min(enlargement, static_cast<double>(max_side_) / longer);
  const auto side = [scale](int32_t size) {
    return std::max(static_cast<int32_t>(std::nearbyint(std::floor(size * scale) / kStride)), 1) * kStride;
  };
  return {side(picture.width), side(picture.height)};
}

Floats Detector::run(const Floats& input) const {
  Floats map = network_.run(input);
  const std::span<const int64_t> shape = map.shape();
  if (shape.size() != 4 || shape[0] != 1 || shape[1] != 1 || map.values().empty()) {
    network_.refuse(map, "a map of [1, 1, height, width]");
  }
  return map;
}

std::vector<Region> Detector::detect(const Picture& picture) const {
  const Floats input(1, input_size(picture.size()));
  input.fill(0, picture, imagenet_colours(/*is_blue_first=*/true));
  const Floats map = run(input);
  return find_regions({map.values().data(), static_cast<size_t>(map.shape()[3]), static_cast<size_t>(map.shape()[2])},
                      rules_, picture.size().width, picture.size().height);
}

}  // namespace oarlock::ocr
