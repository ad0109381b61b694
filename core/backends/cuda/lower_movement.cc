// Operators that move elements. Most only make a view.
#include <algorithm>

#include "core/backends/cuda/lowering.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/resampling.h"
#include "core/graph/ops/rules.h"

namespace oarlock::cuda {
namespace {

using Taps = std::vector<Resample::Tap>;

struct AxisTaps {
  int axis;
  int taps;
  Taps table;
};

// Resamples one axis, or two neighbouring ones.
View resample(Lowering& lowering, const View& view, std::span<const AxisTaps> axes, DType type) {
  const View x = lowering.dense(view);
  const AxisTaps whole = {0, 1, {{0, 1}}};
  const AxisTaps& down = axes.size() == 2 ? axes.front() : whole;
  const AxisTaps& across = axes.back();
  const auto outputs = [](const AxisTaps& axis) { return static_cast<int>(axis.table.size()) / axis.taps; };
  const auto upload = [&](const AxisTaps& axis) {
    return lowering.table(DType::kInt32, {static_cast<int64_t>(axis.table.size()), 2}, axis.table.data());
  };
  Shape shape = x.shape;
  for (const AxisTaps& axis : axes) shape[axis.axis] = outputs(axis);
  const View result = lowering.temporary(type, shape);
  const Resample step = {x.type,
                         type,
                         x.count(0, axes.front().axis),
                         x.count(across.axis + 1, x.rank()),
                         {axes.size() == 2 ? x.size(down.axis) : 1, outputs(down), down.taps},
                         {x.size(across.axis), outputs(across), across.taps}};
  lowering.add({.kind = Step::kResample, .resample = step}, {result, x, upload(down), upload(across)}, "Resample");
  return result;
}

void resample_axes(Lowering& lowering, std::span<const AxisTaps> axes) {
  View view = lowering.input(0);
  const DType type = lowering.result_type(view.type == DType::kFloat16);
  for (size_t i = 0; i < axes.size();) {
    const size_t count = i + 1 < axes.size() && axes[i + 1].axis == axes[i].axis + 1 ? 2 : 1;
    view = resample(lowering, view, axes.subspan(i, count), type);
    i += count;
  }
  lowering.set_output(view);
}

// The scales must be known, and a crop may need values from outside the input.
bool accepts_resize(const Node& node, std::span<const Value> values) {
  return is_float(values[node.outputs[0]].type.dtype) &&
         node.op.as<op::Resize>()->coordinates != op::Coordinates::kCropAndResize;
}

void lower_resize(Lowering& lowering) {
  std::vector<AxisTaps> axes;
  for (const op::AxisSampling& sampling : op::sample_axes(
           lowering.op<op::Resize>(), lowering.input_shape(0), lowering.output_shape(),
           lowering.known_input(op::Resize::kSizesInput), lowering.known_input(op::Resize::kScalesInput), nullptr)) {
    AxisTaps axis = {sampling.axis, static_cast<int>(sampling.taps), Taps(sampling.indices.size())};
    for (size_t i = 0; i < axis.table.size(); ++i) {
      axis.table[i] = {static_cast<int>(sampling.indices[i]), static_cast<float>(sampling.weights[i])};
    }
    const auto later =
        std::find_if(axes.begin(), axes.end(), [&](const AxisTaps& other) { return other.axis > axis.axis; });
    axes.insert(later, std::move(axis));
  }
  resample_axes(lowering, axes);
}

bool accepts_pad(const Node& node, std::span<const Value> values) {
  return node.op.as<op::Pad>()->mode == op::PadMode::kConstant || is_float(values[node.outputs[0]].type.dtype);
}

int64_t padded_index(op::PadMode mode, int64_t index, int64_t size) {
  if (mode == op::PadMode::kEdge || size == 1) return std::clamp<int64_t>(index, 0, size - 1);
  const int64_t period = mode == op::PadMode::kWrap ? size : 2 * (size - 1);
  index = (index % period + period) % period;
  return index < size ? index : period - index;
}

void lower_pad(Lowering& lowering) {
  const op::PadMode mode = lowering.op<op::Pad>().mode;
  const Shape& shape = lowering.output_shape();
  View x = lowering.input(0);
  Dims before = shape;
  std::vector<AxisTaps> axes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t start = op::int_at(*lowering.known_input(1), static_cast<size_t>(axis));
    const int64_t first = std::max<int64_t>(-start, 0);
    before[axis] = std::max<int64_t>(start, 0);
    x = x.sliced(axis, first,
                 std::clamp<int64_t>(shape[axis] - before[axis], 0, std::max<int64_t>(x.shape[axis] - first, 0)));
    if (mode == op::PadMode::kConstant || (start == 0 && shape[axis] == lowering.input_shape(0)[axis])) continue;
    AxisTaps& taps = axes.emplace_back(AxisTaps{axis, 1, {}});
    for (int64_t i = 0; i < shape[axis]; ++i) {
      taps.table.push_back({static_cast<int>(first + padded_index(mode, i - before[axis], x.shape[axis])), 1});
    }
  }
  if (mode != op::PadMode::kConstant) return resample_axes(lowering, axes);
  const View fill = lowering.has_input(2) ? lowering.input(2).reshaped({})->broadcast_to(shape) : View();
  const View result = lowering.temporary(lowering.result_type(x.type == DType::kFloat16), shape);
  View inside = result;
  for (int axis = 0; axis < shape.rank(); ++axis) inside = inside.sliced(axis, before[axis], x.shape[axis]);
  lowering.copy(result, fill);
  if (x.shape.count() > 0) lowering.copy(inside, x);
  lowering.set_output(result);
}

void lower_reshape(Lowering& lowering) {
  lowering.set_output(lowering.reshaped(lowering.input(0), lowering.output_shape()));
}

void lower_transpose(Lowering& lowering) {
  lowering.set_output(lowering.input(0).permuted(lowering.op<op::Transpose>().permutation));
}

void lower_expand(Lowering& lowering) { lowering.set_output(lowering.input(0).broadcast_to(lowering.output_shape())); }

void lower_slice(Lowering& lowering) {
  View view = lowering.input(0);
  const op::Slice::Ranges ranges = op::Slice::ranges(view.shape, *lowering.known_input(1), *lowering.known_input(2),
                                                     lowering.known_input(3), lowering.known_input(4));
  for (int axis = 0; axis < view.rank(); ++axis)
    view = view.sliced(axis, ranges.starts[axis], ranges.shape[axis], ranges.steps[axis]);
  lowering.set_output(view);
}

void lower_split(Lowering& lowering) {
  const View x = lowering.input(0);
  const int axis = normalize_axis(lowering.op<op::Split>().axis, x.rank());
  int64_t start = 0;
  for (size_t i = 0; i < lowering.node().outputs.size(); start += lowering.output_shape(i++)[axis]) {
    lowering.set_output(x.sliced(axis, start, lowering.output_shape(i)[axis]), i);
  }
}

void lower_concat(Lowering& lowering) {
  std::vector<View> parts(lowering.node().inputs.size());
  bool all_halves = true;
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = lowering.input(i);
    all_halves &= parts[i].type == DType::kFloat16;
  }
  const View result = lowering.temporary(lowering.result_type(all_halves), lowering.output_shape());
  const int axis = normalize_axis(lowering.op<op::Concat>().axis, result.rank());
  int64_t start = 0;
  for (const View& part : parts) {
    lowering.copy(result.sliced(axis, start, part.shape[axis]), part);
    start += part.shape[axis];
  }
  lowering.set_output(result);
}

void lower_gather(Lowering& lowering) {
  const int axis = normalize_axis(lowering.op<op::Gather>().axis, lowering.input_shape(0).rank());
  const int64_t size = lowering.input_shape(0)[axis];
  if (const Tensor* known = lowering.known_input(1); known != nullptr && known->size() == 1) {
    const int64_t index = op::int_at(*known, 0);
    if (index >= -size && index < size) {
      return lowering.set_output(
          *lowering.input(0).sliced(axis, (index + size) % size, 1).reshaped(lowering.output_shape()));
    }
  }
  const View x = lowering.dense(lowering.input(0));
  const View indices = lowering.dense(lowering.input(1));
  const View result = lowering.temporary(x.type, lowering.output_shape());
  const Gather step = {indices.type,
                       x.count(0, axis),
                       x.size(axis),
                       indices.count(0, indices.rank()),
                       static_cast<int>(lowering.node_index()) + 1,
                       x.shape.count(axis + 1, x.rank()) * static_cast<int64_t>(size_of(x.type))};
  lowering.add({.kind = Step::kGather, .gather = step}, {result, x, indices, lowering.fault_flag()});
  lowering.set_output(result);
}

constexpr OperatorRule kRules[] = {
    {&kOpKind<op::Reshape>, lower_reshape, accepts_all},   {&kOpKind<op::Squeeze>, lower_reshape, accepts_all},
    {&kOpKind<op::Unsqueeze>, lower_reshape, accepts_all}, {&kOpKind<op::Transpose>, lower_transpose, accepts_all},
    {&kOpKind<op::Expand>, lower_expand, accepts_all},     {&kOpKind<op::Slice>, lower_slice, accepts_all},
    {&kOpKind<op::Split>, lower_split, accepts_all},       {&kOpKind<op::Concat>, lower_concat, accepts_all},
    {&kOpKind<op::Gather>, lower_gather, accepts_all},     {&kOpKind<op::Pad>, lower_pad, accepts_pad},
    {&kOpKind<op::Resize>, lower_resize, accepts_resize},
};

}  // namespace

std::span<const OperatorRule> movement_rules() { return kRules; }

View pad_last_axis(Lowering& lowering, const View& view, int size, DType type) {
  if (size == view.size(-1)) return lowering.dense(view, type);
  AxisTaps axis = {view.rank() - 1, 1, Taps(static_cast<size_t>(size))};
  for (int i = 0; i < view.size(-1); ++i) axis.table[static_cast<size_t>(i)] = {i, 1};
  return resample(lowering, view, {&axis, 1}, type);
}

}  // namespace oarlock::cuda
