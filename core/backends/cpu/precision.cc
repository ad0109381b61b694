#include "core/backends/cpu/precision.h"

#include <array>
#include <string>

#include "core/backends/cpu/kernels/narrow_gemm.h"
#include "core/base/error.h"

namespace oarlock::cpu {

Precision parse_precision(std::string_view name) {
  std::string names;
  for (const Precision precision : {Precision::kFloat32, Precision::kInt16, Precision::kBfloat16, Precision::kInt8}) {
    if (precision == Precision::kBfloat16 && narrow_gemm_kernels().bf16 == nullptr) continue;
    if (name == name_of(precision)) return precision;
    names += concat(names.empty() ? "" : ", ", name_of(precision));
  }
  fail(ErrorCode::kUnsupported, "device cpu cannot run precision ", quote(name), "; it can run ", names);
}

std::string_view name_of(Precision precision) {
  constexpr std::array<std::string_view, 4> kNames = {"fp32", "int16", "bf16", "int8"};
  return kNames[static_cast<size_t>(precision)];
}

std::string_view backend_of(Precision precision) {
  constexpr std::array<std::string_view, 4> kNames = {"", "cpu int16", "cpu bf16", "cpu int8"};
  return kNames[static_cast<size_t>(precision)];
}

}  // namespace oarlock::cpu
