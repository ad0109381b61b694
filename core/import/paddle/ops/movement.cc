// Operators that reshape, cut, join or pad tensors.
#include "core/graph/ops/movement.h"

#include <algorithm>

#include "core/graph/ops/lists.h"
#include "core/graph/ops/reduction.h"
#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

// An axis given as a tensor or an attribute.
int64_t read_axis(Call& call, std::string_view slot) {
  const std::vector<int64_t> axes = call.constant(call.integer_tensor("axis", {slot}), "axis").to_ints();
  Call::require(axes.size() <= 1, "it must have one axis");
  return axes.empty() ? 0 : axes[0];
}

// The product of x's axes in [first, last), as a vector of one.
ValueId axes_product(Builder& builder, ValueId x, int first, int last) {
  const int64_t known = builder.type(x).shape->count(first, last);
  if (known != kUnknownDim) return builder.ints({known});
  const ValueId sizes =
      builder.add(op::Slice{}, {builder.add(op::ShapeOf{}, {x}), builder.ints({first}), builder.ints({last})});
  return last - first == 1 ? sizes : builder.add(op::Reduce{op::ReduceKind::kProduct, true}, {sizes});
}

void reshape(Call& call) {
  const ValueId shape = call.integer_tensor("shape", {"ShapeTensor", "Shape"});
  call.set_output("Out", call.wrap(call.input("X")).reshape(call.wrap(shape), true));
}

void flatten_range(Call& call, Builder& builder) {
  const ValueId x = call.ranked_input("X");
  const int rank = builder.rank(x);
  const int first = normalize_axis(call.integer("start_axis", 1), std::max(rank, 1));
  const int last = normalize_axis(call.integer("stop_axis", 1), std::max(rank, 1));
  Call::require(first <= last, "its start_axis is after its stop_axis");
  std::vector<ValueId> parts{builder.ints(Dims::filled(first, 0).span()), builder.ints({-1})};
  for (int axis = last + 1; axis < rank; ++axis) parts.push_back(axes_product(builder, x, axis, axis + 1));
  call.set_output("Out", builder.add(op::Reshape{}, {x, builder.add(op::Concat{0}, parts)}));
}

void flatten_to_matrix(Call& call, Builder& builder) {
  const ValueId x = call.ranked_input("X");
  const int axis = normalize_axis(call.integer("axis", 1), builder.rank(x) + 1);
  const ValueId rows = axis == 1 ? builder.ints({0}) : axes_product(builder, x, 0, axis);
  call.set_output("Out", builder.add(op::Reshape{}, {x, builder.add(op::Concat{0}, {rows, builder.ints({-1})})}));
}

void squeeze(Call& call, Builder& builder) {
  const std::vector<int64_t> axes = call.integers("axes");
  call.set_output("Out",
                  builder.add(op::Squeeze{true}, {call.input("X"), axes.empty() ? kNoValue : builder.ints(axes)}));
}

void unsqueeze(Call& call, Builder& builder) {
  ValueId y = call.input("X");
  // Each axis is a position in the result of the one before.
  for (const int64_t axis :
       call.constant(call.integer_tensor("axes", {"AxesTensorList", "AxesTensor"}), "axes").to_ints()) {
    y = builder.add(op::Unsqueeze{}, {y, builder.ints({axis})});
  }
  call.set_output("Out", y);
}

void transpose(Call& call, Builder& builder) {
  call.ignore({"data_format"});
  Dims permutation = call.dims("axis");
  for (int64_t& axis : permutation) axis = normalize_axis(axis, permutation.rank());
  call.set_output("Out", builder.transpose(call.input("X"), permutation));
}

void concatenate(Call& call) {
  const int64_t axis = read_axis(call, "AxisTensor");
  const std::vector<Sequences> parts = call.all_sequences("X", 0);
  if (parts[0].rows.type().is_list) return call.set_output("Out", parts[0].rows.apply(op::ListConcat{axis}));
  call.set_sequences("Out",
                     axis == 0 ? append_sequences(parts) : Sequences{join(call.terms("X"), axis), parts[0].levels});
}

void stack(Call& call, Builder& builder) {
  const int64_t axis = call.integer("axis", 0);
  std::vector<ValueId> parts = call.inputs("X");
  if (parts.size() == 1 && builder.type(parts[0]).is_list) {
    return call.set_output("Y", builder.add(op::ListConcat{axis, true}, parts));
  }
  for (ValueId& part : parts) part = builder.add(op::Unsqueeze{}, {part, builder.ints({axis})});
  call.set_output("Y", builder.add(op::Concat{axis}, parts));
}

// Replaces a section of -1 by what the others leave of the axis.
ValueId complete_sections(Builder& builder, ValueId sections, ValueId x, int64_t axis) {
  using enum op::BinaryKind;
  const Tensor known = builder.constant_of(sections);
  if (known.defined() && std::ranges::count(known.values<int64_t>(), -1) == 0) return sections;
  const int index = normalize_axis(axis, builder.rank(x));
  const ValueId minus_one = builder.ints({-1});
  const ValueId others =
      builder.binary(kSub, builder.add(op::Reduce{op::ReduceKind::kSum, true}, {sections}), minus_one);
  const ValueId rest = builder.binary(kSub, axes_product(builder, x, index, index + 1), others);
  return builder.add(op::Where{}, {builder.binary(kEqual, sections, minus_one), rest, sections});
}

void split(Call& call, Builder& builder) {
  const ValueId x = call.ranked_input("X");
  const int64_t axis = read_axis(call, "AxisTensor");
  const ValueId sections = call.integer_tensor("sections", {"SectionsTensorList"});
  const ValueId sizes = call.integer("num", 0) > 0 ? kNoValue : complete_sections(builder, sections, x, axis);
  const std::vector<ValueId> parts = builder.add(op::Split{axis}, {x, sizes}, call.output_count("Out"));
  for (size_t i = 0; i < parts.size(); ++i) call.set_output("Out", parts[i], i);
}

void slice_array(Call& call, Term start, Term end) {
  Sequences array = call.sequences("Input", 0);
  const Term positions = count_to(array.rows.apply(op::ListLength{})).slice(0, start, end);
  const auto sliced = [&](Term list) {
    const auto append = [&](Region& body, Term iteration, const Terms& taken) {
      const Term item = body.adopt(list).apply(op::ListAt{}, {body.adopt(positions).gather(iteration)});
      return Terms{body.constant(Tensor::scalar(true)), taken[0].apply(op::ListInsert{}, {item})};
    };
    return call.block().region().loop(positions.size(0), {}, {list.make(Tensor::list(list.dtype(), {}))}, append)[0];
  };
  array.rows = sliced(array.rows);
  for (Term& level : array.levels) level = sliced(level);
  call.set_sequences("Out", array);
}

void slice(Call& call, Builder& builder) {
  const ValueId starts = call.integer_tensor("starts", {"StartsTensor", "StartsTensorList"});
  ValueId ends = call.integer_tensor("ends", {"EndsTensor", "EndsTensorList"});
  if (builder.type(call.input("Input")).is_list) {
    call.ignore({"axes"});
    if (call.integers("decrease_axis").empty()) return slice_array(call, call.wrap(starts), call.wrap(ends));
    return call.set_output("Out", builder.add(op::ListAt{}, {call.input("Input"), starts}));
  }
  const std::vector<int64_t> axes = call.integers("axes");
  const std::vector<int64_t> dropped = call.integers("decrease_axis");
  if (!dropped.empty() && !builder.constant_of(ends).defined()) {
    // An index i that is a tensor arrives as i to i + 1, so the last element as -1 to 0.
    std::vector<int64_t> limits;
    limits.reserve(axes.size());
    for (const int64_t axis : axes) limits.push_back(std::ranges::count(dropped, axis) > 0 ? INT64_MAX : 0);
    ends = where(equal(call.wrap(ends), 0), call.wrap(builder.ints(limits)), call.wrap(ends)).id();
  }
  ValueId y = builder.add(op::Slice{}, {call.input("Input"), starts, ends, builder.ints(axes)});
  if (!dropped.empty()) y = builder.add(op::Squeeze{}, {y, builder.ints(dropped)});
  call.set_output("Out", y);
}

void gather(Call& call, Builder& builder) {
  call.ignore({"overwrite"});
  ValueId indices = call.ranked_input("Index");
  // Fluid's indices are a column.
  if (builder.rank(indices) == 2) indices = builder.add(op::Squeeze{}, {indices, builder.ints({1})});
  call.set_output("Out", builder.add(op::Gather{read_axis(call, "Axis")}, {call.input("X"), indices}));
}

void embedding(Call& call, Builder& builder) {
  ValueId ids = call.input("Ids");
  if (call.type() == "lookup_table") ids = builder.add(op::Squeeze{}, {ids, builder.ints({-1})});
  ValueId y = builder.add(op::Gather{0}, {call.input("W"), ids});
  if (const int64_t padding = call.integer("padding_idx", -1); padding != -1) {
    const ValueId column = builder.add(op::Unsqueeze{}, {builder.cast(ids, DType::kInt64), builder.ints({-1})});
    const ValueId is_padding = builder.binary(op::BinaryKind::kEqual, column, builder.ints({padding}));
    y = builder.add(op::Where{}, {is_padding, builder.scalar(0, builder.dtype(y)), y});
  }
  call.set_output("Out", y);
}

void expand(Call& call, Builder& builder) {
  // -1 keeps an axis, as 1 does in broadcasting.
  const ValueId shape = call.integer_tensor("shape", {"Shape", "expand_shapes_tensor"});
  call.set_output("Out", builder.add(op::Expand{}, {call.input("X"), builder.unary(op::UnaryKind::kAbs, shape)}));
}

op::PadMode read_pad_mode(Call& call) {
  const std::string_view mode = call.text("mode", "constant");
  if (mode == "reflect") return op::PadMode::kReflect;
  if (mode == "edge" || mode == "replicate") return op::PadMode::kEdge;
  if (mode == "circular") return op::PadMode::kWrap;
  if (mode != "constant") Call::unsupported("the mode ", quote(mode));
  return op::PadMode::kConstant;
}

// `starts` gives, for each axis, where its pair of pads lies in Paddle's list, or -1 if it is not padded.
void pad_axes(Call& call, Builder& builder, const Dims& starts, std::string_view value_attribute) {
  const ValueId x = call.input("X");
  const ValueId listed = builder.add(op::Concat{0}, {call.integer_tensor("paddings", {"Paddings"}), builder.ints({0})});
  std::vector<int64_t> order(starts.begin(), starts.end());
  for (const int64_t start : starts) order.push_back(start < 0 ? start : start + 1);
  const ValueId pads = builder.add(op::Gather{0}, {listed, builder.ints(order)});
  const ValueId fill = call.scalar(value_attribute, value_attribute, 0, builder.dtype(x));
  call.set_output("Out", builder.add(op::Pad{read_pad_mode(call)}, {x, pads, fill}));
}

void pad(Call& call, Builder& builder) {
  Dims starts;
  for (int64_t axis = 0, rank = builder.rank(call.ranked_input("X")); axis < rank; ++axis) starts.push_back(2 * axis);
  pad_axes(call, builder, starts, "pad_value");
}

void pad2d(Call& call, Builder& builder) {
  pad_axes(call, builder, is_channels_last(call, "data_format") ? Dims{-1, 0, 2, -1} : Dims{-1, -1, 0, 2}, "pad_value");
}

// Unlike pad2d, it lists the last axis first.
void pad3d(Call& call, Builder& builder) {
  pad_axes(call, builder, is_channels_last(call, "data_format") ? Dims{-1, 4, 2, 0, -1} : Dims{-1, -1, 4, 2, 0},
           "value");
}

constexpr Conversion kConversions[] = {
    {"reshape", reshape},
    {"reshape2", reshape},
    {"flatten", flatten_to_matrix},
    {"flatten2", flatten_to_matrix},
    {"flatten_contiguous_range", flatten_range},
    {"squeeze", squeeze},
    {"squeeze2", squeeze},
    {"unsqueeze", unsqueeze},
    {"unsqueeze2", unsqueeze},
    {"transpose", transpose},
    {"transpose2", transpose},
    {"concat", concatenate},
    {"stack", stack},
    {"split", split},
    {"slice", slice},
    {"gather", gather},
    {"lookup_table", embedding},
    {"lookup_table_v2", embedding},
    {"expand_v2", expand},
    {"pad", pad},
    {"pad2d", pad2d},
    {"pad3d", pad3d},
};

}  // namespace

std::span<const Conversion> movement_conversions() { return kConversions; }

}  // namespace oarlock::paddle
