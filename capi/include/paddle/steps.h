// The steps that a model was compiled to, and what each of them cost in a run.
#ifndef PADDLE_CAPI_STEPS_H
#define PADDLE_CAPI_STEPS_H

#include "status.h"

#ifdef __cplusplus
extern "C" {
#endif

// A list of steps. paddle_model_steps fills one, and so does a run that is given one as its `profile`. Text that is
// borrowed from a list lasts until the list is filled again.
typedef struct paddle_steps paddle_steps;

// Makes an empty list.
PD_API paddle_status* PD_CALL paddle_steps_create(paddle_steps** steps);
PD_API void PD_CALL paddle_steps_destroy(paddle_steps* steps);

PD_API uint32_t PD_CALL paddle_steps_count(const paddle_steps* steps);

// The node in the model file that the step ends with.
PD_API const char* PD_CALL paddle_steps_name(const paddle_steps* steps, uint32_t index);

// Such as "Conv".
PD_API const char* PD_CALL paddle_steps_op(const paddle_steps* steps, uint32_t index);

// Such as "cpu", "cpu int8", "onednn", "reference", "cuda", or "view" if the step moves no data.
PD_API const char* PD_CALL paddle_steps_backend(const paddle_steps* steps, uint32_t index);

// Only a run fills in the rest: the shapes as text, the time, the arithmetic, and the bytes read and written.
PD_API const char* PD_CALL paddle_steps_shapes(const paddle_steps* steps, uint32_t index);
PD_API double PD_CALL paddle_steps_seconds(const paddle_steps* steps, uint32_t index);
PD_API double PD_CALL paddle_steps_flops(const paddle_steps* steps, uint32_t index);
PD_API double PD_CALL paddle_steps_bytes(const paddle_steps* steps, uint32_t index);

#ifdef __cplusplus
}
#endif

#endif
