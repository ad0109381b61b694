// The rewrites that every back end gains from.
#pragma once

#include "core/passes/rewriter.h"

namespace oarlock {

// Runs the rules below, in that order, on the graph and its subgraphs.
// `recognize_more` is a back end's chance to find patterns of its own, once the layout is settled and before anything
// is folded into a product.
void optimize(Graph& graph, Evaluator evaluate, void (*recognize_more)(Graph& graph) = nullptr);

// For a device that has no 16-bit arithmetic; it comes before optimize().
void widen_halves(Graph& graph, Evaluator evaluate);

namespace passes {

void simplify(Rewriter& rewriter, const Node& node);
void recognize_activations(Rewriter& rewriter, const Node& node);
void recognize_channel_shuffle(Rewriter& rewriter, const Node& node);
void recognize_softmax(Rewriter& rewriter, const Node& node);
void recognize_gelu(Rewriter& rewriter, const Node& node);
void recognize_layer_norm(Rewriter& rewriter, const Node& node);
void recognize_attention(Rewriter& rewriter, const Node& node);
void expand_powers(Rewriter& rewriter, const Node& node);
void shrink_masks(Rewriter& rewriter, const Node& node);
void sink_transposes(Rewriter& rewriter, const Node& node);
void fold_padding(Rewriter& rewriter, const Node& node);
void fold_affine(Rewriter& rewriter, const Node& node);
void shorten_gates(Rewriter& rewriter, const Node& node);
void hoist_invariants(Rewriter& rewriter, const Node& node);
void fuse_epilogue(Rewriter& rewriter, const Node& node);

}  // namespace passes
}  // namespace oarlock
