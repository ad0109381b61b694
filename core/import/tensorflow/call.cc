#include "core/import/tensorflow/call.h"

#include <algorithm>

namespace oarlock::tensorflow {
namespace {

// They repeat what the inputs show, or steer only how and where TensorFlow computes.
bool is_harmless(std::string_view attribute) {
  constexpr std::string_view kNames[] = {"N",
                                         "Index",
                                         "grad_a",
                                         "grad_b",
                                         "grad_x",
                                         "grad_y",
                                         "index_type",
                                         "shape_type",
                                         "parallel_iterations",
                                         "use_cudnn_on_gpu",
                                         "use_locking",
                                         "validate_indices"};
  // Those that start with T are types.
  return attribute.starts_with('_') || attribute.starts_with('T') || std::ranges::count(kNames, attribute) > 0;
}

}  // namespace

Term Call::input(size_t index) const {
  if (index >= input_count()) fail(ErrorCode::kInvalidModel, "it needs at least ", index + 1, " inputs");
  const Term term = scope_.get(node_.inputs[index]);
  if (!term) throw LostInput();
  return term;
}

Terms Call::inputs(size_t first, size_t last) const {
  Terms terms;
  for (size_t i = first; i < std::max(std::min(last, input_count()), first + 1); ++i) terms.push_back(input(i));
  return terms;
}

Terms Call::passed_inputs(size_t first) const {
  Terms terms;
  for (size_t i = first; i < input_count(); ++i) terms.push_back(scope_.get(node_.inputs[i]));
  return terms;
}

const BodyNode& Call::producer(size_t index) const {
  require(index < input_count(), "it lacks an input");
  return scope_.body()[scope_.body().origin(node_.inputs[index]).node];
}

Dims Call::constant_dims(size_t index, std::string_view what) const {
  const Tensor constant = input(index).constant();
  if (!constant.defined()) fail(ErrorCode::kUnsupported, "its ", what, " must be known when the model is loaded");
  return Dims(constant.to_ints());
}

int64_t Call::constant_integer(size_t index, std::string_view what) const {
  const Dims values = constant_dims(index, what);
  if (values.rank() != 1) fail(ErrorCode::kInvalidModel, "its ", what, " must be one integer");
  return values[0];
}

const proto::Value& Call::attribute(std::string_view name) {
  for (int i = 0; i < node_.source->attr_size(); ++i) {
    const auto& entry = node_.source->attr(i);
    if (entry.key() != name) continue;
    is_read_[static_cast<size_t>(i)] = true;
    support(!entry.value().has_placeholder(), "an attribute that is a parameter of its function");
    return entry.value();
  }
  return proto::Value::default_instance();
}

int64_t Call::integer(std::string_view name, int64_t fallback) {
  return attribute(name).has_i() ? attribute(name).i() : fallback;
}
float Call::real(std::string_view name, float fallback) {
  return attribute(name).has_f() ? attribute(name).f() : fallback;
}
bool Call::flag(std::string_view name, bool fallback) {
  return attribute(name).has_b() ? attribute(name).b() : fallback;
}

Dims Call::dims(std::string_view name) {
  Dims values;
  for (const int64_t value : attribute(name).list().i()) values.push_back(value);
  return values;
}

DType Call::dtype(std::string_view name, std::optional<DType> fallback) {
  return attribute(name).has_type() || !fallback ? to_dtype(attribute(name).type()) : *fallback;
}

size_t Call::choice(std::string_view name, std::initializer_list<std::string_view> options) {
  if (!attribute(name).has_s()) return 0;
  const auto found = std::ranges::find(options, attribute(name).s());
  if (found == options.end()) fail(ErrorCode::kUnsupported, name, ' ', quote(attribute(name).s()));
  return static_cast<size_t>(found - options.begin());
}

void Call::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) attribute(name);
}

Term Call::set_outputs(Terms outputs) {
  outputs_ = std::move(outputs);
  return outputs_.empty() ? Term() : outputs_[0];
}

Terms Call::finish(Term first) && {
  for (int i = 0; i < node_.source->attr_size(); ++i) {
    const std::string& name = node_.source->attr(i).key();
    if (!is_read_[static_cast<size_t>(i)] && !is_harmless(name))
      fail(ErrorCode::kUnsupported, "the attribute ", quote(name));
  }
  return outputs_.empty() ? Terms{first} : std::move(outputs_);
}

const Conversion* find_conversion(std::string_view type) {
  for (const auto table :
       {control_conversions, elementwise_conversions, window_conversions, linear_conversions, movement_conversions,
        reduction_conversions, indexing_conversions, image_conversions, list_conversions, quantization_conversions}) {
    for (const Conversion& conversion : table()) {
      if (conversion.type == type) return &conversion;
    }
  }
  return nullptr;
}

bool is_channels_first(Call& call) { return call.choice("data_format", {"NHWC", "NDHWC", "NCHW", "NCDHW"}) >= 2; }

int static_length(Term vector) {
  const int64_t length = vector.static_count();
  support(length != kUnknownDim && length <= int64_t{2} * kMaxRank,
          "a list of axes or sizes whose length is not known when the model is loaded");
  return static_cast<int>(length);
}

}  // namespace oarlock::tensorflow
