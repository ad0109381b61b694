// For tools: what a model's files hold, and what this machine can run. The `oarlock` command is built on these.
//
// Descriptions are JSON, and later releases may add members to them. A name in one has the bytes that it has in the
// model's files, which need not be UTF-8. A tensor is {"dtype", "shape", "is_list"}, with null for what is not known.
#ifndef PADDLE_CAPI_INSPECT_H
#define PADDLE_CAPI_INSPECT_H

#include "model.h"

#ifdef __cplusplus
extern "C" {
#endif

// Text that the caller owns.
typedef struct paddle_text paddle_text;

// A model as it was imported, before any fusion, together with its options. It is immutable.
typedef struct paddle_graph paddle_graph;

typedef int32_t paddle_graph_stage;
enum paddle_graph_stage_values {
  PADDLE_GRAPH_STAGE_IMPORTED = 0,
  PADDLE_GRAPH_STAGE_FUSED = 1  // After the passes for the options' device.
};

// It ends with a zero byte.
PD_API const char* PD_CALL paddle_text_data(const paddle_text* text);
PD_API void PD_CALL paddle_text_destroy(paddle_text* text);

// As paddle_model_load, but it also succeeds for a model with unsupported operators, which can then only be described.
// The options' limits and timeout hold for each later call on the graph too.
PD_API paddle_status* PD_CALL paddle_graph_load(const char* path, const char* weights_path,
                                                const paddle_model_options* options, paddle_graph** graph);
PD_API void PD_CALL paddle_graph_destroy(paddle_graph* graph);

// Describes the graph for inputs of the shapes of `inputs`, or for any inputs if `input_count` is 0:
//
//   format, parameters
//   inputs, outputs  Tensors that also have a "name" and, unless an operator is unsupported, a "value" number.
//   unsupported      [{"op", "count", "first_node", "reason"}]. If there are any, there are no nodes.
//   nodes            [{"name", "op", "reads", "outputs", "flops"}] in the order that they run. A node reads value
//                    numbers, constants left out, and its outputs are tensors with a "value". Its flops are twice the
//                    multiplications of its convolution or matrix products, or null if only a run can tell.
PD_API paddle_status* PD_CALL paddle_graph_describe(const paddle_graph* graph, paddle_graph_stage stage,
                                                    const paddle_tensor* const* inputs, uint32_t input_count,
                                                    paddle_text** json);

// Makes a model of the imported nodes from `first` up to, but not including, `end`. Its inputs and outputs are the
// tensors that cross those two cuts, so one model's outputs are the inputs of a model that starts where it ends. At the
// graph's ends they are the graph's own. It has the graph's options or, if `is_reference` is not 0, plain loops.
PD_API paddle_status* PD_CALL paddle_graph_compile(const paddle_graph* graph, uint32_t first, uint32_t end,
                                                   int32_t is_reference, paddle_model** model);

// Opens every module and GPU that it finds, and describes them:
//
//   threads  The cores that this process may use.
//   modules  [{"name", "found", "path"}]
//   devices  [{"name", "usable", "hardware", "precisions", "problem"}]
PD_API paddle_status* PD_CALL paddle_system_describe(paddle_text** json);

#ifdef __cplusplus
}
#endif

#endif
