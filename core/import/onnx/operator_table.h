// Every ONNX operator that we read. Each file in operators/ lists its own; docs/operators.md is made from the lists.
#pragma once

#include <span>
#include <string_view>

#include "core/import/onnx/source_node.h"

namespace oarlock::onnx {

constexpr int64_t kNewestOpset = 29;

struct Operator {
  const char* name;  // Outside the standard domain, "domain.Name".
  // Returns the first output, and sets any others on the node.
  Term (*convert)(SourceNode& node);
};

std::span<const Operator> attention_operators();
std::span<const Operator> control_operators();
std::span<const Operator> elementwise_operators();
std::span<const Operator> fused_operators();
std::span<const Operator> generator_operators();
std::span<const Operator> image_operators();
std::span<const Operator> indexing_operators();
std::span<const Operator> linear_operators();
std::span<const Operator> loss_operators();
std::span<const Operator> movement_operators();
std::span<const Operator> normalization_operators();
std::span<const Operator> packing_operators();
std::span<const Operator> quantized_operators();
std::span<const Operator> recurrent_operators();
std::span<const Operator> reduction_operators();
std::span<const Operator> sampling_operators();
std::span<const Operator> sequence_operators();
std::span<const Operator> signal_operators();

inline bool is_standard_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

// Null if we lack it.
const Operator* find_operator(std::string_view domain, std::string_view name);

// Why an operator that we lack is out of scope; empty if it is merely unknown.
std::string_view why_refused(std::string_view domain, std::string_view name);

}  // namespace oarlock::onnx
