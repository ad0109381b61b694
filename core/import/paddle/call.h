#pragma once

#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/import/paddle/block.h"

namespace oarlock::paddle {

// What a conversion sees of one operator. It notes which inputs and attributes were read, so that none that
// changes the result can be overlooked. Older files omit newer attributes, so most readers take the default.
class Call {
 public:
  using Written = std::vector<std::pair<std::string_view, Sequences>>;

  Call(Block& block, const Operator& source);

  std::string_view type() const { return source_.type; }
  const Operator& source() const { return source_; }
  Block& block() const { return block_; }

  ValueId input(std::string_view slot);
  ValueId optional_input(std::string_view slot);  // kNoValue if the slot is empty.
  std::vector<ValueId> inputs(std::string_view slot);
  // The input, with a known number of axes: if inference cannot tell it, the declared one, checked at run time.
  ValueId ranked_input(std::string_view slot);

  // The same inputs as terms, ranked where possible.
  Term term(std::string_view slot) { return {builder_, ranked_input(slot)}; }
  Term optional_term(std::string_view slot) { return has_input(slot) ? term(slot) : Term(); }
  Terms terms(std::string_view slot);
  bool has_input(std::string_view slot) { return find_input(slot) != nullptr; }
  // With their offsets, of which there must be at least `levels`.
  Sequences sequences(std::string_view slot, size_t levels = 1);
  std::vector<Sequences> all_sequences(std::string_view slot, size_t levels = 1);
  Term wrap(ValueId value) const { return {builder_, value}; }
  Term floats(const std::vector<double>& values) const;  // A float32 vector.

  int64_t integer(std::string_view name, int64_t fallback);
  double real(std::string_view name, double fallback);
  float real32(std::string_view name, float fallback) { return static_cast<float>(real(name, fallback)); }
  bool flag(std::string_view name, bool fallback = false) { return integer(name, fallback) != 0; }
  std::string_view text(std::string_view name, std::string_view fallback);
  // The position of a text among `choices`, of which the first is the default.
  size_t choice(std::string_view name, std::initializer_list<std::string_view> choices);
  // Lists are empty if the attribute is absent.
  std::vector<int64_t> integers(std::string_view name);
  std::vector<double> reals(std::string_view name);
  std::vector<std::string> texts(std::string_view name);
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
  // An output has the offsets of the operator's main input, unless it is given with its own.
  void set_output(std::string_view slot, ValueId value, size_t index = 0);
  void set_output(std::string_view slot, Term value, size_t index = 0) { set_output(slot, value.id(), index); }
  void set_sequences(std::string_view slot, Sequences value, size_t index = 0);
  // For an output that a file may leave out. It has no offsets.
  void set_optional(std::string_view slot, Term value, size_t index = 0);
  void set_variable(std::string_view name, Sequences value) { written_.emplace_back(name, std::move(value)); }

  // Fails as unsupported if something that could change the result was not read. Returns what was written.
  Written finish() &&;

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
  ValueId ranked(ValueId value, std::string_view variable);
  ValueId join(const std::vector<ValueId>& parts, DType dtype);

  Block& block_;
  const Operator& source_;
  ShapeTracker& builder_;
  std::vector<bool> is_input_read_;
  std::vector<bool> is_attribute_read_;
  Written written_;
};

}  // namespace oarlock::paddle
