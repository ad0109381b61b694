// Legacy calls: error codes.
#ifndef PADDLE_CAPI_ERROR_H
#define PADDLE_CAPI_ERROR_H

#include "config.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  kPD_NO_ERROR = 0,
  kPD_NULLPTR = 1,         // A NULL pointer, or a handle that holds nothing yet.
  kPD_OUT_OF_RANGE = 2,    // A wrong index, size, name or input.
  kPD_PROTOBUF_ERROR = 3,  // The model is damaged, or is not a model.
  kPD_NOT_SUPPORTED = 4,
  kPD_UNDEFINED_ERROR = -1  // Any other failure, such as a lack of memory or of the device.
} paddle_error;

#ifdef __cplusplus
namespace paddle_exported {
#endif

// Static text for a code.
PD_API const char* PD_CALL paddle_error_string(paddle_error err);

#ifdef __cplusplus
}
// Programs older than this function define one of the same name. Overloading prefers theirs to a template.
extern "C++" template <class Code>
const char* PD_CALL paddle_error_string(Code err) {
  return paddle_exported::paddle_error_string(static_cast<paddle_error>(err));
}
#endif

// The cause of the last legacy call that failed on this thread, or "". The next failure overwrites it.
PD_API const char* PD_CALL paddle_error_message(void);

#ifdef __cplusplus
}
#endif

#endif
