#include "core/backends/reference/convert.h"

#include <Eigen/Core>
#include <array>
#include <cmath>
#include <limits>
#include "core/backends/reference/pace.h"

namespace oarlock::reference {
namespace {

template <class Function>
void with_element_type(DType dtype, const Function& function) {
  switch (dtype) {
    case DType::kFloat32:
      return function(float{});
    case DType::kFloat64:
      return function(double{});
    case DType::kFloat16:
      return function(Eigen::half{});
    case DType::kBFloat16:
      return function(Eigen::bfloat16{});
    case DType::kInt8:
      return function(int8_t{});
    case DType::kInt16:
      return function(int16_t{});
    case DType::kInt32:
      return function(int32_t{});
    case DType::kInt64:
      return function(int64_t{});
    case DType::kUInt8:
      return function(uint8_t{});
    case DType::kUInt16:
      return function(uint16_t{});
    case DType::kUInt32:
      return function(uint32_t{});
    case DType::kUInt64:
      return function(uint64_t{});
    case DType::kBool:
      return function(bool{});
  }
}

template <class To, class From>
To convert_one(From value) {
  if constexpr (!std::is_arithmetic_v<From>) {
    return convert_one<To>(static_cast<float>(value));
  } else if constexpr (!std::is_arithmetic_v<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (!std::is_floating_point_v<From> || std::is_floating_point_v<To>) {
    return static_cast<To>(value);
  } else if constexpr (sizeof(To) < 4) {
    return static_cast<To>(convert_one<int32_t>(value));
  } else {
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (value > static_cast<From>(Limits::min())) return static_cast<To>(value);
    return std::isnan(value) ? 0 : Limits::min();
  }
}

}  // namespace

template <class Wide>
void load(const Tensor& source, int64_t first, int64_t step, int64_t count, Wide* values) {
  pace(count);
  if (step == 1 && source.dtype() == dtype_of<Wide>()) {
    std::copy_n(source.data<Wide>() + first, count, values);
    return;
  }
  // A bool is read as a byte, because a caller's buffer may hold any value there.
  with_element_type(source.dtype() == DType::kBool ? DType::kUInt8 : source.dtype(), [&]<class T>(T) {
    const T* element = source.data<T>() + first;
    for (int64_t i = 0; i < count; ++i) values[i] = convert_one<Wide>(element[i * step]);
  });
}

template <class Wide>
void store(const Wide* values, int64_t count, const Tensor& target, int64_t first) {
  if (target.dtype() == dtype_of<Wide>()) {
    std::copy_n(values, count, target.data<Wide>() + first);
    return;
  }
  with_element_type(target.dtype(), [&]<class T>(T) {
    T* element = target.data<T>() + first;
    for (int64_t i = 0; i < count; ++i) element[i] = convert_one<T>(values[i]);
  });
}

template void load(const Tensor&, int64_t, int64_t, int64_t, float*);
template void load(const Tensor&, int64_t, int64_t, int64_t, double*);
template void load(const Tensor&, int64_t, int64_t, int64_t, int64_t*);
template void load(const Tensor&, int64_t, int64_t, int64_t, uint64_t*);
template void store(const float*, int64_t, const Tensor&, int64_t);
template void store(const double*, int64_t, const Tensor&, int64_t);
template void store(const int64_t*, int64_t, const Tensor&, int64_t);
template void store(const uint64_t*, int64_t, const Tensor&, int64_t);

void convert_into(const Tensor& source, const Tensor& target) {
  const int64_t total = count_of(source);
  if (target.dtype() == DType::kFloat32) return load(source, 0, 1, total, target.data<float>());
  if (target.dtype() == DType::kFloat64) return load(source, 0, 1, total, target.data<double>());
  with_wide_type(source.dtype(), [&]<class Wide>(Wide) {
    std::array<Wide, kChunk> values;
    for (int64_t first = 0; first < total; first += kChunk) {
      const int64_t count = std::min(kChunk, total - first);
      load(source, first, 1, count, values.data());
      store(values.data(), count, target, first);
    }
  });
}

Tensor convert(const Tensor& source, DType dtype) {
  if (source.dtype() == dtype) return source;
  Tensor target(dtype, source.shape());
  convert_into(source, target);
  return target;
}

}  // namespace oarlock::reference
