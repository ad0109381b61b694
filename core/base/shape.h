#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

namespace oarlock {

constexpr int kMaxRank = 12;
constexpr int64_t kUnknownDim = -1;

// One integer for each axis, held inline so that planning does not allocate for it.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<int64_t> dims) : Dims(std::span<const int64_t>(dims.begin(), dims.size())) {}
  explicit Dims(std::span<const int64_t> dims);
  static Dims filled(int rank, int64_t value);

  int rank() const { return rank_; }
  bool empty() const { return rank_ == 0; }
  int64_t& operator[](int axis) { return dims_[static_cast<size_t>(axis)]; }
  int64_t operator[](int axis) const { return dims_[static_cast<size_t>(axis)]; }
  int64_t& back() { return (*this)[rank_ - 1]; }
  int64_t back() const { return (*this)[rank_ - 1]; }
  int64_t* begin() { return dims_.data(); }
  int64_t* end() { return dims_.data() + rank_; }
  const int64_t* begin() const { return dims_.data(); }
  const int64_t* end() const { return dims_.data() + rank_; }
  std::span<const int64_t> span() const { return {begin(), end()}; }

  void push_back(int64_t dim);
  void insert(int axis, int64_t dim);
  void erase(int axis);
  Dims slice(int first, int last) const;

  // Whether no axis is kUnknownDim.
  bool is_known() const;
  // The product of the axes in [first, last), or of all of them; kUnknownDim if one is unknown.
  int64_t count(int first, int last) const;
  int64_t count() const { return count(0, rank_); }
  // The distance in elements between neighbours along each axis, for a row-major tensor of this shape.
  Dims strides() const;

  friend bool operator==(const Dims& a, const Dims& b) { return std::equal(a.begin(), a.end(), b.begin(), b.end()); }

 private:
  std::array<int64_t, kMaxRank> dims_{};
  int rank_ = 0;
};

using Shape = Dims;

// Writes "[1, 3, ?, ?]".
void append_text(std::string& text, const Dims& dims);

// Maps an axis in [-rank, rank) to [0, rank), and fails on any other.
int normalize_axis(int64_t axis, int rank);

// The result of broadcasting by numpy's rule. Unknown axes are allowed; axes that disagree are an error.
Shape broadcast(const Shape& a, const Shape& b);

// The strides that read a tensor of `shape` as if it were broadcast to `target`.
Dims broadcast_strides(const Shape& shape, const Shape& target);

}  // namespace oarlock
