// Operators that make, move or relabel elements.
#include "core/graph/ops/movement.h"

#include "core/graph/formulas.h"
#include "core/graph/ops/numeric.h"
#include "core/import/tensorflow/call.h"

namespace oarlock::tensorflow {
namespace {

Term wide(Call& call, size_t input) { return call.input(input).cast(DType::kInt64); }
Term as_scalar(Term x) { return x.reshape(Dims()); }
Term as_index(Call& call, Term x) { return x.cast(call.dtype("out_type", DType::kInt32)); }

Term shapes(Call& call) {
  Terms results;
  for (const Term& x : call.inputs()) results.push_back(as_index(call, x.shape()));
  return call.set_outputs(results);
}

Term broadcast_shapes(Call& call) {
  const auto hollow = [&](size_t input) { return call.input(0).scalar(0, DType::kBool).expand(call.input(input)); };
  return hollow(0).expand(call.input(1)).shape().cast(call.input(0).dtype());
}

Term range(Call& call) { return call.input(0).apply(op::Range{}, {call.input(1), call.input(2)}); }

Term linear_space(Call& call) {
  const Term start = call.input(0);
  const Term steps = larger(wide(call, 2) - 1, 1).cast(start.dtype());
  return start + count_to(wide(call, 2)).cast(start.dtype()) * ((call.input(1) - start) / steps);
}

Term empty(Call& call) {
  call.ignore({"init"});
  return call.input(0).scalar(0, call.dtype("dtype")).expand(call.input(0));
}

Term squeeze(Call& call) {
  const Dims axes = call.dims("squeeze_dims");
  return axes.empty() ? call.input(0).apply(op::Squeeze{}) : call.input(0).squeeze(axes);
}

Term concatenate(Call& call) {
  const bool is_axis_last = call.node().op == "ConcatV2";
  require(call.input_count() > 1, "it needs tensors and an axis");
  const size_t last = call.input_count() - 1;
  return join(is_axis_last ? call.inputs(0, last) : call.inputs(1),
              call.constant_integer(is_axis_last ? last : 0, "axis"));
}

Term parallel_concatenate(Call& call) {
  call.ignore({"shape"});
  return join(call.inputs(), 0);
}

Term pack(Call& call) {
  const int64_t axis = call.integer("axis");
  Terms parts = call.inputs();
  for (Term& part : parts) part = part.unsqueeze({axis});
  return join(parts, axis);
}

size_t part_count(Call& call, std::string_view attribute) {
  constexpr int64_t kMostParts = 1 << 20;
  const int64_t count = call.integer(attribute);
  require(count > 0 && count <= kMostParts, "its number of outputs is out of range");
  return static_cast<size_t>(count);
}

Term unpack(Call& call) {
  const int64_t axis = call.integer("axis");
  Terms parts = call.input(0).apply(op::Split{axis}, {}, part_count(call, "num"));
  for (Term& part : parts) part = part.squeeze({axis});
  return call.set_outputs(parts);
}

Term split(Call& call) {
  return call.set_outputs(
      call.input(1).apply(op::Split{call.constant_integer(0, "axis")}, {}, part_count(call, "num_split")));
}

// One size may be -1, for the rest.
Term split_by_sizes(Call& call) {
  const Term x = call.input(0);
  const int64_t axis = call.constant_integer(2, "axis");
  Term sizes = wide(call, 1);
  const Term is_rest = less(sizes, 0);
  if (is_rest.cast(DType::kInt64).sum(0).number() != 0.0)
    sizes = where(is_rest, x.size(axis) - larger(sizes, 0).sum(0), sizes);
  return call.set_outputs(x.apply(op::Split{axis}, {sizes}, part_count(call, "num_split")));
}

Term slice(Call& call) {
  const Term starts = wide(call, 1);
  const Term sizes = wide(call, 2);
  return call.input(0).apply(op::Slice{},
                             {starts, where(less(sizes, 0), as_scalar(starts.ints({INT64_MAX})), starts + sizes)});
}

// Python's x[...]. Axes after an ellipsis are counted from the end, so x's rank need not be known.
Term strided_slice(Call& call) {
  Term x = call.input(0);
  const Terms bounds = {wide(call, 1), wide(call, 2), wide(call, 3)};
  const int entries = static_length(bounds[2].static_count() == kUnknownDim ? bounds[0] : bounds[2]);
  const int64_t masks[] = {call.integer("begin_mask"), call.integer("end_mask"), call.integer("ellipsis_mask"),
                           call.integer("new_axis_mask"), call.integer("shrink_axis_mask")};
  enum Mask : uint8_t { kOpenStart, kOpenEnd, kEllipsis, kNewAxis, kShrink };
  const auto has = [&](Mask mask, int entry) { return ((masks[mask] >> entry) & 1) != 0; };
  const Term highest = x.ints({INT64_MAX});
  const Term lowest = x.ints({INT64_MIN});

  Terms starts, ends, steps;
  Dims axes, dropped, added;
  int64_t axis = 0;
  int64_t output_axis = 0;
  for (int i = 0; i < entries; ++i) {
    if (has(kEllipsis, i)) {
      axis = output_axis = 0;
      for (int later = i + 1; later < entries; ++later) {
        axis -= has(kNewAxis, later) ? 0 : 1;
        output_axis -= has(kShrink, later) && !has(kNewAxis, later) ? 0 : 1;
      }
      continue;
    }
    if (has(kNewAxis, i)) {
      added.push_back(output_axis++);
      continue;
    }
    Term start = bounds[0].slice(0, i, i + 1);
    Term end = bounds[1].slice(0, i, i + 1);
    Term step = bounds[2].slice(0, i, i + 1);
    if (has(kShrink, i)) {
      dropped.push_back(axis);
      end = where(equal(start, -1), highest, start + 1);
      step = x.ints({1});
    } else {
      ++output_axis;
      if (has(kOpenStart, i)) start = where(less(step, 0), highest, 0);
      if (has(kOpenEnd, i)) end = where(less(step, 0), lowest, highest);
    }
    if (!has(kOpenStart, i) || !has(kOpenEnd, i) || has(kShrink, i) || step.number() != 1.0) {
      starts.push_back(start);
      ends.push_back(end);
      steps.push_back(step);
      axes.push_back(axis);
    }
    ++axis;
  }
  if (!axes.empty()) x = x.apply(op::Slice{}, {join(starts, 0), join(ends, 0), x.ints(axes.span()), join(steps, 0)});
  if (!dropped.empty()) x = x.squeeze(dropped);
  return added.empty() ? x : x.unsqueeze(added);
}

Term reverse(Call& call) {
  Term x = call.input(0);
  for (const int64_t axis : call.constant_dims(1, "axes")) x = x.slice(axis, -1, INT64_MIN, -1);
  return x;
}

Term roll(Call& call) {
  Term x = call.input(0);
  int64_t entry = 0;
  for (const int64_t axis : call.constant_dims(2, "axes")) {
    x = x.gather((count_to(x.size(axis)) - wide(call, 1).flat().at(entry++)) % x.size(axis), axis);
  }
  return x;
}

// From [axes, 2] to the IR's order.
Term flat_pads(Term pads) { return pads.cast(DType::kInt64).transpose({1, 0}).flat(); }

Term pad(Call& call) {
  return call.input(0).apply(op::Pad{}, {flat_pads(call.input(1)), call.input_count() > 2 ? call.input(2) : Term()});
}

Term mirror_pad(Call& call) {
  Term x = call.input(0);
  if (call.choice("mode", {"REFLECT", "SYMMETRIC"}) == 0)
    return x.apply(op::Pad{op::PadMode::kReflect}, {flat_pads(call.input(1))});
  const Term pads = wide(call, 1);
  for (int axis = 0; axis < static_length(pads) / 2; ++axis) {
    const Term both = pads.at(axis);
    if (both.sum(0).number() == 0.0) continue;
    const Term size = x.size(axis);
    const Term positions = count_to(size + both.sum(0)) - both.at(0);
    x = x.gather(smaller(larger(positions, -1 - positions), 2 * size - 1 - positions), axis);
  }
  return x;
}

int64_t block_size(Call& call) {
  const int64_t block = call.integer("block_size");
  require(block > 0 && block <= INT16_MAX, "block_size is out of range");
  return block;
}

template <bool kToSpace>
Term move_depth(Call& call) {
  const bool is_first = is_channels_first(call);
  const int64_t block = block_size(call);
  const Term x = is_first ? call.input(0).channels_last(4) : call.input(0).reshape({0, 0, 0, 0});
  // A block's columns stay next to their channels, so only its rows move.
  const Term height = kToSpace ? x.size(1) * block : x.size(1) / block;
  const Term width = kToSpace ? x.size(2) * block : x.size(2) / block;
  const Term depth = kToSpace ? x.size(3) / (block * block) : x.size(3) * (block * block);
  const Term parts = kToSpace ? x.reshape({0, 0, 0, block, -1})
                              : x.reshape(x.ints({x.size(0), height, block, width, x.size(3) * block}));
  const Term y = parts.transpose({0, 1, 3, 2, 4}).reshape(x.ints({x.size(0), height, width, depth}));
  return is_first ? y.channels_first(4) : y;
}

// The older operators have a square block in an attribute, and the newer have its shape as input 1.
Dims block_shape(Call& call) {
  const Dims block = call.input_count() == 2 ? Dims::filled(2, block_size(call)) : call.constant_dims(1, "block shape");
  for (const int64_t size : block) require(size > 0, "its block is empty");
  return block;
}

// Pads, or with a negative `sign` crops, the axes after the first by the call's last input.
Term pad_spatial(Call& call, Term x, int axes, int64_t sign) {
  const Term pads = wide(call, call.input_count() - 1) * sign;
  const Term rest = x.ints(Dims::filled(x.rank() - 1 - axes, 0).span());
  return x.apply(op::Pad{}, {x.ints({0, pads.at(0, 1), rest, 0, pads.at(1, 1), rest})});
}

Term space_to_batch(Call& call) {
  const Dims block = block_shape(call);
  const int axes = block.rank();
  require(call.input(0).rank() > axes, "its block has too many axes");
  const Term x = pad_spatial(call, call.input(0), axes, 1);
  Terms split_sizes = {x.size(0)};
  Dims order;
  for (int i = 0; i < axes; ++i) {
    split_sizes.push_back(x.ints({x.size(1 + i) / block[i], block[i]}));
    order.push_back(2 + 2 * i);
  }
  split_sizes.push_back(x.count(1 + axes));
  order.push_back(0);
  for (int i = 0; i <= axes; ++i) order.push_back(1 + 2 * i);
  const Term shape =
      x.ints({x.size(0) * block.count(), x.sizes(1, 1 + axes) / x.ints(block.span()), x.sizes(1 + axes)});
  return x.reshape(join(split_sizes, 0)).transpose(order).reshape(shape);
}

Term batch_to_space(Call& call) {
  if (const Term direct = dilated_convolution(call)) return direct;
  const Dims block = block_shape(call);
  const int axes = block.rank();
  const Term x = call.input(0);
  require(x.rank() > axes, "its block has too many axes");
  const Term batch = x.size(0) / block.count();
  Dims order = {axes};
  for (int i = 0; i < axes; ++i) {
    order.push_back(axes + 1 + i);
    order.push_back(i);
  }
  order.push_back(2 * axes + 1);
  const Term moved =
      x.reshape(x.ints({x.ints(block.span()), batch, x.sizes(1, 1 + axes), x.count(1 + axes)})).transpose(order);
  return pad_spatial(
      call, moved.reshape(x.ints({batch, x.sizes(1, 1 + axes) * x.ints(block.span()), x.sizes(1 + axes)})), axes, -1);
}

constexpr Conversion kConversions[] = {
    {"BatchToSpace", batch_to_space},
    {"BatchToSpaceND", batch_to_space},
    {"BroadcastArgs", broadcast_shapes},
    {"BroadcastTo", [](Call& call) { return call.input(0).expand(call.input(1)); }},
    {"Concat", concatenate},
    {"ConcatV2", concatenate},
    {"DepthToSpace", move_depth<true>},
    {"Empty", empty},
    {"ExpandDims", [](Call& call) { return call.input(0).apply(op::Unsqueeze{}, {call.input(1).flat()}); }},
    {"Fill", [](Call& call) { return call.input(1).expand(call.input(0)); }},
    {"LinSpace", linear_space},
    {"MirrorPad", mirror_pad},
    {"OnesLike", [](Call& call) { return filled(call.input(0), 1, call.input(0).shape()); }},
    {"Pack", pack},
    {"Pad", pad},
    {"PadV2", pad},
    {"ParallelConcat", parallel_concatenate},
    {"Range", range},
    {"Rank", [](Call& call) { return as_index(call, as_scalar(call.input(0).shape().size(0))); }},
    {"Reshape", [](Call& call) { return call.input(0).reshape(call.input(1).flat()); }},
    {"ReverseV2", reverse},
    {"Roll", roll},
    {"Shape", shapes},
    {"ShapeN", shapes},
    {"Size", [](Call& call) { return as_index(call, as_scalar(call.input(0).count())); }},
    {"Slice", slice},
    {"SpaceToBatch", space_to_batch},
    {"SpaceToBatchND", space_to_batch},
    {"SpaceToDepth", move_depth<false>},
    {"Split", split},
    {"SplitV", split_by_sizes},
    {"Squeeze", squeeze},
    {"StridedSlice", strided_slice},
    {"Tile", [](Call& call) { return tile(call.input(0), call.input(1)); }},
    {"Transpose", [](Call& call) { return call.input(0).transpose(call.constant_dims(1, "permutation")); }},
    {"Unpack", unpack},
    {"VariableShape", shapes},
    {"ZerosLike", [](Call& call) { return filled(call.input(0), 0, call.input(0).shape()); }},
};

}  // namespace

std::span<const Conversion> movement_conversions() { return kConversions; }

}  // namespace oarlock::tensorflow
