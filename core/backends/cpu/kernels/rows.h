#pragma once

#include <cstddef>

namespace oarlock::cpu {

struct Range {
  size_t begin = 0;
  size_t end = 0;
  size_t size() const { return end - begin; }
};

// Rows of elements, `stride` elements apart.
template <class T>
struct Strided {
  T* data = nullptr;
  size_t stride = 0;

  T* row(size_t index) const { return data + index * stride; }
  // The same rows from a later row and column on. Null stays null.
  Strided from(size_t first_row, size_t first_column = 0) const {
    return {data == nullptr ? nullptr : row(first_row) + first_column, stride};
  }
  operator Strided<const T>() const { return {data, stride}; }
};

using InRows = Strided<const float>;
using OutRows = Strided<float>;

}  // namespace oarlock::cpu
