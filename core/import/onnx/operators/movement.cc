#include "core/graph/ops/movement.h"

#include <array>

#include "core/graph/formulas.h"
#include "core/graph/ops/indexing.h"
#include "core/graph/ops/numeric.h"
#include "core/import/onnx/operator_table.h"
#include "core/import/onnx/operators/shared.h"

namespace oarlock::onnx {

Term as_matrix(Term x, int64_t axis) {
  if (x.type().shape && axis != x.rank()) axis = normalize_axis(axis, x.rank());
  if (axis == 1) return x.reshape({0, -1});
  return x.reshape(x.ints({x.count(0, axis), x.count(axis)}));
}

namespace {

Term constant(SourceNode& node) {
  support(!node.has("value_string") && !node.has("value_strings"), "the element type string is not supported");
  if (node.has("value_int")) return node.constant(Tensor::scalar(node.integer("value_int")));
  if (node.has("value_float")) return node.constant(Tensor::scalar(node.real("value_float")));
  if (node.has("value_ints")) return node.constant(Tensor::from_ints(node.integers("value_ints")));
  if (node.has("value_floats")) {
    const std::span<const float> values = node.reals("value_floats");
    return node.constant(Tensor::from({std::ssize(values)}, values));
  }
  const Tensor value = node.tensor(node.has("sparse_value") ? "sparse_value" : "value");
  require(value.defined(), "it has no value");
  return node.constant(value);
}

Term constant_of_shape(SourceNode& node) {
  const Tensor value = node.has("value") ? node.tensor("value") : Tensor::scalar(0.0F);
  return node.constant(value.reshaped({})).expand(node.input(0));
}

Term shape(SourceNode& node) {
  if (!node.has("start") && !node.has("end")) return node.input(0).shape();
  return node.input(0).sizes(node.integer("start", 0), node.integer("end", INT64_MAX));
}

Term size(SourceNode& node) { return node.input(0).count().reshape(Dims()); }
Term reshape(SourceNode& node) {
  return node.input(0).reshape(node.ints_or_input("shape", 1), !node.flag("allowzero"));
}
Term flatten(SourceNode& node) { return as_matrix(node.input(0), node.integer("axis", 1)); }
Term unsqueeze(SourceNode& node) { return node.input(0).apply(op::Unsqueeze{}, {node.ints_or_input("axes", 1)}); }
Term transpose(SourceNode& node) { return node.input(0).apply(op::Transpose{node.dims("perm")}); }
Term expand(SourceNode& node) { return node.input(0).expand(node.input(1)); }
Term gather(SourceNode& node) { return node.input(0).gather(node.input(1), node.integer("axis", 0)); }
Term bit_cast(SourceNode& node) { return node.input(0).apply(op::BitCast{node.dtype("to")}); }

Term squeeze(SourceNode& node) {
  const Term axes = node.ints_or_input("axes", 1);
  return node.input(0).apply(op::Squeeze{}, {axes && axes.static_count() != 0 ? axes : Term()});
}

Term concatenate(SourceNode& node) {
  // PyTorch writes an empty tensor of shape [0] for "nothing yet", whatever the other inputs' rank.
  std::vector<Term> parts;
  for (const Term& part : node.inputs()) {
    if (!part.has_rank(1) || part.static_size(0) != 0) parts.push_back(part);
  }
  return join(parts.empty() ? node.inputs() : parts, node.integer("axis"));
}

Term split(SourceNode& node) {
  const auto outputs = static_cast<int64_t>(node.output_count());
  require(node.integer("num_outputs", outputs) == outputs, "num_outputs is not the number of its outputs");
  const Term sizes = node.ints_or_input("split", 1);
  const std::vector<Term> parts = node.input(0).apply(
      op::Split{node.integer("axis", 0)}, {sizes && sizes.static_count() != 0 ? sizes : Term()}, node.output_count());
  node.set_outputs(parts);
  return parts[0];
}

Term slice(SourceNode& node) {
  return node.input(0).apply(op::Slice{}, {node.ints_or_input("starts", 1), node.ints_or_input("ends", 2),
                                           node.ints_or_input("axes", 3), node.input(4)});
}

// One entry for each axis of x: `values` at `axes`, and zero elsewhere.
Term spread_over_axes(Term x, Term axes, Term values) {
  return values.scalar(0).expand(x.shape().shape()).apply(op::ScatterElements{}, {axes, values});
}

Term pad(SourceNode& node) {
  const Term x = node.input(0);
  Term pads = node.ints_or_input("pads", 1).flat();
  if (const Term axes = node.input(3)) {
    const Term starts = spread_over_axes(x, axes, pads.slice(0, 0, axes.size(0)));
    pads = x.ints({starts, spread_over_axes(x, axes, pads.slice(0, axes.size(0), INT64_MAX))});
  }
  const Term fill = node.has("value") ? x.scalar(node.real("value")) : node.input(2);
  using enum op::PadMode;
  const auto mode = node.option<op::PadMode>(
      "mode", {{"constant", kConstant}, {"reflect", kReflect}, {"edge", kEdge}, {"wrap", kWrap}});
  return x.apply(op::Pad{mode}, {pads, fill && fill.static_count() != 0 ? fill : Term()});
}

Term center_crop_pad(SourceNode& node) {
  const Term x = node.input(0);
  const Term axes = node.has("axes") ? x.ints(node.integers("axes")) : trailing_axes(x, 0);
  const Term growth = spread_over_axes(x, axes, x.ints({node.input(1)}) - x.shape().gather(axes));
  const Term before = growth / 2;
  return x.apply(op::Pad{}, {x.ints({before, growth - before})});
}

// Gives each axis a neighbour of size 1 in front, expands those, and merges the pairs.
Term tile(SourceNode& node) { return oarlock::tile(node.input(0), node.input(1)); }

int64_t block_size(SourceNode& node) {
  const int64_t block = node.integer("blocksize");
  require(block > 0 && block <= INT32_MAX, "blocksize is out of range");
  return block;
}

Term depth_to_space(SourceNode& node) {
  const Term x = node.input(0);
  const int64_t block = block_size(node);
  const Term channels = x.size(1) / (block * block);
  const Term moved =
      node.choice("mode", {"DCR", "CRD"}) == 0
          ? x.reshape(x.ints({x.size(0), block, block, channels, x.sizes(2)})).transpose({0, 3, 4, 1, 5, 2})
          : x.reshape(x.ints({x.size(0), channels, block, block, x.sizes(2)})).transpose({0, 1, 4, 2, 5, 3});
  return moved.reshape(x.ints({x.size(0), channels, x.sizes(2) * block}));
}

Term space_to_depth(SourceNode& node) {
  const Term x = node.input(0);
  const int64_t block = block_size(node);
  const Term blocks = x.reshape(x.ints({x.sizes(0, 2), x.size(2) / block, block, x.size(3) / block, block}));
  const Term moved =
      blocks.transpose(node.choice("mode", {"DCR", "CRD"}) == 0 ? Dims{0, 3, 5, 1, 2, 4} : Dims{0, 1, 3, 5, 2, 4});
  return moved.reshape(x.ints({x.size(0), x.size(1) * (block * block), x.sizes(2) / block}));
}

constexpr auto kOperators = std::to_array<Operator>({
    {"BitCast", bit_cast},
    {"CenterCropPad", center_crop_pad},
    {"Concat", concatenate},
    {"Constant", constant},
    {"ConstantOfShape", constant_of_shape},
    {"DepthToSpace", depth_to_space},
    {"Expand", expand},
    {"Flatten", flatten},
    {"Gather", gather},
    {"Pad", pad},
    {"Reshape", reshape},
    {"Shape", shape},
    {"Size", size},
    {"Slice", slice},
    {"SpaceToDepth", space_to_depth},
    {"Split", split},
    {"Squeeze", squeeze},
    {"Tile", tile},
    {"Transpose", transpose},
    {"Unsqueeze", unsqueeze},
});

}  // namespace

std::span<const Operator> movement_operators() { return kOperators; }

}  // namespace oarlock::onnx
