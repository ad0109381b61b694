// Each TensorFlow operator is one function and one line in a table of ops/.
#pragma once

#include <initializer_list>
#include <span>
#include <string_view>

#include "core/import/tensorflow/scope.h"

namespace oarlock::tensorflow {

// What a conversion sees of one node. It notes which attributes were read, so that none that changes the result can be
// overlooked. A SavedModel omits attributes that have their default, so the readers take that.
class Call {
 public:
  // Thrown on reading an input that depends on something unsupported, which has been reported already.
  struct LostInput {};

  Call(Scope& scope, const BodyNode& node)
      : scope_(scope), node_(node), is_read_(static_cast<size_t>(node.source->attr_size())) {}

  Scope& scope() const { return scope_; }
  const BodyNode& node() const { return node_; }

  size_t input_count() const { return node_.inputs.size(); }
  Term input(size_t index) const;
  Terms inputs(size_t first = 0, size_t last = SIZE_MAX) const;
  // Those from `first` on, for passing along: lost ones are omitted terms.
  Terms passed_inputs(size_t first = 0) const;
  // The node that the input is a copy of.
  const BodyNode& producer(size_t index) const;
  // An input that must be known when the model is loaded, as integers or as one.
  Dims constant_dims(size_t index, std::string_view what) const;
  int64_t constant_integer(size_t index, std::string_view what) const;

  // An absent attribute reads as an empty one.
  const proto::Value& attribute(std::string_view name);
  int64_t integer(std::string_view name, int64_t fallback = 0);
  float real(std::string_view name, float fallback);
  bool flag(std::string_view name, bool fallback = false);
  Dims dims(std::string_view name);
  DType dtype(std::string_view name, std::optional<DType> fallback = {});
  // Which of `options` a text is; the first is the default.
  size_t choice(std::string_view name, std::initializer_list<std::string_view> options);
  // For attributes that the result does not depend on.
  void ignore(std::initializer_list<std::string_view> names);

  // A conversion returns output 0 and sets any others. This sets them all, and returns the first.
  Term set_outputs(Terms outputs);
  // Fails as unsupported if an attribute that could change the result was not read. Returns the outputs.
  Terms finish(Term first) &&;

 private:
  Scope& scope_;
  const BodyNode& node_;
  std::vector<bool> is_read_;
  Terms outputs_;
};

struct Conversion {
  std::string_view type;
  Term (*convert)(Call& call);
  // The names of the outputs, by which functions refer to them, if there is more than one name.
  std::string_view outputs = {};
};

std::span<const Conversion> control_conversions();
std::span<const Conversion> elementwise_conversions();
std::span<const Conversion> image_conversions();
std::span<const Conversion> indexing_conversions();
std::span<const Conversion> linear_conversions();
std::span<const Conversion> list_conversions();
std::span<const Conversion> movement_conversions();
std::span<const Conversion> quantization_conversions();
std::span<const Conversion> reduction_conversions();
std::span<const Conversion> window_conversions();

// Null if the operator is unknown.
const Conversion* find_conversion(std::string_view type);

// What conversions of several families use.

// Whether data_format puts the channels before the spatial axes.
bool is_channels_first(Call& call);
// For a BatchToSpaceND that ends TensorFlow's spelling of a dilated convolution, that convolution; otherwise omitted.
Term dilated_convolution(Call& call);
// The length of a vector, which must be known when the model is loaded.
int static_length(Term vector);
// A tensor of x's type and the given shape.
inline Term filled(Term x, double value, Term shape) { return x.scalar(value).expand(shape); }

}  // namespace oarlock::tensorflow
