// Legacy calls: start-up.
#ifndef PADDLE_CAPI_MAIN_H
#define PADDLE_CAPI_MAIN_H

#include "error.h"

#ifdef __cplusplus
extern "C" {
#endif

// Sets the flags for the networks that are created afterwards. `argv` holds flags only, with no program name, and may
// be NULL if `argc` is 0. Calls after the first that succeeds do nothing.
//
//   --use_gpu=BOOL     Run on CUDA. The default is false.
//   --gpu_id=N         The CUDA device.
//   --trainer_count=N  The most threads that one forward uses. The default is the cores that this process may use.
//   --beam_size=N      How many ids a maxid layer gives if its config does not say. The default is 1.
//   --seed=N           For random parameters and sampling. The default is 1, and 0 means the clock.
//   --load_missing_parameter_strategy=fail|rand|zero
//                      For a parameter that has no file. The default is fail.
//   --max_memory_bytes=N, --max_tensor_bytes=N, --max_nodes=N, --max_nesting=N, --max_loop_iterations=N
//                      As in paddle_model_options.
//
// Legacy flags that cannot change a result are accepted and ignored. Any other is an error.
PD_API paddle_error PD_CALL paddle_init(int argc, char** argv);

// Always succeeds: threads need no set-up.
PD_API paddle_error PD_CALL paddle_init_thread(void);

#ifdef __cplusplus
}
#endif

#endif
