// Operators that make constants and shapes.
#include <charconv>

#include "core/graph/ops/movement.h"
#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

void assign(Call& call, Builder& /*builder*/) { call.set_output("Out", call.input("X")); }

void shape(Call& call, Builder& builder) {
  const ValueId sizes = builder.add(op::ShapeOf{}, {call.input("Input")});
  call.set_output("Out", builder.cast(sizes, call.type() == "shape" ? DType::kInt32 : DType::kInt64));
}

ValueId fill_value(Call& call, Builder& builder) {
  const DType dtype = call.dtype("dtype", DType::kFloat32);
  const ValueId value = call.scalar("value", "ValueTensor", 0, dtype);
  // `value` is a float32, so large integers are exact only in the text beside it.
  const std::string_view text = call.text("str_value", "");
  int64_t exact = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), exact);
  const bool is_exact = error == std::errc() && end == text.data() + text.size();
  if (!is_exact || call.optional_input("ValueTensor") != kNoValue) return value;
  return builder.cast(builder.constant(Tensor::scalar(exact)), dtype);
}

void fill_constant(Call& call, Builder& builder) {
  const ValueId sizes = call.integer_tensor("shape", {"ShapeTensor", "ShapeTensorList"});
  call.set_output("Out", builder.add(op::Expand{}, {fill_value(call, builder), sizes}));
}

void fill_like(Call& call, Builder& builder) {
  const ValueId x = call.input("X");
  const ValueId value = builder.scalar(call.real("value", 0), call.dtype("dtype", builder.dtype(x)));
  call.set_output("Out", builder.add(op::Expand{}, {value, builder.add(op::ShapeOf{}, {x})}));
}

// The values are in whichever attribute suits their type and the file's age.
void assign_value(Call& call, Builder& builder) {
  const DType dtype = call.dtype("dtype", DType::kFloat32);
  Tensor values = Tensor::from_ints({});
  for (const std::string_view name : {"bool_values", "int32_values", "int64_values"}) {
    if (const std::vector<int64_t> listed = call.integers(name); !listed.empty()) values = Tensor::from_ints(listed);
  }
  if (dtype == DType::kInt64) {
    if (const std::vector<int64_t> listed = call.integers("values"); !listed.empty())
      values = Tensor::from_ints(listed);
  }
  for (const std::string_view name : {"fp32_values", "fp64_values", "values"}) {
    const std::vector<double> listed = call.reals(name);
    if (values.size() == 0) values = Tensor::from<double>({static_cast<int64_t>(listed.size())}, listed);
  }
  call.set_output("Out", builder.cast(builder.constant(values.reshaped(call.dims("shape"))), dtype));
}

constexpr Conversion kConversions[] = {
    {"assign", assign}, {"assign_value", assign_value},   {"shape", shape},
    {"shape64", shape}, {"fill_constant", fill_constant}, {"fill_any_like", fill_like},
};

}  // namespace

std::span<const Conversion> value_conversions() { return kConversions; }

}  // namespace oarlock::paddle
