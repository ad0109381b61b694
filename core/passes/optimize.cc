#include "core/passes/optimize.h"

namespace oarlock {
namespace {

// Bodies go first, since a node's types follow from theirs.
void for_each_graph(Graph& graph, FunctionRef<void(Graph&)> visit) {
  for (Node& node : graph.nodes) {
    for (Graph& subgraph : node.subgraphs) for_each_graph(subgraph, visit);
  }
  visit(graph);
}

}  // namespace

void optimize(Graph& graph, Evaluator evaluate, void (*recognize_more)(Graph& graph)) {
  using Rule = void (*)(Rewriter&, const Node&);
  // Patterns are recognised first, while they still look as the exporter wrote them.
  for (const Rule rule : {
           passes::simplify,
           passes::recognize_activations,
           passes::recognize_channel_shuffle,
           passes::recognize_softmax,
           passes::recognize_gelu,
           passes::recognize_layer_norm,
           passes::recognize_attention,
           passes::expand_powers,
           passes::shrink_masks,
           passes::sink_transposes,
           passes::fold_padding,
           passes::fold_affine,
           passes::shorten_gates,
           passes::hoist_invariants,
           passes::fuse_epilogue,
       }) {
    for_each_graph(graph, [&](Graph& one) { Rewriter::run(one, evaluate, rule); });
    if (rule == passes::sink_transposes && recognize_more != nullptr) for_each_graph(graph, recognize_more);
  }
}

}  // namespace oarlock
