// The library never prints. What it has to say goes to a callback, if the program sets one.
#ifndef PADDLE_CAPI_LOG_H
#define PADDLE_CAPI_LOG_H

#include "status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t paddle_log_level;
enum paddle_log_level_values {
  PADDLE_LOG_DEBUG = 0,   // Each plan that is made for new input shapes.
  PADDLE_LOG_INFO = 1,    // Each model that is loaded, and its operators that have no tuned kernel.
  PADDLE_LOG_WARNING = 2  // What makes a model slower than it should be, such as more threads than cores.
};

// Is called on the thread that called the library, and on one thread at a time. `message` is one line, and lasts until
// the callback returns. It must not throw.
typedef void(PD_CALL* paddle_log_callback)(paddle_log_level level, const char* message, void* context);

// Sends the whole process's messages of `least_level` and above to `callback`, or to nowhere if it is NULL. When this
// returns, no other thread is in the previous callback, and it is not called again.
PD_API paddle_status* PD_CALL paddle_set_log_callback(paddle_log_callback callback, void* context,
                                                      paddle_log_level least_level);

#ifdef __cplusplus
}
#endif

#endif
