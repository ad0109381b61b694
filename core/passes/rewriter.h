// The machinery that every pass shares.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "core/base/function_ref.h"
#include "core/graph/builder.h"

namespace oarlock {

// A pass is a rule that is shown each node in turn. It looks back from that node through the producers of its
// inputs, builds something better with the Builder calls, and replaces the node's output with the result.
// Whatever loses its last reader is removed at once, and whatever has only constant inputs is folded.
class Rewriter : public Builder {
 public:
  using Rule = FunctionRef<void(Rewriter& rewriter, const Node& node)>;

  // One sweep over the graph, though not its subgraphs. Returns whether the rule replaced anything. Values are
  // renumbered.
  static bool run(Graph& graph, Evaluator evaluate, Rule rule);

  // Null for an input, a constant or kNoValue. The pointer stays valid for the whole sweep.
  const Node* producer(ValueId value) const;
  // The producer, if it is this operator.
  template <class T>
  const Node* producer(ValueId value) const {
    const Node* node = producer(value);
    return node != nullptr && node->op.is<T>() ? node : nullptr;
  }
  // Likewise, but only if the value has no other reader, so that absorbing its producer duplicates no work.
  template <class T>
  const Node* sole_producer(ValueId value) const {
    return uses(value) == 1 ? producer<T>(value) : nullptr;
  }
  // Readers, graph outputs included.
  uint32_t uses(ValueId value) const { return value < uses_.size() ? uses_[value] : 0; }
  // Whether `a` is computed before `b`. Inputs and constants come first.
  bool precedes(ValueId a, ValueId b) const;

  // The element of a floating-point constant that has exactly one.
  std::optional<double> scalar_of(ValueId value) const;

  // `value` must be an output of the node that the rule was shown, and `replacement` must equal it.
  void replace(ValueId value, ValueId replacement);

 private:
  static constexpr size_t kNoNode = SIZE_MAX;

  Rewriter(Graph& graph, Evaluator evaluate);
  void append(Node node) override;
  void visit(Node node, Rule rule);
  bool fold(const Node& node);
  void drop_use(ValueId value);
  void remove_if_unused(ValueId value);
  void track_new_values();
  void finish();

  std::deque<Node> nodes_;
  std::vector<size_t> producers_;  // Indices into nodes_.
  std::vector<uint32_t> uses_;
  std::vector<ValueId> replacements_;
  bool has_replaced_ = false;
};

}  // namespace oarlock
