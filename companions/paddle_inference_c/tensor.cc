#include <algorithm>

#include "companions/paddle_inference_c/arrays.h"
#include "companions/paddle_inference_c/boundary.h"
#include "companions/paddle_inference_c/variable.h"
#include "pd_tensor.h"

using namespace oarlock;
using namespace oarlock::inference;

namespace {

Variable& variable_of(PD_Tensor* tensor) { return *not_null(tensor, "the tensor")->variable; }

template <class T>
constexpr paddle_dtype kDtype = dtype_of(static_cast<T*>(nullptr));

template <class T>
void copy_in(const char* function, PD_Tensor* tensor, const T* data) {
  guard(function, [&] {
    Variable& variable = variable_of(tensor);
    if (data == nullptr && variable.count() != 0) {
      variable.clear();
      refuse("the data is NULL");
    }
    std::copy_n(data, variable.count(), static_cast<T*>(variable.write(kDtype<T>)));
  });
}

template <class T>
void copy_out(const char* function, PD_Tensor* tensor, T* data) {
  guard(function, [&] {
    const Variable& variable = variable_of(tensor);
    const T* elements = static_cast<T*>(variable.read(kDtype<T>));
    if (variable.count() != 0) std::copy_n(elements, variable.count(), not_null(data, "the data"));
  });
}

template <class T>
T* mutable_data(const char* function, PD_Tensor* tensor, PD_PlaceType place) {
  return guard(function, [&] {
    Variable& variable = variable_of(tensor);
    if (place != PD_PLACE_CPU) refuse("only PD_PLACE_CPU is offered, also for a model that runs on a GPU");
    variable.pin();
    return static_cast<T*>(variable.write(kDtype<T>));
  });
}

template <class T>
T* data(const char* function, PD_Tensor* tensor, PD_PlaceType* place, int32_t* size) {
  return guard(function, [&] {
    *not_null(place, "the place") = PD_PLACE_UNK;
    *not_null(size, "the size") = 0;
    Variable& variable = variable_of(tensor);
    T* elements = static_cast<T*>(variable.read(kDtype<T>));
    if (variable.count() > INT32_MAX) refuse("'" + variable.name() + "' is too large for this API's 32-bit sizes");
    variable.pin();
    *place = PD_PLACE_CPU;
    *size = static_cast<int32_t>(variable.count());
    return elements;
  });
}

Tensor offsets_of(const PD_OneDimArraySize& level) {
  Tensor offsets(PADDLE_DTYPE_INT64, {static_cast<int64_t>(level.size)});
  if (level.size != 0) std::copy_n(not_null(level.data, "a level's data"), level.size, offsets.data<int64_t>());
  return offsets;
}

}  // namespace

void PD_TensorDestroy(PD_Tensor* tensor) { delete tensor; }

const char* PD_TensorGetName(PD_Tensor* tensor) { return tensor ? tensor->variable->name().c_str() : ""; }

PD_DataType PD_TensorGetDataType(PD_Tensor* tensor) {
  return tensor ? data_type(tensor->variable->dtype()) : PD_DATA_UNK;
}

void PD_TensorReshape(PD_Tensor* tensor, size_t rank, int32_t* shape) {
  guard(__func__, [&] { variable_of(tensor).reshape(shape, rank); });
}

PD_OneDimArrayInt32* PD_TensorGetShape(PD_Tensor* tensor) {
  return guard(__func__, [&] { return tensor ? make_shape(tensor->variable->shape()) : make_shape(Shape{0}); });
}

void PD_TensorSetLod(PD_Tensor* tensor, PD_TwoDimArraySize* lod) {
  guard(__func__, [&] {
    Variable& variable = variable_of(tensor);
    variable.lod.clear();
    std::vector<Tensor> levels(not_null(lod, "the LoD")->size);
    for (size_t i = 0; i < levels.size(); ++i) {
      levels[i] = offsets_of(*not_null(not_null(lod->data, "the LoD's data")[i], "a level"));
    }
    variable.lod = std::move(levels);
  });
}

PD_TwoDimArraySize* PD_TensorGetLod(PD_Tensor* tensor) {
  return guard(__func__, [&] { return tensor ? make_lod(tensor->variable->lod) : make_lod({}); });
}

#define DEFINE_ELEMENT_CALLS(Name, T)                                                                    \
  void PD_TensorCopyFromCpu##Name(PD_Tensor* tensor, const T* from) { copy_in(__func__, tensor, from); } \
  void PD_TensorCopyToCpu##Name(PD_Tensor* tensor, T* to) { copy_out(__func__, tensor, to); }            \
  T* PD_TensorMutableData##Name(PD_Tensor* tensor, PD_PlaceType place) {                                 \
    return mutable_data<T>(__func__, tensor, place);                                                     \
  }                                                                                                      \
  T* PD_TensorData##Name(PD_Tensor* tensor, PD_PlaceType* place, int32_t* size) {                        \
    return data<T>(__func__, tensor, place, size);                                                       \
  }

DEFINE_ELEMENT_CALLS(Float, float)
DEFINE_ELEMENT_CALLS(Int64, int64_t)
DEFINE_ELEMENT_CALLS(Int32, int32_t)
DEFINE_ELEMENT_CALLS(Uint8, uint8_t)
DEFINE_ELEMENT_CALLS(Int8, int8_t)
