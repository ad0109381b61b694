// Handles, errors and text at the border between Python and the C API.
#pragma once

#include <paddle/capi.h>
#include <pybind11/pybind11.h>

#include <chrono>
#include <memory>
#include <string>
#include <thread>

namespace oarlock::python {

namespace py = pybind11;

struct Destroy {
  void operator()(paddle_status* status) const { paddle_status_destroy(status); }
  void operator()(paddle_tensor* tensor) const { paddle_tensor_destroy(tensor); }
  void operator()(paddle_model* model) const { paddle_model_destroy(model); }
  void operator()(paddle_steps* steps) const { paddle_steps_destroy(steps); }
  void operator()(paddle_cancel_token* token) const { paddle_cancel_token_destroy(token); }
};

template <class T>
using Owned = std::unique_ptr<T, Destroy>;

[[noreturn]] inline void raise(paddle_code code, const py::str& message) {
  py::set_error(py::module_::import("oarlock._errors").attr("BY_CODE")[py::int_(code)], message);
  throw py::error_already_set();
}

// Names in a model file, and paths, need not be valid UTF-8.
inline py::str to_str(const char* text) { return py::bytes(text).attr("decode")("utf-8", "surrogateescape"); }

inline void check(paddle_status* status) {
  if (status == nullptr) return;
  const Owned<paddle_status> owned(status);
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();  // A signal handler has stopped the call.
  raise(paddle_status_code(status), to_str(paddle_status_message(status)));
}

// Before 3.14, a Python that is exiting ends a daemon thread here by unwinding it, which would free objects without the
// GIL. So the thread waits for the process to end instead, as it does in later versions.
inline void take_gil_back(PyThreadState* thread) {
  struct WaitIfUnwound {
    bool has_returned = false;
    ~WaitIfUnwound() {
      while (!has_returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } wait;
  PyEval_RestoreThread(thread);
  wait.has_returned = true;
}

// Makes a C call while other Python threads run.
template <class Call>
void check_without_gil(const Call& call) {
  PyThreadState* const thread = PyEval_SaveThread();
  paddle_status* const status = call();
  take_gil_back(thread);
  check(status);
}

// C would cut the text short at a NUL.
inline const char* c_str(const std::string& text) {
  if (text.find('\0') != text.npos) raise(PADDLE_CODE_INVALID_ARGUMENT, "a path or name holds a NUL character");
  return text.c_str();
}

}  // namespace oarlock::python
