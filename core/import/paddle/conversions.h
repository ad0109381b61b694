// Each Paddle operator is one function and one line in a table of ops/.
#pragma once

#include <span>
#include <string_view>

#include "core/import/paddle/call.h"

namespace oarlock::paddle {

struct Conversion {
  std::string_view type;
  void (*convert)(Call& call, Builder& builder);
};

std::span<const Conversion> elementwise_conversions();
std::span<const Conversion> image_conversions();
std::span<const Conversion> linear_conversions();
std::span<const Conversion> movement_conversions();
std::span<const Conversion> reduction_conversions();
std::span<const Conversion> value_conversions();

// Whether the operator's images are [N, spatial..., C], by the attribute `name`.
bool is_channels_last(Call& call, std::string_view name);

}  // namespace oarlock::paddle
