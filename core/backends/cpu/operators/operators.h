// Each function makes the kernel of one operator, or returns null to leave the node to the reference back end.
#pragma once

#include <memory>

#include "core/runtime/kernel.h"

namespace oarlock::cpu {

struct Narrowing;

std::unique_ptr<Kernel> make_conv(const Node& node, const Graph& graph, const Narrowing& narrowing);
std::unique_ptr<Kernel> make_matmul(const Node& node, const Graph& graph, const Narrowing& narrowing);
std::unique_ptr<Kernel> make_recurrent(const Node& node, const Graph& graph, const Narrowing& narrowing);

std::unique_ptr<Kernel> make_quantized_product(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_snap(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_conv_transpose(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_attention(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_lookup(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_segment_reduce(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_pool(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_region_pool(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_resize(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_unary(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_binary(const Node& node, const Graph& graph);
// A Unary or Binary that gives booleans.
std::unique_ptr<Kernel> make_boolean(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_where(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_cast(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_arg_extreme(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_top_k(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_reduce(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_softmax(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_layer_norm(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_transpose(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_slice(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_expand(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_concat(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_split(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_gather(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_gather_elements(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_pad(const Node& node, const Graph& graph);
std::unique_ptr<Kernel> make_grid_sample(const Node& node, const Graph& graph);

}  // namespace oarlock::cpu
