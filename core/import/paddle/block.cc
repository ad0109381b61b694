#include "core/import/paddle/block.h"

#include <algorithm>

#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

const Conversion* find_conversion(std::string_view type) {
  for (const auto table :
       {image_conversions,    elementwise_conversions,   linear_conversions,    movement_conversions,
        value_conversions,    reduction_conversions,     control_conversions,   recurrent_conversions,
        box_conversions,      suppression_conversions,   statistic_conversions, indexing_conversions,
        formula_conversions,  quantization_conversions,  sampling_conversions,  sequence_conversions,
        decoding_conversions, text_matching_conversions, step_loop_conversions, algebra_conversions}) {
    const std::span<const Conversion> conversions = table();
    const auto found = std::ranges::find(conversions, type, &Conversion::type);
    if (found != conversions.end()) return &*found;
  }
  return nullptr;
}

// Operators have no names, so each goes by its main output.
std::string_view name_of(const Operator& source) {
  if (source.outputs.empty()) return {};
  const auto main = std::ranges::find_if(
      source.outputs, [](const Slot& slot) { return slot.name == "Out" || slot.name == "Output" || slot.name == "Y"; });
  return (main == source.outputs.end() ? source.outputs[0] : *main).variables[0];
}

void append(std::vector<std::string_view>& names, const auto& more) {
  names.insert(names.end(), more.begin(), more.end());
}

}  // namespace

NodeNames names_of(const Operator& source) {
  NodeNames names;
  for (const Slot& slot : source.inputs) append(names.reads, slot.variables);
  for (const Slot& slot : source.outputs) {
    // Running statistics are named as outputs too, but only training changes them.
    const bool is_statistic = slot.name == "MeanOut" || slot.name == "VarianceOut" || slot.name == "OutScale";
    if (!is_statistic || std::ranges::count(names.reads, slot.variables[0]) == 0) append(names.writes, slot.variables);
  }
  if (source.type == "write_to_array") append(names.reads, names.writes);
  for (const std::vector<Operator>& body : source.bodies) {
    for (const Operator& inner : body) {
      const NodeNames more = names_of(inner);
      append(names.reads, more.reads);
      append(names.writes, more.writes);
    }
  }
  if (source.bodies.empty()) return names;
  append(names.reads, names.writes);
  for (std::vector<std::string_view>* list : {&names.reads, &names.writes}) {
    std::ranges::sort(*list);
    list->erase(std::unique(list->begin(), list->end()), list->end());
  }
  return names;
}

const Variable& Block::variable(std::string_view name) const {
  static constexpr Variable kUndeclared;
  const auto found = program_.variables.find(name);
  return found == program_.variables.end() ? kUndeclared : found->second;
}

size_t Block::most_levels() const {
  size_t most = 0;
  for (const auto& [name, variable] : program_.variables) most = std::max(most, variable.levels);
  return most;
}

const Sequences* Block::find(std::string_view name) const {
  if (const auto found = values_.find(name); found != values_.end()) return &found->second;
  return outer_ == nullptr ? nullptr : outer_->find(name);
}

Sequences Block::get(std::string_view name) const {
  if (const Sequences* found = find(name)) {
    Sequences value{region_.adopt(found->rows)};
    for (const Term& level : found->levels) value.levels.push_back(region_.adopt(level));
    return value;
  }
  if (const std::optional<DType> dtype = variable(name).item_type) return {region_.constant(Tensor::list(*dtype, {}))};
  fail(ErrorCode::kInvalidModel, "nothing writes its input ", quote(name));
}

void Block::add(const Operator& source, const NodeNames& names) {
  for (const std::string_view name : names.reads) report_if_not_computed(name);
  if (!try_convert(source, names)) lost_.insert(names.writes.begin(), names.writes.end());
}

void Block::add_body(const std::vector<Operator>& operators) {
  for (const Operator& source : operators) add(source, names_of(source));
  if (!lost_.empty()) Call::unsupported("the operators in its body");
}

bool Block::try_convert(const Operator& source, const NodeNames& names) {
  const Conversion* conversion = find_conversion(source.type);
  if (conversion == nullptr) unsupported_.add(source.type, name_of(source));
  if (conversion == nullptr || std::ranges::any_of(names.reads, [&](auto name) { return lost_.contains(name); })) {
    return false;
  }
  region_.builder().set_node_name(std::string(name_of(source)));
  try {
    Call call(*this, source);
    conversion->with_terms != nullptr ? conversion->with_terms(call)
                                      : conversion->with_builder(call, region_.builder());
    Call::Written written = std::move(call).finish();
    for (const std::string_view name : names.writes) {
      if (source.bodies.empty() && std::ranges::count(names.reads, name) == 0) not_computed_[name] = &source;
    }
    for (auto& [name, value] : written) {
      set(name, std::move(value));
      not_computed_.erase(name);
    }
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) {
      fail(error.code() == ErrorCode::kInvalidArgument ? ErrorCode::kInvalidModel : error.code(), "operator ",
           quote(source.type), " at node ", quote(name_of(source)), ": ", error.what());
    }
    unsupported_.add(source.type, name_of(source), error.what());
    return false;
  }
}

void Block::report_if_not_computed(std::string_view name) {
  const auto found = not_computed_.find(name);
  if (found == not_computed_.end()) return;
  unsupported_.add(found->second->type, name_of(*found->second), concat("its output ", quote(name)));
  lost_.insert(found->first);
  not_computed_.erase(found);
}

}  // namespace oarlock::paddle
