// Errors. Each belongs to the call that returned it, so no other call or thread can overwrite it.
#ifndef PADDLE_CAPI_STATUS_H
#define PADDLE_CAPI_STATUS_H

#include "config.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t paddle_code;
enum paddle_code_values {
  PADDLE_CODE_OK = 0,
  PADDLE_CODE_INVALID_ARGUMENT = 1,  // An input, name or option is wrong.
  PADDLE_CODE_IO = 2,                // A file is missing or cannot be read or written.
  PADDLE_CODE_INVALID_MODEL = 3,     // The model is damaged, or is not a model.
  PADDLE_CODE_UNSUPPORTED = 4,       // The model is valid, but needs something that this library lacks.
  PADDLE_CODE_OUT_OF_MEMORY = 5,
  PADDLE_CODE_DEVICE = 6,  // The requested device is missing or has failed.
  PADDLE_CODE_CANCELLED = 7,
  PADDLE_CODE_INTERNAL = 8,
  PADDLE_CODE_DEADLINE_EXCEEDED = 9
};

// A failure. NULL is success. The caller destroys any other.
typedef struct paddle_status paddle_status;

// Makes a failure, for a library that is built on this one. It copies `message`. PADDLE_CODE_OK gives NULL.
PD_API paddle_status* PD_CALL paddle_status_create(paddle_code code, const char* message);

PD_API paddle_code PD_CALL paddle_status_code(const paddle_status* status);

// Names the cause. It is "" for NULL, and valid until the status is destroyed.
PD_API const char* PD_CALL paddle_status_message(const paddle_status* status);

PD_API void PD_CALL paddle_status_destroy(paddle_status* status);

#ifdef __cplusplus
}
#endif

#endif
