// Points and boxes. The y axis points down, as in a picture.
#pragma once

#include <array>
#include <cmath>
#include <vector>

namespace oarlock::ocr {

struct Point {
  double x = 0;
  double y = 0;

  friend bool operator==(Point, Point) = default;
  friend Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
  friend Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
  friend Point operator*(Point a, double factor) { return {a.x * factor, a.y * factor}; }
};

inline double dot(Point a, Point b) { return a.x * b.x + a.y * b.y; }
inline double cross(Point a, Point b) { return a.x * b.y - a.y * b.x; }
inline double distance(Point a, Point b) { return std::sqrt(dot(a - b, a - b)); }

// Its corners, clockwise.
using Box = std::array<Point, 4>;

// The rectangle of least area, at any angle, around at least one point.
Box smallest_rectangle(std::vector<Point> points);

// Whole-numbered points along the outline that lies `margin` outside a convex box, rounded at its corners.
std::vector<Point> outline_around(const Box& box, double margin);

}  // namespace oarlock::ocr
