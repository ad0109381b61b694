// The library's log, sent to a Python function.
#pragma once

#include "bindings/python/src/support.h"

namespace oarlock::python {

inline void forward_log(paddle_log_level level, const char* message, void* function) {
  const py::gil_scoped_acquire acquire;
  try {
    py::handle(static_cast<PyObject*>(function))(level, to_str(message));
  } catch (py::error_already_set& error) {
    error.discard_as_unraisable("oarlock's log callback");
  }
}

// oarlock._log keeps `function` alive.
inline void set_log_callback(py::handle function, paddle_log_level least) {
  const paddle_log_callback callback = function.is_none() ? nullptr : forward_log;
  check_without_gil([&] { return paddle_set_log_callback(callback, function.ptr(), least); });
}

}  // namespace oarlock::python
