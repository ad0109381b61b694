// What every other header needs.
#ifndef PADDLE_CAPI_CONFIG_H
#define PADDLE_CAPI_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The version of these headers. paddle_version() gives the library's.
#define PADDLE_VERSION "0.1.0"

// On Windows a .def file names the exports, so the same declarations serve the DLL and the static library.
#if defined(_WIN32)
#define PD_API
#define PD_CALL __cdecl
#elif defined(__GNUC__)
#define PD_API __attribute__((visibility("default")))
#define PD_CALL
#else
#define PD_API
#define PD_CALL
#endif

// The element of a legacy matrix.
typedef float paddle_real;

#endif
