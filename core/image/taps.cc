#include "core/image/taps.h"

#include <algorithm>
#include <cmath>

#include "core/base/checked.h"

namespace oarlock::image {
namespace {

// `step` is the one that keeps the picture's proportions.
Placement place_axis(Fit fit, double pixels, size_t elements, double step) {
  if (fit == Fit::kCover) return {0, elements, (pixels - step * static_cast<double>(elements)) / 2, step};
  const size_t count =
      fit == Fit::kStretch ? elements : std::clamp<size_t>(static_cast<size_t>(std::round(pixels / step)), 1, elements);
  return {fit == Fit::kPad ? (elements - count) / 2 : 0, count, 0, pixels / static_cast<double>(count)};
}

}  // namespace

std::pair<Placement, Placement> place(Fit fit, const Rectangle& picture, size_t tensor_width, size_t tensor_height) {
  const double step_x = picture.width / static_cast<double>(tensor_width);
  const double step_y = picture.height / static_cast<double>(tensor_height);
  const double step = fit == Fit::kCover ? std::min(step_x, step_y) : std::max(step_x, step_y);
  return {place_axis(fit, picture.width, tensor_width, step), place_axis(fit, picture.height, tensor_height, step)};
}

// Both smooth filters are a triangle about the element's centre, cut off at the picture's edges.
Taps::Taps(Filter filter, const Placement& placement, int32_t pixels)
    : padded_size(round_up(placement.count, kWidestVector)),
      is_copy(placement.step == 1 && placement.start == std::floor(placement.start)),
      firsts(padded_size) {
  const bool picks_one = is_copy || filter == Filter::kNearest;
  const double radius = picks_one ? 0.5 : filter == Filter::kAntialias ? std::max(placement.step, 1.0) : 1.0;
  count = static_cast<size_t>(std::min<double>(std::ceil(2 * radius), pixels));
  weights.resize(
      checked_size(checked_mul(round_up<int64_t>(static_cast<int64_t>(count), 2), static_cast<int64_t>(padded_size))));

  const double last_first = pixels - static_cast<double>(count);
  const double slope = 1 / radius;
  for (size_t i = 0; i < placement.count; ++i) {
    const double centre = placement.start + (static_cast<double>(i) + 0.5) * placement.step;
    firsts[i] = static_cast<int32_t>(std::clamp(centre + (0.5 - radius), 0.0, last_first));
    if (count == 1) {
      weights[i] = 1;
      continue;
    }
    const auto height = [&](size_t k) {
      return std::max(0.0, 1 - std::abs(firsts[i] + static_cast<double>(k) + 0.5 - centre) * slope);
    };
    double sum = 0;
    for (size_t k = 0; k < count; ++k) sum += height(k);
    const double share = 1 / sum;
    for (size_t k = 0; k < count; ++k) weights[k * padded_size + i] = static_cast<float>(height(k) * share);
  }
}

}  // namespace oarlock::image
