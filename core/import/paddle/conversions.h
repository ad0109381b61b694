// Each Paddle operator is one function and one line in a table of ops/.
#pragma once

#include <span>
#include <string_view>

#include "core/import/paddle/ops/shared.h"

namespace oarlock::paddle {

struct Conversion {
  constexpr Conversion(std::string_view name, void (*convert)(Call&)) : type(name), with_terms(convert) {}
  constexpr Conversion(std::string_view name, void (*convert)(Call&, Builder&)) : type(name), with_builder(convert) {}

  std::string_view type;
  void (*with_terms)(Call& call) = nullptr;
  void (*with_builder)(Call& call, Builder& builder) = nullptr;
};

std::span<const Conversion> algebra_conversions();
std::span<const Conversion> box_conversions();
std::span<const Conversion> control_conversions();
std::span<const Conversion> decoding_conversions();
std::span<const Conversion> elementwise_conversions();
std::span<const Conversion> formula_conversions();
std::span<const Conversion> image_conversions();
std::span<const Conversion> indexing_conversions();
std::span<const Conversion> linear_conversions();
std::span<const Conversion> movement_conversions();
std::span<const Conversion> quantization_conversions();
std::span<const Conversion> recurrent_conversions();
std::span<const Conversion> reduction_conversions();
std::span<const Conversion> sampling_conversions();
std::span<const Conversion> sequence_conversions();
std::span<const Conversion> statistic_conversions();
std::span<const Conversion> step_loop_conversions();
std::span<const Conversion> suppression_conversions();
std::span<const Conversion> text_matching_conversions();
std::span<const Conversion> value_conversions();

}  // namespace oarlock::paddle
