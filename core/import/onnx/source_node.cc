#include "core/import/onnx/source_node.h"

#include "core/import/onnx/onnx.pb.h"
#include "core/import/onnx/scope.h"

namespace oarlock::onnx {
namespace {

enum AttributeType { kUnstated = 0, kFloat = 1, kInt = 2, kString = 3, kFloats = 6, kInts = 7, kStrings = 8 };

}  // namespace

void require(bool condition, std::string_view message) {
  if (!condition) fail(ErrorCode::kInvalidModel, message);
}

void support(bool condition, std::string_view reason) {
  if (!condition) fail(ErrorCode::kUnsupported, reason);
}

SourceNode::SourceNode(Scope& scope, const onnx_proto::Node& node, int64_t opset)
    : scope_(scope), node_(node), opset_(opset), outputs_(static_cast<size_t>(node.output_size())) {
  inputs_.reserve(static_cast<size_t>(node.input_size()));
  for (const std::string& name : node.input()) inputs_.push_back(scope.find(name));
  for (const onnx_proto::Attribute& attribute : node.attribute()) {
    if (const auto* value = scope.resolve(attribute)) attributes_.push_back({attribute.name(), value});
  }
}

Region& SourceNode::region() const { return scope_.region(); }
Term SourceNode::constant(Tensor tensor) const { return scope_.region().constant(std::move(tensor)); }

Term SourceNode::ints_or_input(std::string_view name, size_t index) {
  return has(name) ? constant(Tensor::from_ints(integers(name))) : input(index);
}

bool SourceNode::wants(size_t output) const {
  return output < outputs_.size() && !node_.output(static_cast<int>(output)).empty();
}

void SourceNode::set_output(size_t index, Term term) {
  if (index < outputs_.size()) outputs_[index] = term;
}

void SourceNode::set_outputs(std::span<const Term> terms) {
  for (size_t i = 0; i < terms.size(); ++i) set_output(i, terms[i]);
}

bool SourceNode::has(std::string_view name) const {
  return std::ranges::find(attributes_, name, &Attribute::name) != attributes_.end();
}

const onnx_proto::Attribute* SourceNode::attribute(std::string_view name) {
  const auto found = std::ranges::find(attributes_, name, &Attribute::name);
  if (found == attributes_.end()) return nullptr;
  found->is_read = true;
  return found->value;
}

const onnx_proto::Attribute* SourceNode::typed(std::string_view name, int type, bool required) {
  const onnx_proto::Attribute* found = attribute(name);
  if (found == nullptr ? required : found->type() != type && found->type() != kUnstated) {
    fail(ErrorCode::kInvalidModel, "attribute ", quote(name), found == nullptr ? " is missing" : " has the wrong type");
  }
  return found;
}

int64_t SourceNode::integer(std::string_view name, std::optional<int64_t> fallback) {
  const auto* found = typed(name, kInt, !fallback);
  return found != nullptr ? found->i() : *fallback;
}

float SourceNode::real(std::string_view name, std::optional<float> fallback) {
  const auto* found = typed(name, kFloat, !fallback);
  return found != nullptr ? found->f() : *fallback;
}

std::string_view SourceNode::text(std::string_view name, std::string_view fallback) {
  const auto* found = typed(name, kString, false);
  return found != nullptr ? found->s() : fallback;
}

std::span<const int64_t> SourceNode::integers(std::string_view name) {
  const auto* found = typed(name, kInts, false);
  if (found == nullptr) return {};
  return {found->ints().data(), static_cast<size_t>(found->ints_size())};
}

Dims SourceNode::dims(std::string_view name, const Dims& fallback) {
  const std::span<const int64_t> values = integers(name);
  return values.empty() ? fallback : Dims(values);
}

std::span<const float> SourceNode::reals(std::string_view name) {
  const auto* found = typed(name, kFloats, false);
  if (found == nullptr) return {};
  return {found->floats().data(), static_cast<size_t>(found->floats_size())};
}

std::vector<std::string_view> SourceNode::texts(std::string_view name) {
  const auto* found = typed(name, kStrings, false);
  if (found == nullptr) return {};
  return {found->strings().begin(), found->strings().end()};
}

Tensor SourceNode::tensor(std::string_view name) {
  const auto* found = attribute(name);
  if (found == nullptr) return {};
  TensorReader& reader = scope_.model().tensors;
  return found->has_sparse_tensor() ? reader.read(found->sparse_tensor()) : reader.read(found->t());
}

DType SourceNode::dtype(std::string_view name, std::optional<DType> fallback) {
  const int64_t code = fallback ? integer(name, 0) : integer(name);
  return code == 0 && fallback ? *fallback : to_dtype(code);
}

void SourceNode::refuse_choice(std::string_view name, std::string_view value) {
  fail(ErrorCode::kUnsupported, name, " ", quote(value), " is not supported");
}

size_t SourceNode::choice(std::string_view name, std::initializer_list<std::string_view> options, size_t fallback) {
  const std::string_view value = text(name);
  if (value.empty()) return fallback;
  const auto* found = std::ranges::find(options, value);
  if (found == options.end()) refuse_choice(name, value);
  return static_cast<size_t>(found - options.begin());
}

void SourceNode::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) attribute(name);
}

void SourceNode::require_attributes_read() const {
  for (const Attribute& attribute : attributes_) {
    // The standard leaves names that start with two underscores to tools.
    if (attribute.is_read || attribute.name.starts_with("__")) continue;
    fail(ErrorCode::kUnsupported, "attribute ", quote(attribute.name), " is not supported");
  }
}

}  // namespace oarlock::onnx
