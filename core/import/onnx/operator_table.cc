#include "core/import/onnx/operator_table.h"

#include <array>
#include <unordered_map>

namespace oarlock::onnx {
namespace {

constexpr std::array kFamilies = {
    attention_operators,     control_operators,  elementwise_operators, fused_operators,     generator_operators,
    image_operators,         indexing_operators, linear_operators,      loss_operators,      movement_operators,
    normalization_operators, packing_operators,  quantized_operators,   recurrent_operators, reduction_operators,
    sampling_operators,      sequence_operators, signal_operators,
};

std::unordered_map<std::string_view, const Operator*> index_operators() {
  std::unordered_map<std::string_view, const Operator*> index;
  for (const auto family : kFamilies) {
    for (const Operator& entry : family()) index.emplace(entry.name, &entry);
  }
  return index;
}

}  // namespace

const Operator* find_operator(std::string_view domain, std::string_view name) {
  static const auto kIndex = index_operators();
  const auto found = is_standard_domain(domain) ? kIndex.find(name) : kIndex.find(concat(domain, '.', name));
  return found == kIndex.end() ? nullptr : found->second;
}

std::string_view why_refused(std::string_view domain, std::string_view name) {
  if (domain == "ai.onnx.ml") return "the classical machine-learning operators of ai.onnx.ml are out of scope";
  if (domain.ends_with(".training")) return "training operators are out of scope";
  if (!is_standard_domain(domain)) return {};
  if (name.starts_with("String") || name == "RegexFullMatch" || name == "TfIdfVectorizer") {
    return "string and text operators are out of scope";
  }
  if (name == "ImageDecoder") return "image decoding is out of scope";
  if (name == "DequantizePacked") return "sub-byte element types are out of scope";
  return {};
}

}  // namespace oarlock::onnx
