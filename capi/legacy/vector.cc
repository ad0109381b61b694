#include "paddle/vector.h"

#include <algorithm>

#include "capi/legacy/handles.h"

using namespace oarlock::capi;
using namespace oarlock::capi::legacy;

paddle_ivector paddle_ivector_create_none(void) {
  return create_handle([] { return VectorHandle::make(); });
}

paddle_ivector paddle_ivector_create(int* array, uint64_t size, bool copy, bool /*useGPU*/) {
  return create_handle([&] {
    const std::span<int> given = oarlock::capi::array(array, size, "array");
    const auto vector = std::make_shared<IntVector>(given);
    if (copy) {
      vector->resize(given.size());
      std::ranges::copy(given, vector->elements().begin());
    }
    return VectorHandle::make(vector);
  });
}

paddle_error paddle_ivector_destroy(paddle_ivector ivec) {
  return guard_legacy([&] { VectorHandle::destroy(ivec, "ivec"); });
}

paddle_error paddle_ivector_get(paddle_ivector ivec, int** buffer) {
  return guard_legacy([&] { *not_null(buffer, "buffer") = filled<VectorHandle>(ivec, "ivec")->elements().data(); });
}

paddle_error paddle_ivector_resize(paddle_ivector ivec, uint64_t size) {
  return guard_legacy([&] { filled<VectorHandle>(ivec, "ivec")->resize(addressable(size)); });
}

paddle_error paddle_ivector_get_size(paddle_ivector ivec, uint64_t* size) {
  return guard_legacy([&] { *not_null(size, "size") = filled<VectorHandle>(ivec, "ivec")->elements().size(); });
}
