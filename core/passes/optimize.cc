#include "core/passes/optimize.h"

namespace oarlock {

void optimize(Graph& graph, Evaluator evaluate, void (*recognize_more)(Graph& graph)) {
  for (Node& node : graph.nodes) {
    for (Graph& subgraph : node.subgraphs) optimize(subgraph, evaluate, recognize_more);
  }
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
           passes::fuse_epilogue,
       }) {
    Rewriter::run(graph, evaluate, rule);
    if (rule == passes::sink_transposes && recognize_more != nullptr) recognize_more(graph);
  }
}

}  // namespace oarlock
