#include "core/backends/cpu/quantization.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/backends/cpu/operators/conv.h"
#include "core/backends/cpu/operators/quantized.h"
#include "core/backends/reference/reference.h"
#include "core/graph/ops/image.h"
#include "core/graph/ops/movement.h"
#include "core/passes/match.h"

namespace oarlock::cpu {
namespace {

using op::BinaryKind;
using op::UnaryKind;

bool is_byte(DType dtype) { return dtype == DType::kInt8 || dtype == DType::kUInt8; }

bool casts_to_bytes(const Node& node) { return node.op.is<op::Cast>() && is_byte(node.op.as<op::Cast>()->to); }

// Whether the output holds only values of the first input.
bool only_moves(const Node& node) {
  const auto* pool = node.op.as<op::Pool>();
  return node.op.kind().is_view || node.op.is<op::Transpose>() || (pool != nullptr && pool->kind == op::PoolKind::kMax);
}

// Follows `value` back through such nodes, and lists them from the last to the first.
ValueId before_moves(const Rewriter& rewriter, ValueId value, std::vector<const Node*>* moves = nullptr) {
  constexpr int kLongestChain = 16;
  for (int i = 0; i < kLongestChain && rewriter.producer(value) != nullptr && only_moves(*rewriter.producer(value));
       ++i) {
    if (moves != nullptr) moves->push_back(rewriter.producer(value));
    value = rewriter.producer(value)->inputs[0];
  }
  return value;
}

// A number that is either a constant, or a value of the graph without axes.
struct Scalar {
  double constant = 0;
  ValueId value = kNoValue;
  friend bool operator==(const Scalar&, const Scalar&) = default;
};

// bytes = clip(round(real / step) + zero, low, high)
struct Quantized {
  ValueId bytes = kNoValue;
  ValueId real = kNoValue;
  Scalar step{1};
  Scalar zero;  // If it is a value, that is of bytes.
  op::Unary clip;
  std::vector<const Node*> moves;  // What has been done to the bytes since.
};

class Recognizer {
 public:
  explicit Recognizer(const Graph& graph) {
    for (const Node& node : graph.nodes) {
      if (node.op.is<op::Cast>() || node.op.kind().is_view) may_become_integers_.insert(node.inputs[0]);
    }
  }

  void visit(Rewriter& rewriter, const Node& node) {
    rewriter_ = &rewriter;
    if (rewriter.dtype(node.outputs[0]) != DType::kFloat32) return;
    if (node.op.is<op::Conv>() || node.op.is<op::MatMul>()) return multiply_steps(node);
    if (match(rewriter, node.outputs[0], UnaryKind::kClip) != nullptr) return rectify_in_snap(node);
    if (!try_dequantize(node) && match(rewriter, node.outputs[0], BinaryKind::kMul) != nullptr &&
        !try_dequantize_dynamic(node) && !try_scale_dynamic_product(node, 0)) {
      try_scale_dynamic_product(node, 1);
    }
  }

 private:
  bool has_no_axes(ValueId value) const { return rewriter_->type(value).shape == Shape{}; }

  // The bytes that `value` is a cast of, or kNoValue.
  ValueId bytes_behind(ValueId value) const {
    const Node* cast = rewriter_->producer<op::Cast>(value);
    return cast != nullptr && is_byte(rewriter_->dtype(cast->inputs[0])) ? cast->inputs[0] : kNoValue;
  }

  // Takes from `value` a zero point that `kind` has added or subtracted.
  Scalar take_zero(ValueId& value, BinaryKind kind) const {
    if (const auto shifted = match_shifted(*rewriter_, value)) {
      value = shifted->value;
      return {kind == BinaryKind::kAdd ? shifted->scalar : -shifted->scalar};
    }
    const Node* node = match(*rewriter_, value, kind);
    if (node == nullptr || !has_no_axes(node->inputs[1]) || bytes_behind(node->inputs[1]) == kNoValue) return {};
    value = node->inputs[0];
    return {0, bytes_behind(node->inputs[1])};
  }

  std::optional<Quantized> match_bytes(ValueId bytes) const {
    Quantized found;
    found.bytes = before_moves(*rewriter_, bytes, &found.moves);
    const Node* cast = rewriter_->producer<op::Cast>(found.bytes);
    const Node* clip = cast != nullptr ? match(*rewriter_, cast->inputs[0], UnaryKind::kClip) : nullptr;
    if (clip == nullptr || rewriter_->dtype(clip->inputs[0]) != DType::kFloat32) return std::nullopt;
    found.clip = *clip->op.as<op::Unary>();
    ValueId rounded = clip->inputs[0];
    found.zero = take_zero(rounded, BinaryKind::kAdd);
    const Node* round = match(*rewriter_, rounded, UnaryKind::kRound);
    if (round == nullptr || !has_whole_range(found)) return std::nullopt;

    found.real = round->inputs[0];
    const Node* division = match(*rewriter_, found.real, BinaryKind::kDiv);
    if (const auto scaled = match_scaled(*rewriter_, found.real);
        scaled && scaled->scalar > 1e-30 && scaled->scalar < 1e30) {
      found.real = scaled->value;
      found.step = {1 / scaled->scalar};
    } else if (division != nullptr && has_no_axes(division->inputs[1])) {
      found.real = division->inputs[0];
      found.step = {0, division->inputs[1]};
    }
    return found;
  }

  // Whether the cast changes nothing, and zero is one of the levels.
  bool has_whole_range(const Quantized& found) const {
    const DType dtype = rewriter_->dtype(found.bytes);
    const double least = dtype == DType::kInt8 ? -128 : 0;
    const double low = found.clip.alpha;
    const double high = found.clip.beta;
    if (found.zero.value != kNoValue) {
      return rewriter_->dtype(found.zero.value) == dtype && low == least && high == least + 255;
    }
    const double zero = found.zero.constant;
    return least <= low && low <= zero && zero <= high && high <= least + 255 && low == std::floor(low) &&
           zero == std::floor(zero) && high == std::floor(high);
  }

  // `value` as quantised bytes less their zero point: a count of steps.
  std::optional<Quantized> match_steps(ValueId value) const {
    std::vector<const Node*> moves;
    value = before_moves(*rewriter_, value, &moves);
    const Scalar zero = take_zero(value, BinaryKind::kSub);
    const ValueId bytes = bytes_behind(value);
    std::optional<Quantized> found = bytes != kNoValue ? match_bytes(bytes) : std::nullopt;
    if (!found || found->zero != zero) return std::nullopt;
    found->moves.insert(found->moves.begin(), moves.begin(), moves.end());
    return found;
  }

  ValueId as_vector(const Scalar& scalar) const {
    const ValueId value = scalar.value != kNoValue ? scalar.value : rewriter_->scalar(scalar.constant, DType::kFloat32);
    return rewriter_->reshape(rewriter_->cast(value, DType::kFloat32), {1});
  }

  // The real numbers that the bytes stand for.
  ValueId dequantized(const Quantized& quantized) {
    ValueId& snapped = snapped_.try_emplace(quantized.bytes, kNoValue).first->second;
    if (rewriter_->producer(snapped) == nullptr) {
      Tensor limits(DType::kFloat32, {2});
      limits.data<float>()[0] = quantized.clip.alpha;
      limits.data<float>()[1] = quantized.clip.beta;
      const ValueId range = rewriter_->binary(BinaryKind::kSub, rewriter_->constant(limits), as_vector(quantized.zero));
      snapped =
          rewriter_->add(Snap{}, {quantized.real, rewriter_->add(op::Concat{}, {as_vector(quantized.step), range})});
    }
    ValueId value = snapped;
    for (size_t i = quantized.moves.size(); i-- > 0;) {
      std::vector<ValueId> inputs = quantized.moves[i]->inputs;
      inputs[0] = value;
      ValueId& moved = snapped_.try_emplace(quantized.moves[i]->outputs[0], kNoValue).first->second;
      if (rewriter_->producer(moved) == nullptr) moved = rewriter_->add(quantized.moves[i]->op, inputs);
      value = moved;
    }
    return value;
  }

  ValueId scaled_by(ValueId value, double factor) const {
    if (static_cast<float>(factor) == 1) return value;
    return rewriter_->binary(BinaryKind::kMul, value, rewriter_->scalar(factor, DType::kFloat32));
  }

  // steps * constant
  bool try_dequantize(const Node& node) {
    const auto scaled = match_scaled(*rewriter_, node.outputs[0]);
    const auto quantized = scaled ? match_steps(scaled->value) : std::nullopt;
    if (!quantized || quantized->step.value != kNoValue) return false;
    rewriter_->replace(node.outputs[0], scaled_by(dequantized(*quantized), scaled->scalar / quantized->step.constant));
    return true;
  }

  // steps * step, where the step is known only as the model runs.
  bool try_dequantize_dynamic(const Node& node) {
    const auto quantized = match_steps(node.inputs[0]);
    if (!quantized || quantized->step.value != node.inputs[1]) return false;
    rewriter_->replace(node.outputs[0], dequantized(*quantized));
    return true;
  }

  // `scale` over a step that is known only as the model runs. Most often it is that step times a constant.
  ValueId over_step(ValueId scale, ValueId step) const {
    if (const Node* product = match(*rewriter_, scale, BinaryKind::kMul)) {
      if (product->inputs[0] == step) return product->inputs[1];
      if (product->inputs[1] == step) return product->inputs[0];
    }
    return rewriter_->binary(BinaryKind::kDiv, scale, step);
  }

  // A ReLU after rounding, as PaddleSlim has it, only takes the negative levels away.
  void rectify_in_snap(const Node& node) const {
    const op::Unary& clip = *node.op.as<op::Unary>();
    const Node* snap = rewriter_->sole_producer<Snap>(node.inputs[0]);
    if (snap == nullptr || clip.alpha != 0 || clip.beta != INFINITY) return;
    const Tensor grid = rewriter_->constant_of(snap->inputs[1]).clone();
    if (!grid.defined()) return;
    grid.data<float>()[1] = 0;
    rewriter_->replace(node.outputs[0], rewriter_->add(Snap{}, {snap->inputs[0], rewriter_->constant(grid)}));
  }

  // product(steps, weights). The result is right only to float32's rounding, which a cast to integers would magnify.
  void multiply_steps(const Node& node) {
    const auto quantized = match_steps(node.inputs[op::kDataInput]);
    if (!quantized || quantized->step.value != kNoValue || may_become_integers_.contains(node.outputs[0]) ||
        !rewriter_->constant_of(node.inputs[op::kWeightInput]).defined()) {
      return;
    }
    std::vector<ValueId> inputs = node.inputs;
    inputs[op::kDataInput] = dequantized(*quantized);
    inputs[op::kWeightInput] = scaled_by(inputs[op::kWeightInput], 1 / quantized->step.constant);
    rewriter_->replace(node.outputs[0], rewriter_->add(node.op, inputs));
  }

  // product(steps, weights) * scale, where the step is known only as the model runs.
  bool try_scale_dynamic_product(const Node& node, size_t side) {
    ValueId sums = node.inputs[side];
    if (const Node* to_float = rewriter_->producer<op::Cast>(sums)) sums = to_float->inputs[0];
    if (const Node* to_int = rewriter_->producer<op::Cast>(sums);
        to_int != nullptr && rewriter_->dtype(sums) == DType::kInt32) {
      sums = to_int->inputs[0];
    }
    const Node* product = match_open_product(*rewriter_, sums);
    if (product == nullptr || product->input(op::kBiasInput) != kNoValue ||
        product->input(op::kResidualInput) != kNoValue) {
      return false;
    }
    const auto quantized = match_steps(product->inputs[op::kDataInput]);
    if (!quantized || quantized->step.value == kNoValue) return false;
    const ValueId factor = over_step(node.inputs[1 - side], quantized->step.value);
    const ValueId data = dequantized(*quantized);
    const ValueId weights = rewriter_->cast(product->inputs[op::kWeightInput], DType::kFloat32);
    rewriter_->set_node_name(product->name);
    const ValueId real = rewriter_->add(product->op, {data, weights});
    rewriter_->replace(node.outputs[0], rewriter_->binary(BinaryKind::kMul, real, factor));
    return true;
  }

  Rewriter* rewriter_ = nullptr;
  std::set<ValueId> may_become_integers_;
  std::map<ValueId, ValueId> snapped_;  // What stands for each quantised value, so that its readers share it.
};

const op::Conv* conv_of(const Op& op) { return op.is<PlanarConv>() ? &op.as<PlanarConv>()->conv : op.as<op::Conv>(); }

// Empty unless the node is a product that NarrowMatrix can compute exactly.
std::optional<WeightSteps> find_weight_steps(const Node& node, const Graph& graph) {
  const std::optional<ConstantWeights> constants = ConstantWeights::of(node, graph);
  if (!constants) return std::nullopt;
  const auto* matmul = node.op.as<op::MatMul>();
  const op::Conv* conv = conv_of(node.op);
  if (matmul != nullptr ? matmul->transpose_a || constants->weights.rank() != 2
                        : conv->groups != 1 || conv->window.rank() > 2) {
    return std::nullopt;
  }
  const MatrixSource source = constants->as_matrix(matmul == nullptr || matmul->transpose_b);
  const size_t rows = constants->weights.size() / source.rows.stride;
  return source.is_transposed ? WeightSteps::find(source, source.rows.stride, rows)
                              : WeightSteps::find(source, rows, source.rows.stride);
}

void quantize_product(Rewriter& rewriter, const Node& node) {
  if (!node.op.is<op::MatMul>() && conv_of(node.op) == nullptr) return;
  const ValueId data = node.inputs[op::kDataInput];
  const Node* snap = rewriter.producer<Snap>(before_moves(rewriter, data));
  std::optional<WeightSteps> steps = snap != nullptr ? find_weight_steps(node, rewriter.graph()) : std::nullopt;
  if (!steps) return;
  std::vector<ValueId> inputs = node.inputs;
  inputs.resize(kGridInput + 1, kNoValue);
  inputs[kGridInput] = snap->inputs[1];
  // Encoding rounds anyway. A Snap with other readers stays, unless they are surely products too.
  const bool is_dynamic = !rewriter.constant_of(snap->inputs[1]).defined();
  if (snap->outputs[0] == data && (rewriter.uses(data) == 1 || is_dynamic)) inputs[op::kDataInput] = snap->inputs[0];
  rewriter.replace(node.outputs[0], rewriter.add(QuantizedProduct{node.op, std::move(*steps)}, inputs));
}

UnaryKind activation_kind(const QuantizedProduct& quantized) {
  const op::Conv* conv = conv_of(quantized.product);
  return (conv != nullptr ? conv->activation : *activation_of(quantized.product)).kind;
}

void snap_in_epilogue(Rewriter& rewriter, const Node& node) {
  const Node* product = rewriter.sole_producer<QuantizedProduct>(node.inputs[0]);
  const Tensor grid = rewriter.constant_of(node.inputs[1]);
  if (product == nullptr || !grid.defined()) return;
  QuantizedProduct fused = *product->op.as<QuantizedProduct>();
  const UnaryKind activation = activation_kind(fused);
  if (fused.snaps.after_activation.step != 0 || (activation != UnaryKind::kIdentity && activation != UnaryKind::kClip))
    return;
  fused.snaps.after_activation = grid_at(grid.data<float>());
  rewriter.set_node_name(product->name);
  rewriter.replace(node.outputs[0], rewriter.add(std::move(fused), product->inputs));
}

// A shortcut that is added to a product's rounded result.
void add_in_epilogue(Rewriter& rewriter, const Node& node) {
  const size_t side = rewriter.precedes(node.inputs[0], node.inputs[1]) ? 1 : 0;
  const Node* product = rewriter.sole_producer<QuantizedProduct>(node.inputs[side]);
  if (product == nullptr || product->input(op::kResidualInput) != kNoValue ||
      product->op.as<QuantizedProduct>()->product.is<PlanarConv>() ||
      rewriter.type(node.inputs[0]) != rewriter.type(node.inputs[1])) {
    return;
  }
  QuantizedProduct fused = *product->op.as<QuantizedProduct>();
  const Tensor weights = rewriter.constant_of(product->inputs[op::kWeightInput]);
  // Taps are padded to whole words, which at worst doubles their depth.
  const size_t padding = weights.rank() > 2 && weights.shape()[1] % 2 != 0 ? 2 : 1;
  if (activation_kind(fused) != UnaryKind::kIdentity ||
      weights.size() / fused.weight_steps.steps.size() * padding > kMaxSnappedDepth)
    return;
  fused.snaps = {fused.snaps.after_activation, {}};
  std::vector<ValueId> inputs = product->inputs;
  inputs[op::kResidualInput] = node.inputs[1 - side];
  rewriter.set_node_name(product->name);
  rewriter.replace(node.outputs[0], rewriter.add(std::move(fused), inputs));
}

void extend_epilogue(Rewriter& rewriter, const Node& node) {
  if (node.op.is<Snap>()) return snap_in_epilogue(rewriter, node);
  if (match(rewriter, node.outputs[0], BinaryKind::kAdd) != nullptr) add_in_epilogue(rewriter, node);
}

}  // namespace

void recognize_quantization(Graph& graph) {
  if (std::ranges::none_of(graph.nodes, casts_to_bytes)) return;
  Recognizer recognizer(graph);
  Rewriter::run(graph, reference::evaluate,
                [&](Rewriter& rewriter, const Node& node) { recognizer.visit(rewriter, node); });
}

void fuse_quantization(Graph& graph) {
  if (std::ranges::none_of(graph.nodes, [](const Node& node) { return node.op.is<Snap>(); })) return;
  Rewriter::run(graph, reference::evaluate, &quantize_product);
  Rewriter::run(graph, reference::evaluate, &extend_epilogue);
}

}  // namespace oarlock::cpu
