// Oarlock's C API. It has two families of calls over one engine:
//
//   * named N-dimensional tensors: status.h, tensor.h, model.h, steps.h, image.h, log.h and inspect.h;
//   * the calls of the legacy PaddlePaddle C API: error.h, main.h, matrix.h, vector.h, arguments.h and
//     gradient_machine.h.
//
// The first family keeps to these rules:
//
//   Errors     A call that can fail returns a paddle_status*, which is NULL on success. A call that fails hands
//              back no new object, and the handles that it was given stay usable.
//   Ownership  An object that arrives through an output pointer is the caller's, who passes it to its _destroy
//              call. Handles may be destroyed in any order, and destroying NULL does nothing. A pointer that a
//              getter returns is borrowed from its handle. A getter given NULL, or an index out of range, returns
//              NULL or 0.
//   Threads    Any number of threads may use a handle at once through a const pointer. A non-const pointer needs
//              the only access. Handles may move between threads.
//   Text       Names and paths are UTF-8 on every platform.
//   Structs    Zero a struct, set struct_size to its sizeof, then set the fields that you need: zero is every
//              field's default. A NULL pointer to options means all the defaults.
#ifndef PADDLE_CAPI_CAPI_H
#define PADDLE_CAPI_CAPI_H

#include "arguments.h"
#include "config.h"
#include "error.h"
#include "gradient_machine.h"
#include "image.h"
#include "inspect.h"
#include "log.h"
#include "main.h"
#include "matrix.h"
#include "model.h"
#include "status.h"
#include "steps.h"
#include "tensor.h"
#include "vector.h"
#include "version.h"

#endif
