// The arithmetic that products run in.
#pragma once

#include <cstdint>
#include <string_view>

namespace oarlock::cpu {

enum class Precision : uint8_t { kFloat32, kInt16, kBfloat16, kInt8 };

// Fails, listing the precisions that this processor can run, unless `name` is one of them.
Precision parse_precision(std::string_view name);
std::string_view name_of(Precision precision);
// What reports call the back end of a kernel in this precision, such as "cpu int16". Empty for float32.
std::string_view backend_of(Precision precision);

}  // namespace oarlock::cpu
