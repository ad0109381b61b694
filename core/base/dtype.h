#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

namespace oarlock {

// Element types. A bool is one byte, 0 or 1.
enum class DType : uint8_t {
  kFloat32,
  kFloat64,
  kFloat16,
  kBFloat16,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kBool,
};

size_t size_of(DType dtype);
std::string_view name_of(DType dtype);  // As numpy spells it.
constexpr bool is_float(DType dtype) { return dtype <= DType::kBFloat16; }
constexpr bool is_integer(DType dtype) { return !is_float(dtype) && dtype != DType::kBool; }
inline void append_text(std::string& text, DType dtype) { text += name_of(dtype); }

template <class T>
constexpr DType dtype_of() {
  static_assert(std::is_arithmetic_v<T>);
  if constexpr (std::is_same_v<T, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::kFloat32 : DType::kFloat64;
  } else {
    constexpr int kWidthStep = sizeof(T) == 8 ? 3 : static_cast<int>(sizeof(T)) / 2;
    return static_cast<DType>(static_cast<int>(std::is_signed_v<T> ? DType::kInt8 : DType::kUInt8) + kWidthStep);
  }
}

}  // namespace oarlock
