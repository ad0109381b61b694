#include "companions/ocr/geometry.h"

#include <algorithm>
#include <limits>
#include <numbers>
#include <utility>

namespace oarlock::ocr {
namespace {

// Clockwise, by Andrew's monotone chain.
std::vector<Point> convex_hull(std::vector<Point> points) {
  std::ranges::sort(points, {}, [](Point point) { return std::pair(point.x, point.y); });
  points.erase(std::unique(points.begin(), points.end()), points.end());
  if (points.size() < 3) return points;
  std::vector<Point> hull;
  for (int half = 0; half < 2; ++half) {
    const size_t start = hull.size();
    for (const Point point : points) {
      while (hull.size() >= start + 2 && cross(hull.back() - hull[hull.size() - 2], point - hull.back()) <= 0) {
        hull.pop_back();
      }
      hull.push_back(point);
    }
    hull.pop_back();
    std::ranges::reverse(points);
  }
  return hull;
}

Point direction(Point from, Point to) {
  const double length = distance(from, to);
  return {(to.x - from.x) / length, (to.y - from.y) / length};
}

Point outward_normal(Point from, Point to) {
  const Point along = direction(from, to);
  return {along.y, -along.x};
}

}  // namespace

// One of its sides lies along an edge of the hull. A hull of pixels has few edges, so each is simply tried.
Box smallest_rectangle(std::vector<Point> points) {
  const std::vector<Point> hull = convex_hull(std::move(points));
  Box best = {hull[0], hull[0], hull[0], hull[0]};
  double least_area = std::numeric_limits<double>::infinity();
  for (size_t i = 0; i < hull.size() && hull.size() > 1; ++i) {
    const Point along = direction(hull[i], hull[(i + 1) % hull.size()]);
    const Point inward = {-along.y, along.x};
    double first = 0, last = 0, depth = 0;
    for (const Point point : hull) {
      first = std::min(first, dot(point - hull[i], along));
      last = std::max(last, dot(point - hull[i], along));
      depth = std::max(depth, dot(point - hull[i], inward));
    }
    if ((last - first) * depth >= least_area) continue;
    least_area = (last - first) * depth;
    const Point start = hull[i] + along * first, end = hull[i] + along * last;
    best = {start, end, end + inward * depth, start + inward * depth};
  }
  return best;
}

// The points decide how the grown box leans, so they lie where the Clipper library, which PaddleOCR uses, puts them:
// a step around a corner strays a quarter of a pixel from the arc.
std::vector<Point> outline_around(const Box& box, double margin) {
  constexpr double kPi = std::numbers::pi;
  const double steps_in_circle = std::min(kPi / std::acos(1 - 0.25 / std::max(margin, 1.0)), margin * kPi);
  const double step = 2 * kPi / steps_in_circle;
  std::vector<Point> outline;
  for (size_t i = 0; i < 4; ++i) {
    const Point previous = box[(i + 3) % 4], corner = box[i], next = box[(i + 1) % 4];
    if (corner == previous || corner == next) return {box.begin(), box.end()};
    const auto add = [&](Point normal) {
      outline.push_back({std::round(corner.x + normal.x * margin), std::round(corner.y + normal.y * margin)});
    };
    const Point before = outward_normal(previous, corner), after = outward_normal(corner, next);
    const double turn = std::abs(std::atan2(cross(before, after), dot(before, after)));
    add(before);
    for (long k = 1; k < std::lround(turn / step); ++k) {
      const double angle = static_cast<double>(k) * step;
      add(before * std::cos(angle) + Point{-before.y, before.x} * std::sin(angle));
    }
    add(after);
  }
  return outline;
}

}  // namespace oarlock::ocr
