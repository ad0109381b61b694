// Moves each transpose later in the graph until it meets its inverse. This is what turns a channels-first model,
// imported with transposes around every image operator, into a channels-last one.
#include <algorithm>

#include "core/graph/ops/image.h"
#include "core/graph/ops/linear.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/reduction.h"
#include "core/passes/optimize.h"

namespace oarlock::passes {
namespace {

// A value seen as a transpose of `source`: its axis i is the source's axis permutation[i].
struct Transposed {
  ValueId source;
  Dims permutation;

  int rank() const { return permutation.rank(); }
  int64_t source_axis(int64_t axis) const { return permutation[normalize_axis(axis, rank())]; }
  bool is_channels_first() const { return rank() >= 3 && permutation == channels_first_permutation(rank()); }
};

std::optional<Transposed> match_transposed(const Rewriter& rewriter, ValueId value) {
  const Node* node = rewriter.producer<op::Transpose>(value);
  if (node == nullptr) return std::nullopt;
  Dims permutation = node->op.as<op::Transpose>()->permutation;
  if (permutation.empty()) return std::nullopt;
  for (int64_t& axis : permutation) axis = normalize_axis(axis, permutation.rank());
  return Transposed{node->inputs[0], permutation};
}

Dims inverse_of(const Dims& permutation) {
  Dims inverse = permutation;
  for (int axis = 0; axis < permutation.rank(); ++axis) inverse[static_cast<int>(permutation[axis])] = axis;
  return inverse;
}

// Transposes `value`, merging with a transpose that made it.
ValueId permute(Rewriter& rewriter, ValueId value, Dims permutation) {
  if (const auto inner = match_transposed(rewriter, value)) {
    for (int64_t& axis : permutation) axis = inner->source_axis(axis);
    value = inner->source;
  }
  return std::is_sorted(permutation.begin(), permutation.end()) ? value : rewriter.transpose(value, permutation);
}

bool is_single_element(const Rewriter& rewriter, ValueId value) {
  const TensorType type = rewriter.type(value);
  return type.is_known() && type.shape->count() == 1;
}

class Sinker {
 public:
  Sinker(Rewriter& rewriter, const Node& node) : rewriter_(rewriter), node_(node), inputs_(node.inputs) {}

  void run() {
    if (node_.op.is<op::Binary>() || node_.op.is<op::Where>() || node_.op.is<op::Concat>()) return through_join();
    if (node_.op.is<op::MatMul>()) return into_matmul();
    const auto transposed = match_transposed(rewriter_, node_.input(0));
    if (!transposed) return;
    inputs_[0] = transposed->source;
    if (const auto self = match_transposed(rewriter_, node_.outputs[0])) {
      rewriter_.replace(node_.outputs[0], permute(rewriter_, self->source, self->permutation));
    } else if (node_.op.is<op::ShapeOf>()) {
      const ValueId shape = rewriter_.add(op::ShapeOf{}, inputs_);
      const ValueId order = rewriter_.ints(transposed->permutation.span());
      rewriter_.replace(node_.outputs[0], rewriter_.add(op::Gather{}, {shape, order}));
    } else if (node_.op.is<op::Unary>() || node_.op.is<op::Cast>()) {
      rebuild(node_.op, transposed->permutation);
    } else if (transposed->is_channels_first()) {
      through_axes(*transposed);
    }
  }

 private:
  // Runs `op` on inputs_, and transposes its results.
  void rebuild(const Op& op, const Dims& permutation) {
    const std::vector<ValueId> results = rewriter_.add(op, inputs_, node_.outputs.size());
    for (size_t i = 0; i < results.size(); ++i) {
      rewriter_.replace(node_.outputs[i], permute(rewriter_, results[i], permutation));
    }
  }

  // Operators that combine several tensors position by position.
  void through_join() {
    const std::optional<Shape> shape = rewriter_.type(node_.outputs[0]).shape;
    if (!shape) return;
    std::optional<Transposed> chosen;
    for (const ValueId input : inputs_) {
      if (!rewriter_.type(input).shape) return;
      const auto transposed = match_transposed(rewriter_, input);
      if (!chosen && transposed && transposed->rank() == shape->rank()) chosen = transposed;
    }
    if (!chosen) return;
    // A new transpose is worth adding only where it keeps images channels-last. With three axes the tensor is
    // more likely a sequence of patches, which the layers after it want as it is.
    const bool is_image = chosen->is_channels_first() && chosen->rank() > 3;
    const auto is_free = [&](ValueId input) {
      const auto transposed = match_transposed(rewriter_, input);
      return rewriter_.constant_of(input).defined() || is_single_element(rewriter_, input) ||
             (transposed && transposed->permutation == chosen->permutation);
    };
    if (!is_image && !std::all_of(inputs_.begin(), inputs_.end(), is_free)) return;

    for (ValueId& input : inputs_) {
      if (is_single_element(rewriter_, input)) continue;
      std::vector<int64_t> lead;
      for (int axis = 0; axis < chosen->rank() - rewriter_.rank(input); ++axis) lead.push_back(axis);
      if (!lead.empty()) input = rewriter_.add(op::Unsqueeze{}, {input, rewriter_.ints(lead)});
      input = permute(rewriter_, input, inverse_of(chosen->permutation));
    }
    const auto* concat = node_.op.as<op::Concat>();
    rebuild(concat != nullptr ? Op(op::Concat{chosen->source_axis(concat->axis)}) : node_.op, chosen->permutation);
  }

  // A swap of the last two axes is a flag of the product.
  void into_matmul() {
    const auto transposed = match_transposed(rewriter_, inputs_[op::kWeightInput]);
    if (!transposed || transposed->rank() < 2) return;
    Dims order = transposed->permutation;
    std::swap(order[order.rank() - 2], order.back());
    if (!std::is_sorted(order.begin(), order.end())) return;
    op::MatMul matmul = *node_.op.as<op::MatMul>();
    matmul.transpose_b = !matmul.transpose_b;
    inputs_[op::kWeightInput] = transposed->source;
    rewriter_.replace(node_.outputs[0], rewriter_.add(matmul, inputs_));
  }

  // Points a constant list of axes at the source, and returns the new list. Empty if it is not a constant.
  std::vector<int64_t> redirect_axes(size_t input, const Transposed& transposed) {
    const Tensor constant = rewriter_.constant_of(node_.input(input));
    if (!constant.defined()) return {};
    std::vector<int64_t> axes = constant.to_ints();
    for (int64_t& axis : axes) axis = transposed.source_axis(axis);
    inputs_[input] = rewriter_.ints(axes);
    return axes;
  }

  // Operators that name their axes.
  void through_axes(const Transposed& transposed) {
    const Dims& permutation = transposed.permutation;
    if (const auto* split = node_.op.as<op::Split>()) {
      rebuild(op::Split{transposed.source_axis(split->axis)}, permutation);
    } else if (const auto* softmax = node_.op.as<op::Softmax>()) {
      rebuild(op::Softmax{transposed.source_axis(softmax->axis), softmax->log}, permutation);
    } else if (const auto* gather = node_.op.as<op::Gather>()) {
      const std::optional<Shape> indices = rewriter_.type(inputs_[1]).shape;
      if (indices && indices->rank() == 1) rebuild(op::Gather{transposed.source_axis(gather->axis)}, permutation);
    } else if (const auto* resize = node_.op.as<op::Resize>()) {
      op::Resize moved = *resize;
      for (int64_t& axis : moved.axes) axis = transposed.source_axis(axis);
      rebuild(moved, permutation);
    } else if (const auto* reshape = node_.op.as<op::Reshape>()) {
      through_reshape(*reshape);
    } else if (node_.op.is<op::Slice>()) {
      if (!redirect_axes(3, transposed).empty()) rebuild(node_.op, permutation);
    } else if (node_.op.is<op::Pad>()) {
      const Dims inverse = inverse_of(permutation);
      std::vector<int64_t> order(inverse.begin(), inverse.end());
      for (const int64_t axis : inverse) order.push_back(axis + inverse.rank());
      inputs_[1] = rewriter_.add(op::Gather{}, {inputs_[1], rewriter_.ints(order)});
      rebuild(node_.op, permutation);
    } else if (const auto* reduce = node_.op.as<op::Reduce>()) {
      const std::vector<int64_t> axes = redirect_axes(1, transposed);
      if (!axes.empty()) rebuild(node_.op, reduce->keep_dims ? permutation : without(permutation, axes));
    }
  }

  // A reshape of the spatial axes alone, as vision transformers have between images and sequences of patches.
  void through_reshape(const op::Reshape& reshape) {
    const Shape from = *rewriter_.type(node_.inputs[0]).shape;
    std::optional<Shape> to = rewriter_.type(node_.outputs[0]).shape;
    const Tensor asked = rewriter_.constant_of(node_.inputs[1]);
    if (!to || to->rank() < 3 || !asked.defined() || from[1] <= 0 || (*to)[1] != from[1]) return;
    const bool copies_batch = reshape.zero_copies_axis && asked.to_ints()[0] == 0;
    if (!copies_batch && (from[0] == kUnknownDim || (*to)[0] != from[0])) return;
    // An unknown size has to be the one that is inferred, and a 0 would now copy another axis.
    for (int axis = 2; axis < to->rank(); ++axis) {
      if ((*to)[axis] == 0 || ((*to)[axis] == kUnknownDim && asked.to_ints()[static_cast<size_t>(axis)] != -1)) return;
    }
    (*to)[0] = 0;
    std::rotate(to->begin() + 1, to->begin() + 2, to->end());
    inputs_[1] = rewriter_.ints(to->span());
    rebuild(op::Reshape{}, channels_first_permutation(to->rank()));
  }

  // What is left of a permutation once the source has lost `axes`.
  static Dims without(const Dims& permutation, const std::vector<int64_t>& axes) {
    const auto is_kept = [&](int64_t axis) { return std::find(axes.begin(), axes.end(), axis) == axes.end(); };
    Dims rest;
    for (const int64_t axis : permutation) {
      if (!is_kept(axis)) continue;
      rest.push_back(std::count_if(permutation.begin(), permutation.end(),
                                   [&](int64_t other) { return other < axis && is_kept(other); }));
    }
    return rest;
  }

  Rewriter& rewriter_;
  const Node& node_;
  std::vector<ValueId> inputs_;
};

}  // namespace

void sink_transposes(Rewriter& rewriter, const Node& node) { Sinker(rewriter, node).run(); }

}  // namespace oarlock::passes
