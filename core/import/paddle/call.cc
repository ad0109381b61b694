#include "core/import/paddle/call.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/graph/ops/movement.h"

namespace oarlock::paddle {
namespace {

// Finds the entry of this name, and marks it as read.
template <class Entry>
const Entry* take(const std::vector<Entry>& entries, std::vector<bool>& is_read, std::string_view name) {
  const auto found = std::ranges::find(entries, name, &Entry::name);
  if (found == entries.end()) return nullptr;
  is_read[static_cast<size_t>(found - entries.begin())] = true;
  return &*found;
}

// Paddle's optimiser gives operators switches for work that it has fused into them. Saved models have them off.
bool is_idle_fusion(const Attribute& attribute) {
  return attribute.name.starts_with("fuse") && attribute.reals.empty() &&
         (attribute.integers.empty() || attribute.integers == std::vector<int64_t>{0}) &&
         std::ranges::all_of(attribute.texts, [](const std::string& text) { return text.empty(); });
}

}  // namespace

Call::Call(Block& block, const Operator& source)
    : block_(block),
      source_(source),
      builder_(block.region().builder()),
      is_input_read_(source.inputs.size()),
      is_attribute_read_(source.attributes.size()) {}

const Slot* Call::find_input(std::string_view slot) { return take(source_.inputs, is_input_read_, slot); }

const Attribute* Call::find_attribute(std::string_view name) {
  return take(source_.attributes, is_attribute_read_, name);
}

std::optional<int> Call::declared_rank(std::string_view variable) const {
  const std::optional<TensorType>& declared = block_.variable(variable).declared;
  return declared ? std::optional(declared->shape->rank()) : std::nullopt;
}

std::vector<ValueId> Call::inputs(std::string_view slot) {
  std::vector<ValueId> values;
  if (const Slot* found = find_input(slot)) {
    for (const std::string& variable : found->variables) values.push_back(block_.get(variable).rows.id());
  }
  return values;
}

ValueId Call::optional_input(std::string_view slot) {
  const std::vector<ValueId> values = inputs(slot);
  require(values.size() <= 1, "its input ", slot, " must be one tensor");
  return values.empty() ? kNoValue : values[0];
}

ValueId Call::input(std::string_view slot) {
  const ValueId value = optional_input(slot);
  require(value != kNoValue, "its input ", slot, " is missing");
  return value;
}

ValueId Call::ranked(ValueId value, std::string_view variable) {
  if (builder_.type(value).shape || builder_.type(value).is_list) return value;
  const std::optional<int> rank = declared_rank(variable);
  return rank ? builder_.reshape(value, Dims::filled(*rank, 0)) : value;
}

ValueId Call::ranked_input(std::string_view slot) {
  const ValueId value = input(slot);
  return ranked(value, find_input(slot)->variables[0]);
}

std::vector<Sequences> Call::all_sequences(std::string_view slot, size_t levels) {
  const Slot* found = find_input(slot);
  require(found != nullptr, "its input ", slot, " is missing");
  std::vector<Sequences> all;
  for (const std::string& variable : found->variables) {
    Sequences& one = all.emplace_back(block_.get(variable));
    one.rows = wrap(ranked(one.rows.id(), variable));
    require(one.levels.size() >= levels, "its input ", slot, " needs ", levels, " levels of sequences (LoD), but has ",
            one.levels.size());
  }
  return all;
}

Sequences Call::sequences(std::string_view slot, size_t levels) {
  input(slot);
  return all_sequences(slot, levels)[0];
}

Terms Call::terms(std::string_view slot) {
  Terms all;
  for (const Sequences& one : all_sequences(slot, 0)) all.push_back(one.rows);
  return all;
}

Term Call::floats(const std::vector<double>& values) const {
  return wrap(builder_.constant(Tensor::from<double>({std::ssize(values)}, values))).cast(DType::kFloat32);
}

Tensor Call::constant(ValueId value, std::string_view what) const {
  Tensor tensor = builder_.constant_of(value);
  if (!tensor.defined()) unsupported("its ", what, " is computed at run time");
  return tensor;
}

ValueId Call::join(const std::vector<ValueId>& parts, DType dtype) {
  std::vector<ValueId> flat;
  for (const ValueId part : parts) {
    const std::optional<Shape> shape = builder_.type(part).shape;
    const ValueId converted = builder_.cast(part, dtype);
    flat.push_back(shape && shape->rank() == 1 ? converted
                                               : builder_.reshape(converted, {shape ? shape->count() : -1}));
  }
  return flat.size() == 1 ? flat[0] : builder_.add(op::Concat{0}, flat);
}

std::vector<int64_t> Call::integers(std::string_view name) {
  const Attribute* attribute = find_attribute(name);
  if (const auto parts = inputs(name); !parts.empty()) return constant(join(parts, DType::kInt64), name).to_ints();
  if (attribute == nullptr) return {};
  // Paddle 3 writes some integers as doubles.
  const auto is_whole = [](double value) { return value == std::floor(value) && std::abs(value) < 0x1p63; };
  require(std::ranges::all_of(attribute->reals, is_whole) && attribute->texts.empty(), "its attribute ", name,
          " must hold integers");
  std::vector<int64_t> values = attribute->integers;
  for (const double value : attribute->reals) values.push_back(static_cast<int64_t>(value));
  return values;
}

std::vector<double> Call::reals(std::string_view name) {
  const Attribute* attribute = find_attribute(name);
  if (const auto parts = inputs(name); !parts.empty()) {
    const Tensor tensor = constant(join(parts, DType::kFloat64), name);
    return {tensor.data<double>(), tensor.data<double>() + tensor.size()};
  }
  if (attribute == nullptr) return {};
  require(attribute->texts.empty(), "its attribute ", name, " must hold numbers");
  std::vector<double> values = attribute->reals;
  for (const int64_t value : attribute->integers) values.push_back(static_cast<double>(value));
  return values;
}

int64_t Call::integer(std::string_view name, int64_t fallback) {
  const std::vector<int64_t> values = integers(name);
  require(values.size() <= 1, "its attribute ", name, " must be one integer");
  return values.empty() ? fallback : values[0];
}

double Call::real(std::string_view name, double fallback) {
  const std::vector<double> values = reals(name);
  require(values.size() <= 1, "its attribute ", name, " must be one number");
  return values.empty() ? fallback : values[0];
}

std::string_view Call::text(std::string_view name, std::string_view fallback) {
  const Attribute* attribute = find_attribute(name);
  if (attribute == nullptr) return fallback;
  require(attribute->texts.size() == 1, "its attribute ", name, " must be a string");
  return attribute->texts[0];
}

size_t Call::choice(std::string_view name, std::initializer_list<std::string_view> choices) {
  const std::string_view chosen = text(name, *choices.begin());
  const auto* const found = std::ranges::find(choices, chosen);
  if (found == choices.end()) unsupported("the ", name, " ", quote(chosen));
  return static_cast<size_t>(found - choices.begin());
}

std::vector<std::string> Call::texts(std::string_view name) {
  const Attribute* attribute = find_attribute(name);
  return attribute == nullptr ? std::vector<std::string>() : attribute->texts;
}

DType Call::dtype(std::string_view name, DType fallback) {
  const int64_t code = integer(name, -1);
  if (code < 0) return fallback;
  const std::optional<DType> found = element_type(code);
  if (!found) unsupported("element type number ", code);
  return *found;
}

ValueId Call::integer_tensor(std::string_view name, std::initializer_list<std::string_view> slots) {
  std::vector<ValueId> chosen = inputs(name);
  for (const std::string_view slot : slots) {
    std::vector<ValueId> parts = inputs(slot);
    if (chosen.empty()) chosen = std::move(parts);
  }
  if (chosen.empty()) return builder_.ints(integers(name));
  find_attribute(name);
  return join(chosen, DType::kInt64);
}

ValueId Call::scalar(std::string_view name, std::string_view slot, double fallback, DType dtype) {
  ValueId given = optional_input(slot);
  if (given == kNoValue) given = optional_input(name);
  if (given == kNoValue) return builder_.scalar(real(name, fallback), dtype);
  find_attribute(name);
  return builder_.reshape(builder_.cast(given, dtype), {});
}

void Call::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    find_attribute(name);
    find_input(name);
  }
}

size_t Call::output_count(std::string_view slot) const {
  const auto found = std::ranges::find(source_.outputs, slot, &Slot::name);
  return found == source_.outputs.end() ? 0 : found->variables.size();
}

void Call::set_output(std::string_view slot, ValueId value, size_t index) {
  Sequences result{wrap(value)};
  for (const std::string_view main : {"X", "Input", "Ids"}) {
    const auto found = std::ranges::find(source_.inputs, main, &Slot::name);
    if (found == source_.inputs.end()) continue;
    const Sequences input = block_.get(found->variables[0]);
    if (input.rows.type().is_list == result.rows.type().is_list) result.levels = input.levels;
    break;
  }
  set_sequences(slot, std::move(result), index);
}

void Call::set_optional(std::string_view slot, Term value, size_t index) {
  if (index < output_count(slot)) set_sequences(slot, {value}, index);
}

void Call::set_sequences(std::string_view slot, Sequences value, size_t index) {
  require(index < output_count(slot), "its output ", slot, " is missing");
  const std::string& variable = std::ranges::find(source_.outputs, slot, &Slot::name)->variables[index];
  // Before version 2.5 Paddle had no scalars, and operators gave a vector of one in their place.
  if (value.rows.has_rank(0) && declared_rank(variable) == 1) value.rows = value.rows.reshape({1});
  set_variable(variable, std::move(value));
}

Call::Written Call::finish() && {
  for (size_t i = 0; i < source_.inputs.size(); ++i) {
    if (!is_input_read_[i]) unsupported("the input ", quote(source_.inputs[i].name));
  }
  for (size_t i = 0; i < source_.attributes.size(); ++i) {
    const Attribute& attribute = source_.attributes[i];
    if (!is_attribute_read_[i] && !is_idle_fusion(attribute)) unsupported("the attribute ", quote(attribute.name));
  }
  return std::move(written_);
}

}  // namespace oarlock::paddle
