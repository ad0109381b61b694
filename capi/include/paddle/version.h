// The library's version.
#ifndef PADDLE_CAPI_VERSION_H
#define PADDLE_CAPI_VERSION_H

#include "config.h"

#ifdef __cplusplus
extern "C" {
#endif

// Static text such as "0.1.0". A program runs with any library at least as new as its PADDLE_VERSION.
PD_API const char* PD_CALL paddle_version(void);

#ifdef __cplusplus
}
#endif

#endif
