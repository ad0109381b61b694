// One node of an ONNX graph, as the function that converts it sees it.
#pragma once

#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/graph/region.h"

namespace oarlock::onnx_proto {
class Attribute;
class Node;
}  // namespace oarlock::onnx_proto

namespace oarlock::onnx {

class Scope;

class SourceNode {
 public:
  SourceNode(Scope& scope, const onnx_proto::Node& node, int64_t opset);

  Scope& scope() const { return scope_; }
  Region& region() const;
  // The version of the operator's domain that the model uses.
  int64_t opset() const { return opset_; }

  const std::vector<Term>& inputs() const { return inputs_; }
  // An empty term if the input is omitted.
  Term input(size_t index) const { return index < inputs_.size() ? inputs_[index] : Term(); }
  // For what later opsets moved from an attribute to an input. An empty term if neither is there.
  Term ints_or_input(std::string_view name, size_t index);
  Term constant(Tensor tensor) const;

  size_t output_count() const { return outputs_.size(); }
  bool wants(size_t output) const;
  // Ignored if the node has no such output.
  void set_output(size_t index, Term term);
  void set_outputs(std::span<const Term> terms);
  const std::vector<Term>& outputs() const { return outputs_; }

  // Attributes. Without a fallback, a missing one is an error; a missing list is empty.
  bool has(std::string_view name) const;
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback = false) { return integer(name, fallback) != 0; }
  float real(std::string_view name, std::optional<float> fallback = {});
  std::string_view text(std::string_view name, std::string_view fallback = {});
  std::span<const int64_t> integers(std::string_view name);
  Dims dims(std::string_view name, const Dims& fallback = {});
  std::span<const float> reals(std::string_view name);
  std::vector<std::string_view> texts(std::string_view name);
  Tensor tensor(std::string_view name);
  // An element type; 0 also stands for the fallback.
  DType dtype(std::string_view name, std::optional<DType> fallback = {});
  // The position in `options` of a text attribute. Any other text is unsupported.
  size_t choice(std::string_view name, std::initializer_list<std::string_view> options, size_t fallback = 0);
  // The value that a text attribute names. The first is the default.
  template <class T>
  T option(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> options) {
    const std::string_view value = text(name, options.begin()->first);
    for (const auto& [key, result] : options) {
      if (key == value) return result;
    }
    refuse_choice(name, value);
  }
  // Null if it is missing.
  const onnx_proto::Attribute* attribute(std::string_view name);
  // For attributes that cannot change the result.
  void ignore(std::initializer_list<std::string_view> names);
  // Fails as unsupported if an attribute was neither read nor ignored.
  void require_attributes_read() const;

 private:
  struct Attribute {
    std::string_view name;
    const onnx_proto::Attribute* value;
    bool is_read = false;
  };

  [[noreturn]] static void refuse_choice(std::string_view name, std::string_view value);
  const onnx_proto::Attribute* typed(std::string_view name, int type, bool required);

  Scope& scope_;
  const onnx_proto::Node& node_;
  int64_t opset_;
  std::vector<Term> inputs_;
  std::vector<Term> outputs_;
  std::vector<Attribute> attributes_;
};

// The model is damaged or contradicts itself unless `condition` holds.
void require(bool condition, std::string_view message);
// The model is valid, but we cannot run it unless `condition` holds.
void support(bool condition, std::string_view reason);

}  // namespace oarlock::onnx
