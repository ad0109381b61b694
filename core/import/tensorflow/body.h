#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "core/import/tensorflow/tensors.h"

namespace oarlock::tensorflow {

using NodeId = uint32_t;
constexpr NodeId kNoNode = UINT32_MAX;

// One output of a node.
struct Edge {
  NodeId node = kNoNode;
  size_t output = 0;
  friend auto operator<=>(const Edge&, const Edge&) = default;
};

// Where a node runs in TensorFlow 1's dataflow style: at the top (context 0), on one side of a Switch, or in a loop.
struct Context {
  size_t parent = 0;
  size_t depth = 0;
  bool is_loop = false;
  Edge condition;
  size_t side = 0;  // The output of the Switch: 1 is true.
  // Of a loop: the needed nodes that bring values in, and those that hold its variables.
  std::vector<NodeId> enters;
  std::vector<NodeId> merges;
};

struct BodyNode {
  const proto::Node* source;
  std::string_view op;  // Without the Ref of RefSwitch and its kin.
  // Set by Body::analyse, for the nodes that it reaches.
  std::vector<Edge> inputs;
  std::vector<NodeId> controls;
  size_t context = 0;
  NodeId writer = kNoNode;  // A node that changes a variable, and that this one waits for or is.

  const std::string& name() const { return source->name(); }
};

// The nodes of the graph or of one function, with their names resolved and their control flow worked out.
class Body {
 public:
  Body(const google::protobuf::RepeatedPtrField<proto::Node>& nodes, bool is_function);

  const BodyNode& operator[](NodeId id) const { return nodes_[id]; }
  NodeId size() const { return static_cast<NodeId>(nodes_.size()); }
  const Context& context(size_t id) const { return contexts_[id]; }

  // "node" or "node:1"; in a function, "argument" or "node:output:1". The node is kNoNode if there is none.
  Edge find(std::string_view name) const;
  // Adds a node whose value the caller supplies, under `name` or in place of the tensor `replaced`.
  NodeId add_argument(const std::string& name, Edge replaced = {});

  // Works out everything that `results` depend on. Call it once, after the last add_argument.
  void analyse(const std::vector<Edge>& results);
  // The nodes whose values the results need, each after its inputs but for a loop's way back.
  const std::vector<NodeId>& needed() const { return needed_; }

  // What `edge` is a copy of.
  Edge origin(Edge edge) const;
  size_t context_of(Edge edge) const;
  bool is_loop_merge(NodeId id) const;
  // The needed Merges of the same tf.cond as this one.
  const std::vector<NodeId>& siblings(NodeId merge) const { return siblings_.at(cond_key(merge)); }

 private:
  std::vector<NodeId> post_order(const std::vector<Edge>& results, bool follows_controls);
  void resolve(BodyNode& node);
  void place(NodeId id);
  size_t child_context(size_t parent, Edge condition, size_t side, std::string_view frame);
  std::pair<Edge, std::string_view> cond_key(NodeId merge) const;

  bool is_function_;
  std::vector<BodyNode> nodes_;
  std::deque<proto::Node> arguments_;
  std::unordered_map<std::string_view, NodeId> by_name_;
  std::map<Edge, NodeId> replaced_;
  std::vector<NodeId> needed_;
  std::vector<Context> contexts_{1};
  std::map<std::tuple<size_t, Edge, size_t, std::string_view>, size_t> context_ids_;
  std::map<Edge, size_t> opened_;  // The contexts that the outputs of Switch and Enter lead into.
  std::map<std::pair<Edge, std::string_view>, std::vector<NodeId>> siblings_;
};

constexpr int kMostBranches = 50;

// The outputs of a Switch, or of the _SwitchN that tf.switch_case becomes.
size_t side_count(const proto::Node& node);
bool is_variable(std::string_view op);

}  // namespace oarlock::tensorflow
