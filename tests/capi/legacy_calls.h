// The legacy calls, with their handles owned and their results checked.
#pragma once

#include <paddle/capi.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <memory>

#include "tests/capi/onnx_file.h"

namespace oarlock::testing::legacy {

using Catch::Matchers::ContainsSubstring;
using Floats = std::vector<float>;
using Ints = std::vector<int>;

class Handle {
 public:
  Handle(void* handle, paddle_error(PD_CALL* deleter)(void*)) : owner_(handle, deleter) { REQUIRE(handle != nullptr); }
  operator void*() const { return owner_.get(); }
  void destroy() { owner_.reset(); }

 private:
  std::shared_ptr<void> owner_;
};

inline void succeeds(paddle_error error) {
  INFO(paddle_error_message());
  REQUIRE(error == kPD_NO_ERROR);
}

inline void fails(paddle_error error, paddle_error expected, const std::string& cause) {
  CHECK_THAT(paddle_error_message(), ContainsSubstring(cause));
  CHECK(error == expected);
}

inline Handle no_matrix() { return {paddle_matrix_create_none(), paddle_matrix_destroy}; }
inline Handle no_vector() { return {paddle_ivector_create_none(), paddle_ivector_destroy}; }
inline Handle no_arguments() { return {paddle_arguments_create_none(), paddle_arguments_destroy}; }
inline Handle vector(Ints ids) {
  return {paddle_ivector_create(ids.data(), ids.size(), true, false), paddle_ivector_destroy};
}

inline Handle matrix(uint64_t height, Floats values) {
  Handle handle(paddle_matrix_create(height, values.size() / height, false), paddle_matrix_destroy);
  succeeds(paddle_matrix_set_value(handle, values.data()));
  return handle;
}

inline Floats values(paddle_matrix handle) {
  uint64_t height = 0, width = 0;
  succeeds(paddle_matrix_get_shape(handle, &height, &width));
  Floats copy(static_cast<size_t>(height * width));
  succeeds(paddle_matrix_get_value(handle, copy.data()));
  return copy;
}

inline Ints ids(paddle_ivector handle) {
  int* first = nullptr;
  uint64_t size = 0;
  succeeds(paddle_ivector_get(handle, &first));
  succeeds(paddle_ivector_get_size(handle, &size));
  return {first, first + size};
}

inline Handle create_machine(std::string file) {
  paddle_gradient_machine machine = nullptr;
  succeeds(paddle_gradient_machine_create_for_inference_with_parameters(&machine, file.data(), file.size()));
  return {machine, paddle_gradient_machine_destroy};
}

struct Network {
  explicit Network(const std::string& file = dense_model()) : Network(create_machine(file)) {}
  explicit Network(Handle made) : machine(std::move(made)) { succeeds(paddle_arguments_resize(in, 1)); }
  paddle_error forward() const { return paddle_gradient_machine_forward(machine, in, out, false); }
  paddle_error forward(const Handle& input) const {
    succeeds(paddle_arguments_set_value(in, 0, input));
    return forward();
  }
  Handle output(uint64_t slot = 0) const {
    Handle handle = no_matrix();
    succeeds(paddle_arguments_get_value(out, slot, handle));
    return handle;
  }
  Ints output_ids() const {
    const Handle handle = no_vector();
    succeeds(paddle_arguments_get_ids(out, 0, handle));
    return ids(handle);
  }

  Handle machine;
  Handle in = no_arguments();
  Handle out = no_arguments();
};

}  // namespace oarlock::testing::legacy
