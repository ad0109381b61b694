#include "core/backends/cuda/lowering.h"

#include <algorithm>
#include <numeric>

#include "core/base/checked.h"
#include "core/base/error.h"
#include "core/graph/inference.h"
#include "core/graph/ops/image.h"
#include "core/graph/ops/linear.h"
#include "core/graph/ops/movement.h"
#include "core/runtime/arena.h"
#include "core/runtime/resolve.h"

namespace oarlock::cuda {
namespace {

constexpr size_t kDeviceAlignment = 256;
// Kernels count elements in an int, and may run a little past the end before they check.
constexpr int64_t kMaxElements = INT32_MAX - (1 << 20);

bool is_storable(const TensorType& type) {
  constexpr DType kTypes[] = {DType::kFloat32, DType::kFloat16, DType::kInt64, DType::kInt32,
                              DType::kInt8,    DType::kUInt8,   DType::kBool};
  if (type.is_list || std::find(std::begin(kTypes), std::end(kTypes), type.dtype) == std::end(kTypes)) return false;
  return !type.shape || (type.shape->rank() <= Map::kMaxRank && type.shape->count() <= kMaxElements);
}

bool has_weights(Step::Kind kind) {
  return kind == Step::kGemm || kind == Step::kGemmPair || kind == Step::kStem || kind == Step::kDepthwise ||
         kind == Step::kExpandDepthwise || kind == Step::kOverlap || kind == Step::kRows;
}

bool only_moves(const Node& node) {
  return node.op.kind().is_view || node.op.is<op::Transpose>() || node.op.is<op::Concat>();
}

}  // namespace

const OperatorRule* rule_for(const Node& node, std::span<const Value> values) {
  for (const std::vector<ValueId>* ids : {&node.inputs, &node.outputs}) {
    for (const ValueId id : *ids) {
      if (id != kNoValue && !is_storable(values[id].type)) return nullptr;
    }
  }
  for (const auto rules : {linear_rules(), elementwise_rules(), movement_rules(), reduction_rules()}) {
    for (const OperatorRule& rule : rules) {
      if (rule.kind != &node.op.kind()) continue;
      const bool accepted = rule.accepts ? rule.accepts(node, values) : is_float(values[node.outputs[0]].type.dtype);
      return accepted ? &rule : nullptr;
    }
  }
  return nullptr;
}

bool has_kernel(const Node& node, std::span<const Value> values) { return rule_for(node, values) != nullptr; }

Plan make_plan(const Graph& graph, std::span<const Tensor> inputs, Math math, Evaluator evaluate, AskLibraries ask) {
  return Lowering(graph, math, ask).run(inputs, evaluate);
}

Plan Lowering::run(std::span<const Tensor> inputs, Evaluator evaluate) {
  Resolution resolution = resolve(graph_, inputs, evaluate);
  plan_.values = std::move(resolution.values);
  plan_.input_buffers.assign(inputs.size(), kNoBuffer);
  locations_.resize(plan_.values.size());
  for (const Port& output : graph_.outputs) {
    ++locations_[output.value].uses;
    locations_[output.value].wanted_as_float = true;
  }
  for (size_t i = graph_.nodes.size(); i-- > 0;) {
    if (resolution.nodes[i] == NodeState::kFolded) continue;
    const Node& each = graph_.nodes[i];
    const bool wants_float =
        only_moves(each) ? locations_[each.outputs[0]].wanted_as_float : !has_kernel(each, plan_.values);
    for (const ValueId id : each.inputs) {
      if (id == kNoValue) continue;
      ++locations_[id].uses;
      locations_[id].wanted_as_float |= wants_float;
    }
  }
  plan_.steps.reserve(graph_.nodes.size());
  for (node_ = 0; node_ < graph_.nodes.size(); ++node_) {
    if (resolution.nodes[node_] == NodeState::kFolded) continue;
    const OperatorRule* rule = resolution.nodes[node_] == NodeState::kFixed ? rule_for(node(), plan_.values) : nullptr;
    if (rule != nullptr && belongs_on_device(node())) {
      rule->lower(*this);
    } else {
      run_on_host();
    }
  }
  for (size_t i = 0; i < graph_.outputs.size(); ++i) bind_output(i);
  lay_out();
  return std::move(plan_);
}

// Empty tensors stay on the host. So does light work on constants and on what the host has just made, unless that is
// large, or a large result would have to be uploaded.
bool Lowering::belongs_on_device(const Node& each) const {
  constexpr int64_t kWorthCopying = 1 << 16;
  // A shape can be known although the numbers that lead to it are not.
  const size_t needed = each.op.is<op::Pad>()                                 ? 2
                        : each.op.is<op::Slice>() || each.op.is<op::Resize>() ? each.inputs.size()
                                                                              : 0;
  for (size_t i = 1; i < needed; ++i) {
    if (has_input(i) && known_input(i) == nullptr) return false;
  }
  bool all_on_host = true;
  for (const std::vector<ValueId>* ids : {&each.inputs, &each.outputs}) {
    for (const ValueId id : *ids) {
      if (id == kNoValue) continue;
      const int64_t count = plan_.values[id].type.shape->count();
      if (count == 0) return false;
      if (ids == &each.outputs) {
        all_on_host &= count < kWorthCopying || locations_[id].wanted_as_float;
      } else if (!plan_.values[id].constant.defined()) {
        all_on_host &= locations_[id].on_host && !locations_[id].view.defined() && count < kWorthCopying;
      }
    }
  }
  return !all_on_host || each.op.is<op::Conv>() || each.op.is<op::ConvTranspose>() || each.op.is<op::MatMul>();
}

void Lowering::run_on_host() {
  std::vector<Action> downloads;
  for (const ValueId id : node().inputs) {
    if (id == kNoValue || plan_.values[id].constant.defined() || locations_[id].on_host) continue;
    const bool is_input =
        std::any_of(graph_.inputs.begin(), graph_.inputs.end(), [&](const Port& port) { return port.value == id; });
    if (is_input) continue;
    View view = locations_[id].view;
    const DType dtype = plan_.values[id].type.dtype;
    if (!view.is_dense() || view.offset != 0 || view.type != dtype) {
      view = temporary(dtype, view.shape);
      copy(view, locations_[id].view);
    }
    downloads.push_back({Action::kDownload, id, 0, view.buffer});
    locations_[id].on_host = true;
  }
  plan_.actions.insert(plan_.actions.end(), downloads.begin(), downloads.end());
  plan_.actions.push_back({Action::kHost, node_});
  for (const ValueId id : node().outputs) locations_[id].on_host = true;
  last_made_ = kNoValue;
}

// The step that makes an output writes it straight to the caller's memory, where it can.
void Lowering::bind_output(size_t index) {
  const ValueId id = graph_.outputs[index].value;
  const View view = locations_[id].view;
  if (!view.defined() || locations_[id].on_host) return plan_.output_buffers.push_back(kNoBuffer);
  const DType dtype = plan_.values[id].type.dtype;
  const Buffer buffer = plan_.buffers[view.buffer];
  View result = view;
  if (buffer.kind != Buffer::kTemporary || !view.is_dense() || view.type != dtype ||
      buffer.bytes != byte_size(dtype, view.shape)) {
    node_ = graph_.nodes.size() - 1;
    result = temporary(dtype, view.shape);
    copy(result, view);
  }
  plan_.buffers[result.buffer].kind = Buffer::kOutput;
  plan_.buffers[result.buffer].index = index;
  plan_.output_buffers.push_back(result.buffer);
}

void Lowering::lay_out() {
  std::vector<ArenaBlock> blocks;
  std::vector<size_t> block_of(plan_.buffers.size(), kNoBuffer);
  size_t time = 0;
  const auto use = [&](size_t index) {
    if (index == kNoBuffer || plan_.buffers[index].kind > Buffer::kOutput) return;
    if (block_of[index] == kNoBuffer) {
      block_of[index] = blocks.size();
      blocks.push_back({plan_.buffers[index].bytes, time});
    }
    blocks[block_of[index]].last_step = time;
  };
  for (const size_t buffer : plan_.input_buffers) use(buffer);
  for (const Action& action : plan_.actions) {
    ++time;
    use(action.buffer);
    for (size_t i = 0; i < action.count; ++i, ++time) {
      for (const Place& place : plan_.steps[action.first + i].places) use(place.buffer);
    }
  }
  for (const size_t buffer : plan_.output_buffers) use(buffer);
  plan_.arena_bytes = lay_out_arena(blocks, kDeviceAlignment);
  for (size_t i = 0; i < block_of.size(); ++i) {
    if (block_of[i] != kNoBuffer) plan_.buffers[i].offset = blocks[block_of[i]].offset;
  }
}

View Lowering::view_of(ValueId id) {
  View& view = locations_[id].view;
  if (view.defined()) return view;
  const Value& value = plan_.values[id];
  const DType dtype = value.type.dtype;
  const Shape& shape = *value.type.shape;
  if (value.constant.defined() && !graph_.values[id].constant.defined())
    return view = table(dtype, shape, value.constant.raw());
  view = temporary(dtype, shape);
  Buffer& buffer = plan_.buffers[view.buffer];
  if (value.constant.defined()) {
    buffer.kind = Buffer::kWeight;
    buffer.index = plan_.weights.size();
    plan_.weights.push_back({id, std::nullopt});
  } else if (locations_[id].on_host) {
    plan_.actions.push_back({Action::kUpload, id, 0, view.buffer});
    last_made_ = kNoValue;
  } else {
    buffer.kind = Buffer::kInput;
    while (graph_.inputs[buffer.index].value != id) ++buffer.index;
    plan_.input_buffers[buffer.index] = view.buffer;
  }
  return view;
}

const Tensor* Lowering::known_input(size_t index) const {
  const Tensor* tensor = has_input(index) ? &plan_.values[node().inputs[index]].constant : nullptr;
  return tensor != nullptr && tensor->defined() ? tensor : nullptr;
}

void Lowering::set_output(const View& view, size_t index) {
  locations_[node().outputs[index]].view = view;
  const bool just_written = !plan_.actions.empty() && plan_.actions.back().kind == Action::kLaunch &&
                            plan_.steps.back().node == node_ && plan_.steps.back().label != "Copy" &&
                            plan_.steps.back().places[kOutput].buffer == view.buffer;
  if (just_written) last_made_ = node().outputs[index];
}

DType Lowering::result_type(bool from_halves) const {
  const bool narrows = output_dtype() == DType::kFloat32 && math_ == Math::kHalf && from_halves &&
                       !locations_[node().outputs[0]].wanted_as_float;
  return narrows ? DType::kFloat16 : output_dtype();
}

size_t Lowering::add_buffer(Buffer::Kind kind, size_t bytes, size_t index) {
  plan_.buffers.push_back({kind, bytes, index});
  return plan_.buffers.size() - 1;
}

View Lowering::temporary(DType type, const Shape& shape) {
  if (shape.count() > kMaxElements) {
    fail(ErrorCode::kUnsupported, describe(node()), " needs a tensor of shape ", shape,
         ", which is too large for CUDA kernels");
  }
  return {add_buffer(Buffer::kTemporary, byte_size(type, shape)), type, shape, shape.strides()};
}

View Lowering::table(DType type, const Shape& shape, const void* elements) {
  const View view = temporary(type, shape);
  Buffer& buffer = plan_.buffers[view.buffer];
  buffer.kind = Buffer::kTable;
  buffer.offset = round_up<size_t>(plan_.tables.size(), 32);
  plan_.tables.resize(buffer.offset + buffer.bytes);
  std::memcpy(plan_.tables.data() + buffer.offset, elements, buffer.bytes);
  return view;
}

View Lowering::fault_flag() { return {add_buffer(Buffer::kFault, sizeof(int32_t)), DType::kInt32}; }

void Lowering::add(const Step& step, std::initializer_list<View> views, std::string_view label) {
  PlannedStep planned = {step, {}, node_, label};
  std::transform(views.begin(), views.end(), planned.places.begin(), [](const View& view) { return view.place(); });
  add(planned);
}

void Lowering::add(const PlannedStep& step) {
  const bool is_call = step.step.call != nullptr;
  if (plan_.actions.empty() || plan_.actions.back().kind != Action::kLaunch ||
      is_call != (plan_.steps.back().step.call != nullptr)) {
    plan_.actions.push_back({Action::kLaunch, plan_.steps.size()});
  }
  ++plan_.actions.back().count;
  PlannedStep& added = plan_.steps.emplace_back(step);
  added.node = node_;
  if (is_call && plan_.calls.back().workspace_bytes > 0) {
    added.places[kWorkspace].buffer = add_buffer(Buffer::kTemporary, plan_.calls.back().workspace_bytes);
  }
  for (const Slot slot : {kWeights, kBias, kSecondWeights, kSecondBias}) {
    const size_t buffer = step.places[slot].buffer;
    added.step.fresh_weights |=
        has_weights(step.step.kind) && buffer != kNoBuffer && plan_.buffers[buffer].kind <= Buffer::kOutput;
  }
  last_made_ = kNoValue;
}

View Lowering::prepared(const View& source, const Step& step, DType type, const Shape& shape) {
  const View result = temporary(type, shape);
  const Buffer& from = plan_.buffers[source.buffer];
  if (from.kind != Buffer::kWeight || source.offset != 0 || plan_.weights[from.index].preparation) {
    add(step, {result, source}, "Pack");
    return result;
  }
  plan_.weights.push_back({plan_.weights[from.index].value, step});
  plan_.buffers[result.buffer].kind = Buffer::kWeight;
  plan_.buffers[result.buffer].index = plan_.weights.size() - 1;
  return result;
}

View Lowering::stored(const View& view, DType type) {
  if (view.is_dense() && view.type == type) return view;
  return prepared(view, copy_step({kNoBuffer, type, view.shape, view.shape.strides()}, view), type, view.shape);
}

bool Lowering::offer(Request& request) {
  LibraryCall answer = ask_(request);
  request.step.call = answer.call.get();
  if (answer.call) plan_.calls.push_back(std::move(answer));
  return request.step.call != nullptr;
}

const PlannedStep* Lowering::producer(size_t input) const {
  const ValueId id = node().input(input);
  return id != kNoValue && id == last_made_ && locations_[id].uses == 1 ? &plan_.steps.back() : nullptr;
}

PlannedStep Lowering::take_last_step() {
  const PlannedStep step = plan_.steps.back();
  plan_.steps.pop_back();
  if (--plan_.actions.back().count == 0) plan_.actions.pop_back();
  last_made_ = kNoValue;
  return step;
}

void Lowering::copy(const View& to, const View& from) { add(copy_step(to, from), {to, from}, "Copy"); }

View Lowering::dense(const View& view, DType type) {
  if (view.is_dense() && view.type == type) return view;
  const View result = temporary(type, view.shape);
  copy(result, view);
  return result;
}

View Lowering::reshaped(const View& view, const Shape& shape) {
  const std::optional<View> result = view.reshaped(shape);
  return result ? *result : *dense(view).reshaped(shape);
}

}  // namespace oarlock::cuda
