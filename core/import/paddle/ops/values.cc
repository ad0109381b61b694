// Operators that make constants and shapes.
#include <charconv>
#include <chrono>

#include "core/graph/ops/movement.h"
#include "core/graph/ops/numeric.h"
#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

void assign(Call& call) {
  call.ignore({"dst_place_type"});
  call.set_output("Out", call.input("X"));
}

void shape(Call& call, Builder& builder) {
  const ValueId sizes = builder.add(op::ShapeOf{}, {call.input("Input")});
  call.set_sequences("Out", {call.wrap(sizes).cast(call.type() == "shape" ? DType::kInt32 : DType::kInt64)});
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
  const ValueId value = call.scalar("value", "value", 0, call.dtype("dtype", builder.dtype(x)));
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

void integer_list(Call& call, Builder& builder) {
  call.set_output("Out", builder.cast(builder.ints(call.integers("value")), call.dtype("dtype", DType::kInt64)));
}

void fill_batch(Call& call, Builder& builder) {
  const Sequences input = call.sequences("Input", 0);
  const Dims shape = call.dims("shape");
  const int64_t from = call.integer("input_dim_idx", 0);
  const int to = normalize_axis(call.integer("output_dim_idx", 0), shape.rank());
  // The batch of sequences is their number.
  const Term batch = from == 0 && !input.levels.empty() ? input.levels.back().size(0) - 1 : input.rows.size(from);
  const Term sizes =
      batch.ints({batch.ints(shape.slice(0, to).span()), batch, batch.ints(shape.slice(to + 1, shape.rank()).span())});
  call.set_sequences("Out", {call.wrap(fill_value(call, builder)).expand(sizes)});
}

void count_elements(Call& call) { call.set_sequences("Out", {call.term("Input").count().reshape(Dims())}); }
void is_empty(Call& call) { call.set_sequences("Out", {equal(call.term("X").count().reshape(Dims()), 0)}); }

void range(Call& call) {
  const Term start = call.term("Start");
  const DType dtype = call.dtype("dtype", start.dtype());
  call.set_output("Out",
                  start.cast(dtype).apply(op::Range{}, {call.term("End").cast(dtype), call.term("Step").cast(dtype)}));
}

void linspace(Call& call) {
  const Term start = call.term("Start").cast(DType::kFloat64);
  const Term count = call.term("Num").cast(DType::kInt64);
  const Term step = (call.term("Stop").cast(DType::kFloat64) - start) / larger(count - 1, 1).cast(DType::kFloat64);
  const Term values = start + step * count_to(count).cast(DType::kFloat64);
  call.set_output("Out", values.cast(call.dtype("dtype", DType::kFloat32)));
}

void eye(Call& call) {
  const Term rows = call.wrap(call.scalar("num_rows", "num_rows", 0, DType::kInt64));
  const Term columns = call.wrap(call.scalar("num_columns", "num_columns", -1, DType::kInt64));
  const Term is_diagonal = equal(count_to(rows).unsqueeze({1}), count_to(where(less(columns, 0), rows, columns)));
  call.set_output("Out", is_diagonal.cast(call.dtype("dtype", DType::kFloat32)));
}

// The distribution is Paddle's, but not the numbers.
Term draw(Call& call, bool normal) {
  const Term shape = call.wrap(call.integer_tensor("shape", {"ShapeTensor", "ShapeTensorList"}));
  const auto seed = static_cast<uint32_t>(std::chrono::steady_clock::now().time_since_epoch().count());
  return shape.apply(op::Random{normal, std::make_shared<std::atomic<uint32_t>>(seed)});
}

void uniform(Call& call) {
  if (call.integer("diag_num", 0) != 0) Call::unsupported("a diagonal");
  call.ignore({"diag_step", "diag_val"});
  const Term low = call.wrap(call.scalar("min", "min", -1, DType::kFloat32));
  const Term high = call.wrap(call.scalar("max", "max", 1, DType::kFloat32));
  call.set_output("Out", (draw(call, false) * (high - low) + low).cast(call.dtype("dtype", DType::kFloat32)));
}

void gaussian(Call& call) {
  const Term values = draw(call, true) * call.real("std", 1) + call.real("mean", 0);
  call.set_output("Out", values.cast(call.dtype("dtype", DType::kFloat32)));
}

constexpr Conversion kConversions[] = {
    {"assign", assign},
    {"share_data", assign},
    {"memcpy", assign},
    {"assign_value", assign_value},
    {"shape", shape},
    {"shape64", shape},
    {"size", count_elements},
    {"is_empty", is_empty},
    {"fill_constant", fill_constant},
    {"empty", fill_constant},
    {"fill_constant_batch_size_like", fill_batch},
    {"fill_any_like", fill_like},
    {"fill_zeros_like", fill_like},
    {"full_int_array", integer_list},
    {"range", range},
    {"linspace", linspace},
    {"eye", eye},
    {"uniform_random", uniform},
    {"gaussian_random", gaussian},
};

}  // namespace

std::span<const Conversion> value_conversions() { return kConversions; }

}  // namespace oarlock::paddle
