// Legacy calls: networks.
#ifndef PADDLE_CAPI_GRADIENT_MACHINE_H
#define PADDLE_CAPI_GRADIENT_MACHINE_H

#include "arguments.h"
#include "error.h"

#ifdef __cplusplus
extern "C" {
#endif

// A model with activations of its own, for one thread at a time.
typedef void* paddle_gradient_machine;

// Takes a legacy ModelConfig or TrainerConfig, binary or text, which may be freed as soon as the call returns. Load or
// randomize the parameters before the first forward.
PD_API paddle_error PD_CALL paddle_gradient_machine_create_for_inference(paddle_gradient_machine* machine,
                                                                         void* modelConfigProtobuf, int size);

// `mergedModel` is a legacy merged model, anything that `oarlock merge` writes, or an ONNX file. It may be freed as
// soon as the call returns.
PD_API paddle_error PD_CALL paddle_gradient_machine_create_for_inference_with_parameters(
    paddle_gradient_machine* machine, void* mergedModel, uint64_t size);

// Reads one file for each parameter of a legacy model from the folder `path`. If that fails, none of them changes.
PD_API paddle_error PD_CALL paddle_gradient_machine_load_parameter_from_disk(paddle_gradient_machine machine,
                                                                             const char* path);

// Draws every parameter of a legacy model from the distribution in its config.
PD_API paddle_error PD_CALL paddle_gradient_machine_randomize_param(paddle_gradient_machine machine);

// Makes a network for another thread that shares the parameters of `origin`, now and after any later change. They may
// be destroyed in any order. A legacy config's parameters are matched by position. With a NULL config, or a model of
// another format, the network is that of `origin`.
PD_API paddle_error PD_CALL paddle_gradient_machine_create_shared_param(paddle_gradient_machine origin,
                                                                        void* modelConfigProtobuf, int size,
                                                                        paddle_gradient_machine* slave);

// Slot i of `inArgs` feeds input i of the model: a matrix with one flattened sample in each row, or ids for an integer
// input. `outArgs` is refilled with one slot for each output: a matrix of [first axis, the rest], or ids for an
// integer output. The network keeps these alive, and the next forward overwrites them. `isTrain` must be false.
PD_API paddle_error PD_CALL paddle_gradient_machine_forward(paddle_gradient_machine machine, paddle_arguments inArgs,
                                                            paddle_arguments outArgs, bool isTrain);

// Appends a slot that holds what the named layer or tensor was in the last forward. The first request for an inner one
// compiles the model up to it, and every request computes it again.
PD_API paddle_error PD_CALL paddle_gradient_machine_get_layer_output(paddle_gradient_machine machine,
                                                                     const char* layerName, paddle_arguments args);

// Frees what paddle_gradient_machine_get_layer_output has compiled and computed.
PD_API paddle_error PD_CALL paddle_gradient_machine_release_layer_output(paddle_gradient_machine machine);

// Succeeds for NULL too.
PD_API paddle_error PD_CALL paddle_gradient_machine_destroy(paddle_gradient_machine machine);

#ifdef __cplusplus
}
#endif

#endif
