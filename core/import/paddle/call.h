#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/base/error.h"
#include "core/graph/builder.h"
#include "core/import/paddle/program.h"

namespace oarlock::paddle {

// The value that each variable holds at one point of a program.
using Scope = std::unordered_map<std::string_view, ValueId>;

// What a conversion sees of one operator. It notes which inputs and attributes were read, so that none that
// changes the result can be overlooked. Older files omit newer attributes, so most readers take the default.
class Call {
 public:
  Call(const Program& program, const Operator& source, const Scope& scope, Builder& builder);

  std::string_view type() const { return source_.type; }

  ValueId input(std::string_view slot);
  ValueId optional_input(std::string_view slot);  // kNoValue if the slot is empty.
  std::vector<ValueId> inputs(std::string_view slot);
  // The input, with a known number of axes: if inference cannot tell it, the declared one, checked at run time.
  ValueId ranked_input(std::string_view slot);

  int64_t integer(std::string_view name, int64_t fallback);
  double real(std::string_view name, double fallback);
  float real32(std::string_view name, float fallback) { return static_cast<float>(real(name, fallback)); }
  bool flag(std::string_view name, bool fallback = false) { return integer(name, fallback) != 0; }
  std::string_view text(std::string_view name, std::string_view fallback);
  // Lists are empty if the attribute is absent.
  std::vector<int64_t> integers(std::string_view name);
  std::vector<double> reals(std::string_view name);
  Dims dims(std::string_view name) { return Dims(integers(name)); }
  DType dtype(std::string_view name, DType fallback);

  // A one-dimensional int64 value from the first of `slots` that is filled, with one tensor or with a tensor for
  // each entry; failing that, from the attribute.
  ValueId integer_tensor(std::string_view name, std::initializer_list<std::string_view> slots);
  // A scalar of `dtype` from the slot if it is filled, and otherwise from the attribute.
  ValueId scalar(std::string_view name, std::string_view slot, double fallback, DType dtype);
  // The elements of a value that must be known when the model is loaded.
  Tensor constant(ValueId value, std::string_view what) const;

  // For attributes that this operator's result does not depend on.
  void ignore(std::initializer_list<std::string_view> names);

  size_t output_count(std::string_view slot) const;
  void set_output(std::string_view slot, ValueId value, size_t index = 0);

  // Fails as unsupported if something that could change the result was not read. Returns what was written.
  std::vector<std::pair<std::string_view, ValueId>> finish() &&;

  template <class... Parts>
  static void require(bool condition, const Parts&... message) {
    if (!condition) fail(ErrorCode::kInvalidModel, message...);
  }
  template <class... Parts>
  [[noreturn]] static void unsupported(const Parts&... what) {
    fail(ErrorCode::kUnsupported, what...);
  }

 private:
  const Slot* find_input(std::string_view slot);
  const Attribute* find_attribute(std::string_view name);
  std::optional<int> declared_rank(std::string_view variable) const;
  ValueId join(const std::vector<ValueId>& parts, DType dtype);

  const Program& program_;
  const Operator& source_;
  const Scope& scope_;
  Builder& builder_;
  std::vector<bool> is_input_read_;
  std::vector<bool> is_attribute_read_;
  std::vector<std::pair<std::string_view, ValueId>> written_;
};

}  // namespace oarlock::paddle
