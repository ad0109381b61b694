// What can stop a load or a run: a token, a timeout, and a signal handler that raises, as that of Ctrl-C does.
#pragma once

#include <algorithm>
#include <cmath>

#include "bindings/python/src/support.h"

namespace oarlock::python {

class CancelToken {
 public:
  CancelToken() {
    paddle_cancel_token* token = nullptr;
    check(paddle_cancel_token_create(&token));
    token_.reset(token);
  }
  paddle_cancel_token* get() const { return token_.get(); }

 private:
  Owned<paddle_cancel_token> token_;
};

// Python runs signal handlers on this thread alone, so no other takes the GIL to ask. The GIL guards it.
inline unsigned long main_thread = 0;

inline void track_main_thread() {
  main_thread = py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  const py::object at_fork = py::getattr(py::module_::import("os"), "register_at_fork", py::none());
  if (at_fork.is_none()) return;
  at_fork(py::arg("after_in_child") = py::cpp_function([] { main_thread = PyThread_get_thread_ident(); }));
}

// A handler's exception stays pending, for check() to raise.
inline int32_t run_signal_handlers(void* /*context*/) {
  const py::gil_scoped_acquire acquire;
  return PyErr_CheckSignals();
}

inline int32_t to_timeout_ms(py::handle timeout) {
  const double seconds = PyFloat_AsDouble(timeout.ptr());
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  if (std::isnan(seconds)) raise(PADDLE_CODE_INVALID_ARGUMENT, "the timeout is not a number");
  return seconds <= 0 ? -1 : static_cast<int32_t>(std::min<double>(std::ceil(seconds * 1000), INT32_MAX));
}

// `options` are those of a load or of a run.
template <class Options>
void set_stop_conditions(Options& options, py::handle cancel, py::handle timeout) {
  if (!cancel.is_none()) {
    if (!py::isinstance<CancelToken>(cancel)) throw py::type_error("cancel must be an oarlock.CancelToken");
    options.cancel_token = cancel.cast<const CancelToken&>().get();
  }
  if (!timeout.is_none()) options.timeout_ms = to_timeout_ms(timeout);
  if (PyThread_get_thread_ident() == main_thread) options.should_stop = run_signal_handlers;
}

}  // namespace oarlock::python
