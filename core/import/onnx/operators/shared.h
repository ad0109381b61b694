// Conversions that operators of several families are made of.
#pragma once

#include "core/graph/ops/window.h"
#include "core/import/onnx/source_node.h"

namespace oarlock::onnx {

// Reads strides, dilations, pads and auto_pad.
op::Window read_window(SourceNode& node, const Dims& kernel);
// Reads kernel_shape, or takes it from the weights.
Dims read_kernel(SourceNode& node, Term weights);

// These read their attributes from the node. Images are channels-first.
Term convolve(SourceNode& node, Term x, Term weights, Term bias);
Term average_pool(SourceNode& node, Term x);
Term general_matmul(SourceNode& node, Term a, Term b, Term c);

// The attention of com.microsoft, with one matrix of weights for queries, keys and values.
Term self_attention(SourceNode& node, Term x, Term weights, Term bias, Term mask, Term past, Term score_bias);
// Inlines a graph attribute that has one input and one output.
Term apply_graph(SourceNode& node, std::string_view attribute, Term x);

// With its default parameters. Letter case does not matter.
op::Unary activation_named(std::string_view name);
// Unlike op::MatMul, this takes vectors too.
Term numpy_matmul(Term a, Term b);
// Over the axes from `axis` on. The scale and the bias may be omitted.
Term layer_norm(Term x, int64_t axis, float epsilon, Term scale, Term bias);
Term rms_norm(Term x, int64_t axis, float epsilon, Term scale);
// With the axes before `axis` as rows, and the rest as columns.
Term as_matrix(Term x, int64_t axis);
// The axes from `first` to the last.
Term trailing_axes(Term x, int64_t first);

}  // namespace oarlock::onnx
