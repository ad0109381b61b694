// Operators that read, write or repeat elements by position.
#include <array>

#include "core/graph/formulas.h"
#include "core/graph/ops/indexing.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/numeric.h"
#include "core/graph/ops/search.h"
#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

Term integers(Call& call, std::string_view name, std::initializer_list<std::string_view> slots = {}) {
  return call.wrap(call.integer_tensor(name, slots));
}

Term start_bounds(Call& call) { return integers(call, "starts", {"StartsTensor", "StartsTensorList"}); }
Term end_bounds(Call& call) { return integers(call, "ends", {"EndsTensor", "EndsTensorList"}); }

void strided_slice(Call& call) {
  const Term steps = integers(call, "strides", {"StridesTensor", "StridesTensorList"});
  const Term starts = start_bounds(call);
  Term ends = end_bounds(call);
  // Going backwards, an end of -1 lies before the first element, except in Paddle 3, whose strides are an operand.
  if (!call.has_input("strides"))
    ends = where(equal(ends, -1).binary(op::BinaryKind::kAnd, less(steps, 0)), INT32_MIN, ends);
  const Term x = call.term("Input");
  const std::vector<int64_t> axes = call.integers("axes");
  const Term y = axes.empty() ? x : x.apply(op::Slice{}, {starts, ends, x.ints(axes), steps});
  const Dims dropped = call.dims("decrease_axis");
  call.set_output("Out", dropped.empty() ? y : y.squeeze(dropped));
}

// Where the selected elements are in x, at a cost that does not grow with the rest of it: loops fill x row by row.
Term selected_positions(Call& call, Term x) {
  const Term starts = start_bounds(call);
  const Term ends = end_bounds(call);
  const Term steps = integers(call, "steps", {"StepsTensorList"});
  std::vector<int64_t> axes = call.integers("axes");
  for (int64_t& axis : axes) axis = normalize_axis(axis, x.rank());
  const auto offsets_along = [&](int64_t axis) { return (count_to(x.size(axis)) * x.count(axis + 1)).along(x, axis); };
  Term positions = x.scalar(0, DType::kInt64);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) positions = positions + offsets_along(axis);
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto entry = [&](Term list) { return axes.size() == 1 ? list : list.slice(0, i, i + 1); };
    const Term offsets = offsets_along(axes[i]);
    const Term axis = x.ints({axes[i] - x.rank()});
    positions = positions + offsets.apply(op::Slice{}, {entry(starts), entry(ends), axis, entry(steps)});
  }
  return positions;
}

void set_value(Call& call) {
  const Term x = call.term("Input");
  Term positions = selected_positions(call, x);
  if (const Dims dropped = call.dims("decrease_axes"); !dropped.empty()) positions = positions.squeeze(dropped);
  if (const Dims added = call.dims("none_axes"); !added.empty()) positions = positions.unsqueeze(added);
  Term values = call.optional_term("ValueTensor");
  for (const auto* name :
       {"values", "bool_values", "int32_values", "int64_values", "fp16_values", "fp32_values", "fp64_values"}) {
    const std::vector<double> listed = call.reals(name);
    if (!values && !listed.empty()) values = x.make(Tensor::from<double>(call.dims("shape"), listed));
  }
  call.ignore({"shape", "dtype"});
  const Term updates = values.cast(x.dtype()).expand(positions.shape()).flat();
  call.set_output("Out", x.flat().apply(op::ScatterElements{}, {positions.flat(), updates}).reshape(x.shape()));
}

void gather_nd(Call& call) { call.set_output("Out", call.term("X").apply(op::GatherNd{}, {call.term("Index")})); }
void index_select(Call& call) {
  call.set_output("Out", call.term("X").gather(call.term("Index"), call.integer("dim", 0)));
}
void index_sample(Call& call) {
  call.set_output("Out", call.term("X").apply(op::GatherElements{1}, {call.term("Index")}));
}

void take_along_axis(Call& call) {
  call.set_output("Result",
                  call.term("Input").apply(op::GatherElements{call.integer("Axis", 0)}, {call.term("Index")}));
}

void put_along_axis(Call& call) {
  using enum op::BinaryKind;
  constexpr std::array<std::optional<op::BinaryKind>, 6> kRules = {std::nullopt, kAdd, kMul, kMul, kMax, kMin};
  const op::ScatterElements put{call.integer("Axis", 0),
                                kRules[call.choice("Reduce", {"assign", "add", "mul", "multiply", "amax", "amin"})]};
  if (!call.flag("Include_self", true) && put.combine) Call::unsupported("leaving out the old values");
  call.set_output("Result", call.term("Input").apply(
                                put, {call.term("Index"), call.term("Value").expand(call.term("Index").shape())}));
}

void scatter_rows(Call& call) {
  const Term rows = call.term("Ids").reshape({-1, 1});
  const Term updates = call.term("Updates");
  const bool overwrites = call.flag("overwrite", true);
  const Term y =
      call.term("X").apply(op::ScatterNd{}, {rows, overwrites ? updates : updates.scalar(0).expand(updates.shape())});
  call.set_output("Out", overwrites ? y : y.apply(op::ScatterNd{op::BinaryKind::kAdd}, {rows, updates}));
}

void scatter_nd_add(Call& call) {
  call.set_output(
      "Out", call.term("X").apply(op::ScatterNd{op::BinaryKind::kAdd}, {call.term("Index"), call.term("Updates")}));
}

void index_add(Call& call) {
  const int64_t axis = call.integer("axis", 0);
  const Term values = call.term("AddValue");
  const Term places = call.term("Index").along(values, axis).expand(values.shape());
  call.set_output("Out", call.term("X").apply(op::ScatterElements{axis, op::BinaryKind::kAdd}, {places, values}));
}

// x[indices] = value, for one mask or for integer indices into the leading axes.
void index_put(Call& call) {
  const Term x = call.term("x");
  Terms indices = call.terms("indices");
  Term places;
  if (indices.size() == 1 && indices[0].dtype() == DType::kBool) {
    places = indices[0].apply(op::NonZero{}).transpose({1, 0});
  } else {
    Term common = x.ints({}).scalar(0);
    for (Term& index : indices) {
      if (index.dtype() == DType::kBool) Call::unsupported("a mask among other indices");
      index = index.cast(DType::kInt64);
      common = common.expand(index.shape());
    }
    for (Term& index : indices) index = index.expand(common.shape()).unsqueeze({-1});
    places = join(indices, -1);
  }
  const Term shape = x.ints({places.sizes(0, -1), x.shape().slice(0, places.size(-1), INT64_MAX)});
  const op::ScatterNd put{call.flag("accumulate") ? std::optional(op::BinaryKind::kAdd) : std::nullopt};
  call.set_output("out", x.apply(put, {places, call.term("value").cast(x.dtype()).expand(shape)}));
}

void repeat_interleave(Call& call) {
  call.set_output("Out", call.term("X").repeat(call.integer("dim", 0), call.integer("Repeats", 1)));
}

void masked_select(Call& call) {
  const Term x = call.term("X").expand(call.term("Mask").shape());
  call.set_output("Y", x.flat().gather(positions_of(call.term("Mask").expand(x.shape()))));
}

void masked_fill(Call& call) {
  call.set_output("Out", where(call.term("Mask"), call.term("Value").cast(call.term("X").dtype()), call.term("X")));
}

void nonzero(Call& call) { call.set_output("Out", call.term("Condition").apply(op::NonZero{}).transpose({1, 0})); }

void one_hot(Call& call) {
  const Term ids = call.term("X").cast(DType::kInt64);
  const Term depth = call.wrap(call.scalar("depth", "depth_tensor", -1, DType::kInt64));
  Term column = call.type() == "one_hot" ? ids : ids.unsqueeze({-1});
  if (!call.flag("allow_out_of_range")) {
    column =
        checked(column, at_most(0, ids).binary(op::BinaryKind::kAnd, less(ids, depth)), "an id is not below the depth");
  }
  call.set_output("Out", equal(column, count_to(depth)).cast(call.dtype("dtype", DType::kFloat32)));
}

void repeat(Call& call) {
  Term x = call.term("X");
  Term times = call.type() == "tile" ? integers(call, "repeat_times", {"RepeatTimes", "repeat_times_tensor"})
                                     : integers(call, "expand_times", {"ExpandTimes", "expand_times_tensor"});
  if (const int64_t count = times.static_count(); count != kUnknownDim && count <= kMaxRank) {
    const int missing = static_cast<int>(count) - x.rank();
    if (missing > 0) x = x.unsqueeze(axis_range(0, missing));
    if (missing < 0) times = x.ints({x.ints(Dims::filled(-missing, 1).span()), times});
  }
  call.set_output("Out", tile(x, times));
}

void tile_as(Call& call) {
  call.set_output("Out", tile(call.term("X"), call.term("target_tensor").shape() / call.term("X").shape()));
}

void expand_as(Call& call) {
  const Term listed = integers(call, "target_shape");
  call.set_output("Out", call.term("X").expand(call.has_input("Y") ? call.term("Y").shape() : listed));
}

void roll(Call& call) {
  const Term x = call.term("X");
  const Term shifts = integers(call, "shifts", {"ShiftsTensor"});
  const Dims axes = call.dims("axis");
  Term y = axes.empty() ? x.flat() : x;
  for (int i = 0; i < std::max(axes.rank(), 1); ++i) {
    const int64_t axis = axes.empty() ? 0 : axes[i];
    const Term cut = (0 - shifts.at(i)) % larger(y.size(axis), 1);
    y = join({y.slice(axis, cut, INT64_MAX), y.slice(axis, 0, cut)}, axis);
  }
  call.set_output("Out", y.reshape(x.shape()));
}

void flip(Call& call) {
  Term y = call.term("X");
  for (const int64_t axis : call.dims("axis")) y = y.slice(axis, -1, -INT64_MAX, -1);
  call.set_output("Out", y);
}

void triangle(Call& call) {
  const Term x = call.term("X");
  const Term distances = count_to(x.size(-1)) - count_to(x.size(-2)).unsqueeze({1}) - call.integer("diagonal", 0);
  call.set_output(
      "Out", where(call.flag("lower", call.type() == "tril") ? at_most(distances, 0) : at_most(0, distances), x, 0));
}

void unstack(Call& call) {
  call.ignore({"num"});
  const std::string_view slot = call.type() == "unstack" ? "Y" : "Out";
  for (size_t i = 0; i < call.output_count(slot); ++i) {
    call.set_output(slot, call.term("X").at(static_cast<int64_t>(i), call.integer("axis", 0)), i);
  }
}

void meshgrid(Call& call) {
  const Terms vectors = call.terms("X");
  Terms sizes;
  for (const Term& vector : vectors) sizes.push_back(vector.count());
  for (size_t i = 0; i < vectors.size(); ++i) {
    Dims shape = Dims::filled(static_cast<int>(vectors.size() - i), 1);
    shape[0] = -1;
    call.set_output("Out", vectors[i].reshape(shape).expand(join(sizes, 0)), i);
  }
}

// A size of -1 runs to the end.
void crop(Call& call) {
  const Term x = call.term("X");
  Term sizes = integers(call, "shape", {"Shape", "ShapeTensor"});
  if (call.has_input("Y")) sizes = call.term("Y").shape();
  Term starts = integers(call, "offsets", {"Offsets", "OffsetsTensor"});
  if (starts.static_count() == 0) starts = x.shape() * 0;
  call.set_output("Out", x.apply(op::Slice{}, {starts, where(less(sizes, 0), x.shape(), starts + sizes)}));
}

// A row of the table is its lowest and highest value, and then a byte for each element, four to a float.
void quantized_embedding(Call& call) {
  const Term ids = call.term("Ids").squeeze({-1});
  const Term rows = call.term("W").gather(ids);
  const Term low = rows.slice(-1, 0, 1);
  const Term words = rows.slice(-1, 2, INT64_MAX).apply(op::BitCast{DType::kInt32}).unsqueeze({-1});
  const Term bytes = words.binary(op::BinaryKind::kShiftRight, ids.ints({0, 8, 16, 24}).cast(DType::kInt32))
                         .binary(op::BinaryKind::kAnd, 255);
  const Term steps = bytes.cast(DType::kFloat32).reshape(ids.ints({ids.shape(), (rows.size(-1) - 2) * 4}));
  const Term y = steps * ((rows.slice(-1, 1, 2) - low) / 256) + low;
  call.set_output("Out", where(equal(call.term("Ids"), call.integer("padding_idx", -1)), 0, y));
}

constexpr Conversion kConversions[] = {
    {"strided_slice", strided_slice},
    {"set_value", set_value},
    {"gather_nd", gather_nd},
    {"index_select", index_select},
    {"index_sample", index_sample},
    {"take_along_axis", take_along_axis},
    {"put_along_axis", put_along_axis},
    {"scatter", scatter_rows},
    {"scatter_nd_add", scatter_nd_add},
    {"masked_select", masked_select},
    {"masked_fill", masked_fill},
    {"where_index", nonzero},
    {"one_hot", one_hot},
    {"one_hot_v2", one_hot},
    {"tile", repeat},
    {"expand", repeat},
    {"expand_as", tile_as},
    {"expand_as_v2", expand_as},
    {"index_add", index_add},
    {"index_put", index_put},
    {"repeat_interleave", repeat_interleave},
    {"roll", roll},
    {"flip", flip},
    {"tril_triu", triangle},
    {"tril", triangle},
    {"triu", triangle},
    {"unstack", unstack},
    {"unbind", unstack},
    {"meshgrid", meshgrid},
    {"crop", crop},
    {"crop_tensor", crop},
    {"lookup_table_dequant", quantized_embedding},
};

}  // namespace

std::span<const Conversion> indexing_conversions() { return kConversions; }

}  // namespace oarlock::paddle
