// Rebuilds attention from its pieces: softmax(q k' * scale + mask) v. The transposes that this leaves around it
// cancel in sink_transposes.
#include <algorithm>
#include <cmath>

#include "core/graph/ops/linear.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/reduction.h"
#include "core/passes/match.h"
#include "core/passes/optimize.h"

namespace oarlock::passes {
namespace {

using op::BinaryKind;

// Adding a fill this low to a score gives the fill, within rounding, so choosing it is the same as adding it.
constexpr double kHighestFill = -1e9;
constexpr int kMaxDepth = 4;

// One of the things that happen to the scores between the product and the softmax.
struct MaskTerm {
  const Node* node;  // An addition or a Where.
  size_t scores;     // Which of its inputs the scores are.
  double scale;      // What its result is multiplied by afterwards.
};

struct Scores {
  const Node* product = nullptr;
  double scale = 1;
  std::vector<MaskTerm> masks;
};

const op::MatMul* as_plain_product(const Node* node) {
  const auto* product = node != nullptr ? node->op.as<op::MatMul>() : nullptr;
  const bool is_plain = product != nullptr && product->activation.is_identity() && !product->transpose_a &&
                        node->input(op::kBiasInput) == kNoValue && node->input(op::kResidualInput) == kNoValue;
  return is_plain ? product : nullptr;
}

// Walks back from the softmax's input to the product. Nothing else may read what lies between.
std::optional<Scores> match_scores(const Rewriter& rewriter, ValueId value, Scores found, int depth) {
  const Node* node = rewriter.producer(value);
  if (node == nullptr || rewriter.uses(value) != 1) return std::nullopt;
  if (as_plain_product(node) != nullptr) {
    found.product = node;
    return found;
  }
  if (depth == 0) return std::nullopt;
  if (const auto scaled = match_scaled(rewriter, value)) {
    found.scale *= scaled->scalar;
    return scaled->scalar > 0 ? match_scores(rewriter, scaled->value, found, depth - 1) : std::nullopt;
  }
  const bool is_choice = node->op.is<op::Where>();
  if (!is_choice && match(rewriter, value, BinaryKind::kAdd) == nullptr) return std::nullopt;
  for (size_t side = 0; side < 2; ++side) {
    if (is_choice && !(rewriter.scalar_of(node->inputs[2 - side]).value_or(0) * found.scale <= kHighestFill)) continue;
    Scores masked = found;
    masked.masks.push_back({node, is_choice ? 1 + side : side, found.scale});
    if (auto inner = match_scores(rewriter, node->inputs[masked.masks.back().scores], masked, depth - 1)) return inner;
  }
  return std::nullopt;
}

ValueId build_mask(Rewriter& rewriter, const std::vector<MaskTerm>& terms, DType dtype) {
  ValueId mask = kNoValue;
  for (const auto& [node, scores, scale] : terms) {
    std::vector<ValueId> inputs = node->inputs;
    inputs[scores] = rewriter.scalar(0, dtype);
    ValueId term = node->op.is<op::Where>() ? rewriter.add(node->op, inputs) : inputs[1 - scores];
    if (scale != 1) term = rewriter.binary(BinaryKind::kMul, term, rewriter.scalar(scale, dtype));
    mask = mask == kNoValue ? term : rewriter.binary(BinaryKind::kAdd, mask, term);
  }
  return mask;
}

// The softmax that makes `weights`. PyTorch follows it with where(isnan(w), 0, w), for rows that are wholly masked.
const Node* match_softmax(const Rewriter& rewriter, ValueId weights, int rank) {
  uint32_t readers = 1;
  if (const Node* guard = rewriter.sole_producer<op::Where>(weights)) {
    const Node* test = match(rewriter, guard->inputs[0], op::UnaryKind::kIsNan);
    weights = guard->inputs[2];
    if (test == nullptr || test->inputs[0] != weights || rewriter.scalar_of(guard->inputs[1]) != 0) return nullptr;
    readers = 2;
  }
  const Node* node = rewriter.producer<op::Softmax>(weights);
  if (node == nullptr || rewriter.uses(weights) != readers) return nullptr;
  const op::Softmax& softmax = *node->op.as<op::Softmax>();
  return !softmax.log && (softmax.axis == -1 || softmax.axis == rank - 1) ? node : nullptr;
}

// The sizes of x, with a different impossible number standing for each unknown one.
Shape symbolic_shape(const Rewriter& rewriter, ValueId x) {
  Shape shape = *rewriter.type(x).shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == kUnknownDim) shape[axis] = -2 - axis;
  }
  return shape;
}

// Computes a value that is cut and joined from x's symbolic shape; undefined if it is any other.
Tensor rearranged_shape(const Rewriter& rewriter, ValueId value, ValueId x, int depth) {
  const Node* node = rewriter.producer(value);
  if (node == nullptr || depth == 0) return rewriter.constant_of(value);
  if (node->op.is<op::ShapeOf>() && node->inputs[0] == x) return Tensor::from_ints(symbolic_shape(rewriter, x).span());
  if (!node->op.is<op::Concat>() && !node->op.is<op::Slice>()) return {};
  std::vector<Tensor> inputs;
  for (const ValueId input : node->inputs) {
    const bool is_bound = node->op.is<op::Slice>() && !inputs.empty();
    inputs.push_back(is_bound ? rewriter.constant_of(input) : rearranged_shape(rewriter, input, x, depth - 1));
    if (input != kNoValue && !inputs.back().defined()) return {};
  }
  return rewriter.evaluator()(*node, inputs)[0];
}

// PyTorch's newer exporter swaps the keys' last two axes by way of three: reshape, transpose, reshape. Returns the
// keys, or kNoValue.
ValueId match_swap_through_three_axes(const Rewriter& rewriter, ValueId value) {
  const Node* last = rewriter.producer<op::Reshape>(value);
  // An importer may follow a reshape with another that only states the sizes that it knows.
  const Node* earlier = last != nullptr ? rewriter.producer<op::Reshape>(last->inputs[0]) : nullptr;
  const Node* restore = earlier != nullptr ? earlier : last;
  const Node* swap = restore != nullptr ? rewriter.producer<op::Transpose>(restore->inputs[0]) : nullptr;
  const Node* merge = swap != nullptr ? rewriter.producer<op::Reshape>(swap->inputs[0]) : nullptr;
  if (merge == nullptr || swap->op.as<op::Transpose>()->permutation != Dims{0, 2, 1}) return kNoValue;
  const ValueId keys = merge->inputs[0];
  if (!rewriter.type(keys).shape || rewriter.rank(keys) != 4) return kNoValue;
  const Shape k = symbolic_shape(rewriter, keys);
  const Tensor merged = rearranged_shape(rewriter, merge->inputs[1], keys, kMaxDepth);
  const Tensor restored = rearranged_shape(rewriter, restore->inputs[1], keys, kMaxDepth);
  if (merged.size() != 3 || restored.size() != 4 || Dims(merged.to_ints()).slice(1, 3) != k.slice(2, 4))
    return kNoValue;
  const Dims swapped{k[0], k[1], k[3], k[2]};
  if (earlier != nullptr) {
    const Tensor stated = rewriter.constant_of(last->inputs[1]);
    const auto agrees = [](int64_t size, int64_t expected) { return size == 0 || size == expected; };
    if (!stated.defined() || !std::ranges::equal(stated.to_ints(), swapped, agrees)) return kNoValue;
  }
  return Dims(restored.to_ints()) == swapped ? keys : kNoValue;
}

// Moves a factor of `value` into `scale`.
ValueId unscaled(const Rewriter& rewriter, ValueId value, double& scale) {
  const auto scaled = match_scaled(rewriter, value);
  if (!scaled || scaled->scalar <= 0) return value;
  scale *= scaled->scalar;
  return scaled->value;
}

int rank_or_zero(const Rewriter& rewriter, ValueId value) {
  return rewriter.type(value).shape ? rewriter.rank(value) : 0;
}

// Whether a mask is known to make the scores larger than the product does.
bool enlarges(const Rewriter& rewriter, ValueId scores, ValueId product) {
  const Shape before = *rewriter.type(product).shape;
  const Shape after = *rewriter.type(scores).shape;
  return !std::ranges::equal(before, after, [](int64_t a, int64_t b) { return a != 1 || b == 1; });
}

}  // namespace

void recognize_attention(Rewriter& rewriter, const Node& node) {
  const op::MatMul* mixing = as_plain_product(&node);
  const DType dtype = rewriter.dtype(node.outputs[0]);
  if (mixing == nullptr || mixing->transpose_b || dtype == DType::kFloat64) return;
  const int rank = rank_or_zero(rewriter, node.inputs[0]);
  const Node* softmax = rank == 3 || rank == 4 ? match_softmax(rewriter, node.inputs[0], rank) : nullptr;
  std::optional<Scores> scores = softmax ? match_scores(rewriter, softmax->inputs[0], {}, kMaxDepth) : std::nullopt;
  if (!scores) return;

  const ValueId q = unscaled(rewriter, scores->product->inputs[0], scores->scale);
  ValueId k = unscaled(rewriter, scores->product->inputs[1], scores->scale);
  const ValueId v = node.inputs[1];
  const auto has_rank = [&](ValueId value) { return rank_or_zero(rewriter, value) == rank; };
  if (!has_rank(q) || !has_rank(k) || !has_rank(v) || !std::isnormal(static_cast<float>(scores->scale)) ||
      enlarges(rewriter, softmax->inputs[0], scores->product->outputs[0])) {
    return;
  }
  if (!scores->product->op.as<op::MatMul>()->transpose_b) {
    const ValueId keys = match_swap_through_three_axes(rewriter, k);
    k = keys != kNoValue ? keys : rewriter.transpose(k, rank == 4 ? Dims{0, 1, 3, 2} : Dims{0, 2, 1});
  }

  // Projections leave the heads inside the positions, and a cache of past values has them outside.
  const Dims swap_heads{0, 2, 1, 3};
  const Node* arranging = rewriter.producer<op::Transpose>(v);
  const op::Attention attention{static_cast<float>(scores->scale),
                                arranging != nullptr && arranging->op.as<op::Transpose>()->permutation == swap_heads,
                                softmax->outputs[0] != node.inputs[0]};
  const auto arrange = [&](ValueId x, const Op& for_three_axes) {
    if (rank == 3) return rewriter.add(for_three_axes, {x, rewriter.ints({0})});
    return attention.heads_inner ? rewriter.transpose(x, swap_heads) : x;
  };
  std::vector<ValueId> inputs;
  for (const ValueId input : {q, k, v}) inputs.push_back(arrange(input, op::Unsqueeze{}));
  inputs.push_back(build_mask(rewriter, scores->masks, dtype));
  rewriter.replace(node.outputs[0], arrange(rewriter.add(attention, inputs), op::Squeeze{}));
}

}  // namespace oarlock::passes
