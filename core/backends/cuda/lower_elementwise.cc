// Elementwise operators. Each joins the Map of the one before it where it can, so a chain reads and writes once.
#include <algorithm>

#include "core/backends/cuda/lowering.h"

namespace oarlock::cuda {
namespace {

using op::BinaryKind;
using op::UnaryKind;

Map::Operand operand_of(const View& view) {
  Map::Operand operand = {view.type, {}};
  for (int axis = 0; axis < view.rank(); ++axis) operand.strides[axis] = view.stride(axis);
  return operand;
}

bool is_whole(DType type) { return !is_float(type); }

// The Map that computes the node's output.
class Chain {
 public:
  Chain(Lowering& lowering, const View& start) : lowering_(lowering) { begin(start); }

  // Starts from input `index`. Call lowering.input() for the others first, since that may add actions.
  Chain(Lowering& lowering, size_t index, bool integer) : lowering_(lowering) {
    const View start = lowering.input(index);
    if (!integer && can_extend(lowering, index)) {
      planned_ = lowering.take_last_step();
      planned_.label = "Elementwise";
    } else {
      begin(start);
      map().integer = integer;
    }
  }

  // Only where storing the value in between would not have rounded it.
  static bool can_extend(Lowering& lowering, size_t index) {
    const PlannedStep* last = lowering.producer(index);
    if (last == nullptr || last->step.kind != Step::kMap || lowering.input_shape(index) != lowering.output_shape())
      return false;
    const Map& map = last->step.map;
    const DType type = map.operands[kOutput].type;
    const bool is_plain = type == DType::kFloat32 || (type == DType::kFloat16 && last->label != "Cast") ||
                          (type == DType::kBool && last->label != "Cast");
    return is_plain && !map.integer && map.operand_count + 2 <= kSlots && map.instruction_count < Map::kMaxInstructions;
  }

  void unary(const op::Unary& unary) {
    if (unary.is_identity()) return;
    map().instructions[map().instruction_count++] = {Map::kUnary, static_cast<uint8_t>(unary.kind), 0, unary.alpha,
                                                     unary.beta};
  }

  void combine(Map::Code code, BinaryKind kind, std::initializer_list<View> operands) {
    map().instructions[map().instruction_count++] = {code, static_cast<uint8_t>(kind),
                                                     static_cast<uint8_t>(map().operand_count)};
    for (const View& view : operands) {
      planned_.places[static_cast<size_t>(map().operand_count)] = view.place();
      map().operands[map().operand_count++] = operand_of(view.broadcast_to(lowering_.output_shape()));
    }
  }

  void finish(std::string_view label = {}) {
    const bool from_halves = std::any_of(map().operands + 1, map().operands + map().operand_count,
                                         [](const Map::Operand& operand) { return operand.type == DType::kFloat16; });
    const View result = lowering_.temporary(lowering_.result_type(from_halves), lowering_.output_shape());
    map().operands[kOutput] = operand_of(result);
    planned_.places[kOutput] = result.place();
    if (!label.empty()) planned_.label = label;
    lowering_.add(planned_);
    lowering_.set_output(result);
  }

 private:
  Map& map() { return planned_.step.map; }
  void begin(const View& start) {
    const View spread = start.broadcast_to(lowering_.output_shape());
    planned_.step = copy_step(spread, spread);
    planned_.places[kInput] = start.place();
  }

  Lowering& lowering_;
  PlannedStep planned_ = {};
};

DType input_dtype(const Node& node, std::span<const Value> values, size_t index) {
  return values[node.inputs[index]].type.dtype;
}

bool accepts_unary(const Node& node, std::span<const Value> values) {
  const UnaryKind kind = node.op.as<op::Unary>()->kind;
  if (kind == UnaryKind::kNot) return input_dtype(node, values, 0) == DType::kBool;
  return is_float(input_dtype(node, values, 0)) && (kind <= UnaryKind::kCos || kind == UnaryKind::kIsNan);
}

void lower_unary(Lowering& lowering) {
  Chain chain(lowering, 0, false);
  chain.unary(lowering.op<op::Unary>());
  chain.finish();
}

bool accepts_binary(const Node& node, std::span<const Value> values) {
  const BinaryKind kind = node.op.as<op::Binary>()->kind;
  if (kind == BinaryKind::kDiv || kind == BinaryKind::kPow) return is_float(input_dtype(node, values, 0));
  return kind <= BinaryKind::kPRelu || (kind >= BinaryKind::kAnd && kind <= BinaryKind::kXor) ||
         kind >= BinaryKind::kEqual;
}

void lower_binary(Lowering& lowering) {
  const View operands[] = {lowering.input(0), lowering.input(1)};
  const bool integer = is_integer(operands[0].type);
  const bool reversed = !integer && Chain::can_extend(lowering, 1);
  Chain chain(lowering, reversed ? 1 : 0, integer);
  chain.combine(reversed ? Map::kReversed : Map::kBinary, lowering.op<op::Binary>().kind, {operands[reversed ? 0 : 1]});
  chain.finish();
}

void lower_cast(Lowering& lowering) {
  Chain chain(lowering, 0, is_whole(lowering.input(0).type) && is_whole(lowering.output_dtype()));
  chain.finish("Cast");
}

void lower_where(Lowering& lowering) {
  const View if_true = lowering.input(1);
  const View if_false = lowering.input(2);
  Chain chain(lowering, 0, is_integer(if_true.type));
  chain.combine(Map::kSelect, {}, {if_true, if_false});
  chain.finish();
}

constexpr OperatorRule kRules[] = {
    {&kOpKind<op::Unary>, lower_unary, accepts_unary},
    {&kOpKind<op::Binary>, lower_binary, accepts_binary},
    {&kOpKind<op::Cast>, lower_cast, accepts_all},
    {&kOpKind<op::Where>, lower_where, accepts_all},
};

}  // namespace

std::span<const OperatorRule> elementwise_rules() { return kRules; }

Step copy_step(const View& to, const View& from) {
  Step step = {.kind = Step::kMap, .map = {.integer = is_whole(to.type), .rank = to.rank(), .operand_count = 2}};
  for (int axis = 0; axis < to.rank(); ++axis) step.map.shape[axis] = to.size(axis);
  step.map.operands[kOutput] = operand_of(to);
  step.map.operands[kInput] = operand_of(from);
  return step;
}

void finish_product(Lowering& lowering, const View& product, const View& bias, const View& residual,
                    const op::Unary& activation) {
  if (!bias.defined() && !residual.defined() && activation.is_identity()) return lowering.set_output(product);
  Chain chain(lowering, product);
  if (bias.defined()) chain.combine(Map::kBinary, BinaryKind::kAdd, {bias});
  if (residual.defined()) chain.combine(Map::kBinary, BinaryKind::kAdd, {residual});
  chain.unary(activation);
  chain.finish("Elementwise");
}

}  // namespace oarlock::cuda
