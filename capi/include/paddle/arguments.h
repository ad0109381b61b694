// Legacy calls: the inputs or outputs of a network.
#ifndef PADDLE_CAPI_ARGUMENTS_H
#define PADDLE_CAPI_ARGUMENTS_H

#include "error.h"
#include "matrix.h"
#include "vector.h"

#ifdef __cplusplus
extern "C" {
#endif

// A list of slots. A setter makes the slot share the matrix or vector, with no copy. A getter points the caller's
// handle at what the slot holds, and leaves that handle empty if it holds nothing.
typedef void* paddle_arguments;

// Makes a list with no slots, or returns NULL.
PD_API paddle_arguments PD_CALL paddle_arguments_create_none(void);
PD_API paddle_error PD_CALL paddle_arguments_destroy(paddle_arguments args);

PD_API paddle_error PD_CALL paddle_arguments_get_size(paddle_arguments args, uint64_t* size);

// The slots that remain keep their contents.
PD_API paddle_error PD_CALL paddle_arguments_resize(paddle_arguments args, uint64_t size);

PD_API paddle_error PD_CALL paddle_arguments_set_value(paddle_arguments args, uint64_t ID, paddle_matrix mat);
PD_API paddle_error PD_CALL paddle_arguments_get_value(paddle_arguments args, uint64_t ID, paddle_matrix mat);

// The scores that go with the slot's ids.
PD_API paddle_error PD_CALL paddle_arguments_get_prob(paddle_arguments args, uint64_t ID, paddle_matrix mat);

PD_API paddle_error PD_CALL paddle_arguments_set_ids(paddle_arguments args, uint64_t ID, paddle_ivector ids);
PD_API paddle_error PD_CALL paddle_arguments_get_ids(paddle_arguments args, uint64_t ID, paddle_ivector ids);

// The size of the image in each row, for an input whose height and width are free.
PD_API paddle_error PD_CALL paddle_arguments_set_frame_shape(paddle_arguments args, uint64_t ID, uint64_t frameHeight,
                                                             uint64_t frameWidth);

// Level 0 is sequences and level 1 is sub-sequences. Both count rows.
PD_API paddle_error PD_CALL paddle_arguments_set_sequence_start_pos(paddle_arguments args, uint64_t ID,
                                                                    uint32_t nestedLevel, paddle_ivector seqPos);
PD_API paddle_error PD_CALL paddle_arguments_get_sequence_start_pos(paddle_arguments args, uint64_t ID,
                                                                    uint32_t nestedLevel, paddle_ivector seqPos);

#ifdef __cplusplus
}
#endif

#endif
