#include "core/import/tensorflow/body.h"

#include <algorithm>
#include <charconv>

#include "core/import/tensorflow/call.h"

namespace oarlock::tensorflow {
namespace {

std::string_view without_ref(std::string_view op) {
  for (const std::string_view plain : {"Enter", "Exit", "Identity", "Merge", "NextIteration", "Switch"}) {
    if (op.starts_with("Ref") && op.substr(3) == plain) return plain;
  }
  return op;
}

bool assigns(std::string_view op) {
  return op.starts_with("Assign") || op.starts_with("ResourceScatter") ||
         (op.starts_with("Scatter") && op != "ScatterNd");
}

// Where the output called `name` comes among the operator's.
size_t output_position(std::string_view op, std::string_view name) {
  const Conversion* conversion = find_conversion(op);
  if (conversion == nullptr || conversion->outputs.empty()) return 0;
  const std::string names = concat(' ', conversion->outputs, ' ');
  const std::string_view before = std::string_view(names).substr(0, names.find(concat(' ', name, ' ')));
  return static_cast<size_t>(std::ranges::count(before, ' '));
}

}  // namespace

size_t side_count(const proto::Node& node) {
  const proto::Value* count = find_attribute(node, "num_outs");
  return count != nullptr ? static_cast<size_t>(std::clamp<int64_t>(count->i(), 1, kMostBranches)) : 2;
}

bool is_variable(std::string_view op) { return op == "Variable" || op == "VariableV2" || op == "VarHandleOp"; }

Body::Body(const google::protobuf::RepeatedPtrField<proto::Node>& nodes, bool is_function) : is_function_(is_function) {
  for (const proto::Node& node : nodes) {
    if (!by_name_.emplace(node.name(), size()).second)
      fail(ErrorCode::kInvalidModel, "two nodes are named ", quote(node.name()));
    nodes_.push_back({&node, without_ref(node.op())});
  }
}

Edge Body::find(std::string_view name) const {
  const size_t first = name.find(':');
  const size_t last = name.rfind(':');
  const auto found = by_name_.find(name.substr(0, first));
  if (found == by_name_.end()) return {};
  Edge edge{found->second};
  if (first != std::string_view::npos) {
    const char* end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data() + last + 1, end, edge.output);
    if (parsed.ec != std::errc() || parsed.ptr != end || (first != last && !is_function_)) return {};
    if (first != last) edge.output += output_position(nodes_[edge.node].op, name.substr(first + 1, last - first - 1));
  }
  const auto replaced = replaced_.find(edge);
  return replaced == replaced_.end() ? edge : Edge{replaced->second};
}

NodeId Body::add_argument(const std::string& name, Edge replaced) {
  proto::Node& node = arguments_.emplace_back();
  node.set_name(name);
  if (replaced.node == kNoNode) {
    by_name_[node.name()] = size();
  } else {
    replaced_[replaced] = size();
  }
  nodes_.push_back({&node, {}});
  return size() - 1;
}

void Body::resolve(BodyNode& node) {
  for (const std::string_view name : node.source->input()) {
    const bool is_control = name.starts_with('^');
    const Edge edge = find(name.substr(is_control ? 1 : 0));
    // Tools that strip a graph leave control inputs behind.
    if (edge.node == kNoNode && is_control) continue;
    if (edge.node == kNoNode) {
      fail(ErrorCode::kInvalidModel, "node ", quote(node.name()), " reads ", quote(name), ", which the graph lacks");
    }
    is_control ? node.controls.push_back(edge.node) : node.inputs.push_back(edge);
  }
  const bool takes_two = node.op == "Switch" || node.op == "_SwitchN";
  const bool takes_one = node.op == "Identity" || node.op == "Enter" || node.op == "Exit" || node.op == "Merge" ||
                         node.op == "NextIteration" || node.op == "LoopCond";
  if (node.inputs.size() < (takes_two ? 2U : takes_one ? 1U : 0U))
    fail(ErrorCode::kInvalidModel, "node ", quote(node.name()), " lacks an input");
}

// Graphs are thousands of nodes deep, so this keeps a stack of its own.
std::vector<NodeId> Body::post_order(const std::vector<Edge>& results, bool follows_controls) {
  enum State : uint8_t { kNew, kOpen, kDone };
  std::vector<State> states(nodes_.size(), kNew);
  std::vector<NodeId> order;
  std::vector<Edge> roots = results;
  for (size_t root = 0; root < roots.size(); ++root) {
    std::vector<NodeId> stack = {roots[root].node};
    while (!stack.empty()) {
      const NodeId id = stack.back();
      if (states[id] != kNew) {
        if (std::exchange(states[id], kDone) == kOpen) order.push_back(id);
        stack.pop_back();
        continue;
      }
      states[id] = kOpen;
      BodyNode& node = nodes_[id];
      if (follows_controls) resolve(node);
      const auto visit = [&](NodeId input) {
        if (nodes_[input].op == "NextIteration" && node.op == "Merge") return roots.push_back({input});
        if (states[input] == kOpen) fail(ErrorCode::kInvalidModel, "node ", quote(node.name()), " depends on itself");
        if (states[input] == kNew) stack.push_back(input);
      };
      for (size_t i = node.inputs.size(); i-- > 0;) visit(node.inputs[i].node);
      if (follows_controls) std::ranges::for_each(node.controls, visit);
    }
  }
  return order;
}

void Body::analyse(const std::vector<Edge>& results) {
  for (const NodeId id : post_order(results, true)) place(id);
  needed_ = post_order(results, false);
  for (const NodeId id : needed_) {
    const BodyNode& node = nodes_[id];
    if (node.op == "Enter") contexts_[context_of({id})].enters.push_back(id);
    if (node.op != "Merge") continue;
    (is_loop_merge(id) ? contexts_[node.context].merges : siblings_[cond_key(id)]).push_back(id);
  }
}

// A node lies in the deepest context that it reads from.
void Body::place(NodeId id) {
  BodyNode& node = nodes_[id];
  const auto deepen = [&](size_t context) {
    if (contexts_[context].depth > contexts_[node.context].depth) node.context = context;
  };
  for (const Edge input : node.inputs) {
    if (nodes_[input.node].op != "NextIteration") deepen(context_of(input));
  }
  for (const NodeId control : node.controls) {
    if (node.op != "Merge") deepen(nodes_[control].op == "Enter" ? context_of({control}) : nodes_[control].context);
    if (node.writer == kNoNode) node.writer = assigns(nodes_[control].op) ? control : nodes_[control].writer;
  }

  if (node.op == "Enter") {
    const proto::Value* frame = find_attribute(*node.source, "frame_name");
    opened_[{id}] = child_context(node.context, {}, 0, frame != nullptr ? std::string_view(frame->s()) : "");
  } else if (node.op == "Switch" || node.op == "_SwitchN") {
    const Edge condition = origin(node.inputs[1]);
    if (nodes_[condition.node].op == "LoopCond") {
      contexts_[node.context].condition = condition;
    } else {
      for (size_t side = 0; side < side_count(*node.source); ++side)
        opened_[{id, side}] = child_context(node.context, condition, side, {});
    }
  } else if (node.op == "Exit" || (node.op == "Merge" && !is_loop_merge(id) && !contexts_[node.context].is_loop)) {
    node.context = contexts_[node.context].parent;
  }
  const bool has_variable = !node.inputs.empty() && is_variable(nodes_[node.inputs[0].node].op);
  if (assigns(node.op) && (has_variable || node.op.ends_with("VariableOp") || node.op.starts_with("Resource")))
    node.writer = id;
}

size_t Body::child_context(size_t parent, Edge condition, size_t side, std::string_view frame) {
  const auto [entry, is_new] = context_ids_.try_emplace({parent, condition, side, frame}, contexts_.size());
  if (is_new) contexts_.push_back({parent, contexts_[parent].depth + 1, condition.node == kNoNode, condition, side});
  return entry->second;
}

Edge Body::origin(Edge edge) const {
  while (nodes_[edge.node].op == "Identity") edge = nodes_[edge.node].inputs[0];
  return edge;
}

size_t Body::context_of(Edge edge) const {
  const auto found = opened_.find(edge);
  return found == opened_.end() ? nodes_[edge.node].context : found->second;
}

bool Body::is_loop_merge(NodeId id) const {
  const std::vector<Edge>& inputs = nodes_[id].inputs;
  return inputs.size() == 2 && nodes_[inputs[1].node].op == "NextIteration";
}

// Many tf.cond share one condition, so the scope in their names tells them apart.
std::pair<Edge, std::string_view> Body::cond_key(NodeId merge) const {
  const std::string_view name = nodes_[merge].name();
  return {contexts_[context_of(nodes_[merge].inputs[0])].condition, name.substr(0, name.rfind('/'))};
}

}  // namespace oarlock::tensorflow
