// Loading and running models. The format is recognised by content.
#ifndef PADDLE_CAPI_MODEL_H
#define PADDLE_CAPI_MODEL_H

#include "status.h"
#include "steps.h"
#include "tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

// A loaded model. It is immutable, and keeps no reference to the files or buffers that it came from.
typedef struct paddle_model paddle_model;

// An input or output of a model, borrowed from that model.
typedef struct paddle_tensor_info paddle_tensor_info;

// A model with scratch memory and plans of its own, for one thread at a time. It keeps its model alive.
typedef struct paddle_session paddle_session;

// Stops loads and runs from another thread. Every call on a token but _destroy is safe from any thread at any time.
typedef struct paddle_cancel_token paddle_cancel_token;

// Is asked about every 50 ms during a long call, on the thread that made the call. A result other than 0 cancels it.
// It may use the library, but not the handles of that call unless they are const. It must not throw.
typedef int32_t(PD_CALL* paddle_stop_callback)(void* context);

// One task of paddle_model_for_each. It must not throw.
typedef void(PD_CALL* paddle_task_callback)(uint32_t index, void* context);

typedef struct paddle_model_options {
  uint32_t struct_size;
  int32_t threads;        // The most that one run uses. 0 means the cores that this process may use.
  const char* device;     // "cpu" (the default), "cuda", "cuda:N", or "reference" for plain, unoptimised loops.
  const char* precision;  // "fp32" (the default), or a less exact one that the device offers, such as "int16".
  // The names of the tensors to return, inner ones included. None means the model's own outputs.
  const char* const* outputs;
  uint32_t output_count;
  // TensorFlow only: inner tensors that become inputs, in place of what computes them.
  const char* const* inputs;
  uint32_t input_count;
  // The names of layers that stay in fp32 whatever the precision, as `oarlock check` lists them. CPU only.
  const char* const* fp32_layers;
  uint32_t fp32_layer_count;
  // Limits on what the model may ask for. 0 means the default, and UINT64_MAX as much as possible. Beyond the first two
  // a load or a run fails with PADDLE_CODE_OUT_OF_MEMORY, and beyond the others with PADDLE_CODE_INVALID_MODEL.
  uint64_t max_memory_bytes;     // Weights, scratch memory and runs in progress. The default is the machine's memory.
  uint64_t max_tensor_bytes;     // Any one tensor. The default is max_memory_bytes.
  uint64_t max_nodes;            // With functions inlined. The default is 250,000 and one for each byte of the graph.
  uint64_t max_nesting;          // Of subgraphs and function calls. The default is 64.
  uint64_t max_loop_iterations;  // Of all the loops of one run together. The default is 10,000,000.
  // These stop the load as those of paddle_run_options stop a run. The model keeps none of them.
  const paddle_cancel_token* cancel_token;
  paddle_stop_callback should_stop;
  void* should_stop_context;
  int32_t timeout_ms;
} paddle_model_options;

// A file that a graph refers to by name: ONNX external data, or one weight of a Fluid folder.
typedef struct paddle_named_buffer {
  uint64_t size;
  const char* name;
  const void* data;
} paddle_named_buffer;

typedef struct paddle_run_options {
  uint32_t struct_size;
  paddle_memory output_memory;  // Where new outputs are made.
  // The run fails with PADDLE_CODE_CANCELLED once this token is cancelled.
  const paddle_cancel_token* cancel_token;
  paddle_steps* profile;  // Is filled with the steps that ran.
  // If use_stream is not 0, a CUDA model queues its work on this cudaStream_t and returns without waiting.
  void* stream;
  int32_t use_stream;
  // Like the token, for a host that has to be asked, as about signals.
  paddle_stop_callback should_stop;
  void* should_stop_context;
  // The run fails with PADDLE_CODE_DEADLINE_EXCEEDED after this long. 0 means never, and less than 0 at once.
  int32_t timeout_ms;
} paddle_run_options;

// `path` is a model file, a folder that holds one, or a merged model. `weights_path` is a file or a folder; if it is
// NULL, weights with a conventional name are found beside the model.
PD_API paddle_status* PD_CALL paddle_model_load(const char* path, const char* weights_path,
                                                const paddle_model_options* options, paddle_model** model);

// Opens no file. `graph` holds a model file or a merged model. `weights` holds the one file of all the weights, or is
// NULL. The buffers may be freed as soon as the call returns.
PD_API paddle_status* PD_CALL paddle_model_load_from_memory(const void* graph, uint64_t graph_size, const void* weights,
                                                            uint64_t weights_size, const paddle_named_buffer* named,
                                                            uint32_t named_count, const paddle_model_options* options,
                                                            paddle_model** model);

// No run on this handle may be in progress. Sessions and output tensors stay valid.
PD_API void PD_CALL paddle_model_destroy(paddle_model* model);

// Frees the scratch memory and plans that the model keeps between runs. Runs in progress, and sessions, keep theirs.
PD_API void PD_CALL paddle_model_trim(const paddle_model* model);

// Writes the files that paddle_model_load would read into one merged model. If it fails, `output_path` is untouched.
PD_API paddle_status* PD_CALL paddle_model_merge(const char* path, const char* weights_path, const char* output_path);

// Such as "ONNX".
PD_API const char* PD_CALL paddle_model_format(const paddle_model* model);

// With the instruction set or the card, such as "cpu (avx2)".
PD_API const char* PD_CALL paddle_model_device(const paddle_model* model);
PD_API int32_t PD_CALL paddle_model_threads(const paddle_model* model);
PD_API int64_t PD_CALL paddle_model_parameter_count(const paddle_model* model);

// The text under `key` in an ONNX model's metadata_props, or NULL.
PD_API const char* PD_CALL paddle_model_metadata(const paddle_model* model, const char* key);

// Replaces the contents of `steps` with what the model was compiled to.
PD_API paddle_status* PD_CALL paddle_model_steps(const paddle_model* model, paddle_steps* steps);

PD_API uint32_t PD_CALL paddle_model_input_count(const paddle_model* model);
PD_API uint32_t PD_CALL paddle_model_output_count(const paddle_model* model);
PD_API const paddle_tensor_info* PD_CALL paddle_model_input(const paddle_model* model, uint32_t index);
PD_API const paddle_tensor_info* PD_CALL paddle_model_output(const paddle_model* model, uint32_t index);

// An unknown name is an error that lists the known ones.
PD_API paddle_status* PD_CALL paddle_model_find_input(const paddle_model* model, const char* name, uint32_t* index);
PD_API paddle_status* PD_CALL paddle_model_find_output(const paddle_model* model, const char* name, uint32_t* index);

PD_API const char* PD_CALL paddle_tensor_info_name(const paddle_tensor_info* info);
PD_API paddle_dtype PD_CALL paddle_tensor_info_dtype(const paddle_tensor_info* info);

// 1 for a list of tensors, and otherwise 0.
PD_API int32_t PD_CALL paddle_tensor_info_is_list(const paddle_tensor_info* info);

// -1 if the model does not say.
PD_API int32_t PD_CALL paddle_tensor_info_rank(const paddle_tensor_info* info);

// A free axis is -1.
PD_API const int64_t* PD_CALL paddle_tensor_info_shape(const paddle_tensor_info* info);

// Runs the model. Any number of threads may do so at once.
//
// `inputs` and `outputs` have one entry for each input and output of the model, in its order. An entry of `outputs`
// that is NULL receives a new tensor, which the caller destroys and later runs leave alone. Any other entry is written
// in place: it must have the result's type and shape, and overlap no other tensor of the run. If every output is
// supplied and the shapes have been seen before, a run of the common operators allocates nothing.
//
// After a failure the NULL entries are still NULL, and the others may be partly written.
PD_API paddle_status* PD_CALL paddle_model_run(const paddle_model* model, const paddle_tensor* const* inputs,
                                               uint32_t input_count, paddle_tensor** outputs, uint32_t output_count,
                                               const paddle_run_options* options);

// Calls `task` with each index below `count`, side by side on the model's threads, and returns when all have ended.
// Many small runs go faster so than one after another. A run within a task keeps to that task's thread, unless the
// threads are otherwise idle. Of `options`, which may be NULL, only the ways to stop are used: they end the loop, and
// any call within it that has none of its own.
PD_API paddle_status* PD_CALL paddle_model_for_each(const paddle_model* model, uint32_t count,
                                                    paddle_task_callback task, void* context,
                                                    const paddle_run_options* options);

PD_API paddle_status* PD_CALL paddle_session_create(const paddle_model* model, paddle_session** session);
PD_API void PD_CALL paddle_session_destroy(paddle_session* session);

// Frees the session's scratch memory and plans. The next run makes them again.
PD_API void PD_CALL paddle_session_trim(paddle_session* session);

// As paddle_model_run, but shares no scratch memory or plans with other threads.
PD_API paddle_status* PD_CALL paddle_session_run(paddle_session* session, const paddle_tensor* const* inputs,
                                                 uint32_t input_count, paddle_tensor** outputs, uint32_t output_count,
                                                 const paddle_run_options* options);

PD_API paddle_status* PD_CALL paddle_cancel_token_create(paddle_cancel_token** token);

// No call that was given the token may be in progress.
PD_API void PD_CALL paddle_cancel_token_destroy(paddle_cancel_token* token);

// Stops the calls that use the token, and those that start before it is reset.
PD_API void PD_CALL paddle_cancel_token_cancel(paddle_cancel_token* token);
PD_API void PD_CALL paddle_cancel_token_reset(paddle_cancel_token* token);

#ifdef __cplusplus
}
#endif

#endif
