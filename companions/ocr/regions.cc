// Each step rounds as PaddleOCR's does, because a box that differs by one pixel can be read differently.
#include "companions/ocr/regions.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>

#include "companions/ocr/kernels.h"

namespace oarlock::ocr {
namespace {

constexpr double kRoundingError = 1e-6;
constexpr double kThinnestCore = 3 - kRoundingError;
constexpr double kThinnestGrownBox = 5 - kRoundingError;
constexpr double kThinnestInPicture = 4;
constexpr double kSameRow = 10;  // Boxes whose tops are fewer pixels apart are read from left to right.

// Pixels [start, end) of a row, in a forest whose roots are each blob's first run.
struct Run {
  uint32_t row;
  uint32_t start;
  uint32_t end;
  uint32_t parent;
};

uint32_t root_of(std::vector<Run>& runs, uint32_t run) {
  while (runs[run].parent != run) run = runs[run].parent = runs[runs[run].parent].parent;
  return run;
}

// Runs that touch, even diagonally, are joined.
std::vector<Run> find_runs(const ProbabilityMap& map, float threshold) {
  std::vector<Run> runs;
  uint32_t above = 0;
  for (uint32_t y = 0; y < map.height; ++y) {
    const float* row = map.values + y * map.width;
    const auto first = static_cast<uint32_t>(runs.size());
    for (size_t x = 0; (x = find_above(row, x, map.width, threshold)) < map.width;) {
      const auto index = static_cast<uint32_t>(runs.size());
      const auto start = static_cast<uint32_t>(x);
      x = find_not_above(row, x, map.width, threshold);
      runs.push_back({y, start, static_cast<uint32_t>(x), index});
      while (above < first && runs[above].end < start) ++above;
      for (uint32_t other = above; other < first && runs[other].start <= x; ++other) {
        const uint32_t a = root_of(runs, other), b = root_of(runs, index);
        runs[std::max(a, b)].parent = std::min(a, b);
      }
    }
    above = first;
  }
  return runs;
}

// For each blob, the pixels at the ends of its runs.
std::vector<std::vector<Point>> find_blobs(const ProbabilityMap& map, float threshold) {
  std::vector<Run> runs = find_runs(map, threshold);
  std::vector<std::vector<Point>> blobs;
  std::vector<size_t> blob_of(runs.size());
  for (uint32_t i = 0; i < runs.size(); ++i) {
    const uint32_t root = root_of(runs, i);
    if (root == i) {
      blob_of[i] = blobs.size();
      blobs.emplace_back();
    }
    const auto y = static_cast<double>(runs[i].row);
    blobs[blob_of[root]].push_back({static_cast<double>(runs[i].start), y});
    blobs[blob_of[root]].push_back({runs[i].end - 1.0, y});
  }
  return blobs;
}

double shorter_side(const Box& box) { return std::min(distance(box[0], box[1]), distance(box[0], box[3])); }

Box truncated(Box box) {
  const auto cut = [](double value) { return std::trunc(value + std::copysign(kRoundingError, value)); };
  for (Point& corner : box) corner = {cut(corner.x), cut(corner.y)};
  return box;
}

// The first and last column that the outline of a box passes through in one row.
std::pair<double, double> extent_in_row(const Box& box, double y) {
  double left = HUGE_VAL, right = -HUGE_VAL;
  for (size_t i = 0; i < 4; ++i) {
    const auto [top, bottom] = std::ranges::minmax({box[i], box[(i + 1) % 4]}, {}, &Point::y);
    if (y < top.y || y > bottom.y) continue;
    double from = top.x, to = bottom.x;
    if (top.y != bottom.y) {
      const double slope = (bottom.x - top.x) / (bottom.y - top.y);
      const double reach = std::abs(slope) > 1 ? 0.5 - 0.5 / std::abs(slope) : 0;
      from = top.x + slope * (std::max(y - reach, top.y) - top.y);
      to = top.x + slope * (std::min(y + reach, bottom.y) - top.y);
    }
    left = std::min({left, from, to});
    right = std::max({right, from, to});
  }
  return {std::round(left), std::round(right)};
}

float mean_inside(const ProbabilityMap& map, const Box& box) {
  const auto [top, bottom] = std::ranges::minmax(box, {}, &Point::y);
  double sum = 0, count = 0;
  for (auto y = static_cast<size_t>(std::max(top.y, 0.0)); y < map.height && static_cast<double>(y) <= bottom.y; ++y) {
    const auto [left, right] = extent_in_row(box, static_cast<double>(y));
    const double start = std::max(left, 0.0), end = std::min(right + 1, static_cast<double>(map.width));
    if (start >= end) continue;
    const float* row = map.values + y * map.width;
    sum += std::reduce(row + static_cast<size_t>(start), row + static_cast<size_t>(end), 0.0f);
    count += end - start;
  }
  return count == 0 ? 0 : static_cast<float>(sum / count);
}

// The detector marks the core of a line, which is grown back to the whole. The box is in the map's pixels.
std::optional<Region> grow(std::vector<Point> blob, const ProbabilityMap& map, const RegionRules& rules) {
  const Box core = smallest_rectangle(std::move(blob));
  if (shorter_side(core) < kThinnestCore) return std::nullopt;
  const float score = mean_inside(map, truncated(core));
  if (!(score >= rules.box_threshold)) return std::nullopt;
  const double width = distance(core[0], core[1]), height = distance(core[0], core[3]);
  const double margin = width * height * rules.unclip_ratio / (2 * (width + height));
  const Box grown = smallest_rectangle(outline_around(truncated(core), margin));
  if (shorter_side(grown) < kThinnestGrownBox) return std::nullopt;
  return Region{grown, score};
}

Box place_in_picture(Box box, const ProbabilityMap& map, int width, int height) {
  const auto scale = [](double position, size_t map_size, int size) {
    const double share = static_cast<float>(position) / static_cast<float>(map_size);
    return std::clamp<double>(std::nearbyint(share * size), 0, size);
  };
  for (Point& corner : box) corner = {scale(corner.x, map.width, width), scale(corner.y, map.height, height)};
  std::ranges::rotate(box, std::ranges::min_element(box, {}, [](Point at) { return std::pair(at.x + at.y, at.x); }));
  for (Point& corner : box) corner = {std::min(corner.x, width - 1.0), std::min(corner.y, height - 1.0)};
  return box;
}

void put_in_reading_order(std::vector<Region>& regions) {
  std::ranges::stable_sort(regions, {}, [](const Region& it) { return std::pair(it.box[0].y, it.box[0].x); });
  for (size_t i = 1; i < regions.size(); ++i) {
    for (size_t k = i; k > 0; --k) {
      const Point step = regions[k].box[0] - regions[k - 1].box[0];
      if (std::abs(step.y) >= kSameRow || step.x >= 0) break;
      std::swap(regions[k], regions[k - 1]);
    }
  }
}

}  // namespace

std::vector<Region> find_regions(const ProbabilityMap& map, const RegionRules& rules, int width, int height) {
  std::vector<Region> regions;
  for (std::vector<Point>& blob : find_blobs(map, rules.pixel_threshold)) {
    std::optional<Region> region = grow(std::move(blob), map, rules);
    if (!region) continue;
    region->box = place_in_picture(region->box, map, width, height);
    if (shorter_side(region->box) >= kThinnestInPicture) regions.push_back(*region);
  }
  put_in_reading_order(regions);
  return regions;
}

}  // namespace oarlock::ocr
