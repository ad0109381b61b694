#include "companions/paddle_inference_c/arrays.h"

#include <algorithm>
#include <cstring>

#include "pd_utils.h"

namespace oarlock::inference {
namespace {

// An array of `convert(item)` for each item. What has been made is freed if a later one fails.
template <class Array, void(PD_CALL* destroy)(Array*), class Element, class Items, class Convert>
Array* make_array(Element* Array::* elements, const Items& items, const Convert& convert) {
  Handle<Array, destroy> owner(new Array{});
  Array& array = *owner.get();
  if (!items.empty()) array.*elements = new Element[items.size()];
  for (const auto& item : items) {
    (array.*elements)[array.size] = static_cast<Element>(convert(item));
    ++array.size;
  }
  return owner.release();
}

template <class Array, void(PD_CALL* destroy)(Array*), class Items>
Array* make_copy(const Items& items) {
  return make_array<Array, destroy>(&Array::data, items, [](auto item) { return item; });
}

template <class Array>
void destroy_flat(Array* array) {
  if (array != nullptr) delete[] array->data;
  delete array;
}

}  // namespace

PD_DataType data_type(paddle_dtype dtype) {
  switch (dtype) {
    case PADDLE_DTYPE_FLOAT32:
      return PD_DATA_FLOAT32;
    case PADDLE_DTYPE_INT32:
      return PD_DATA_INT32;
    case PADDLE_DTYPE_INT64:
      return PD_DATA_INT64;
    case PADDLE_DTYPE_UINT8:
      return PD_DATA_UINT8;
    case PADDLE_DTYPE_INT8:
      return PD_DATA_INT8;
    default:
      return PD_DATA_UNK;
  }
}

PD_Cstr* make_text(const std::string& text) {
  return make_copy<PD_Cstr, PD_CstrDestroy>(std::span(text.c_str(), text.empty() ? 0 : text.size() + 1));
}

PD_OneDimArrayCstr* make_texts(std::span<const std::string> texts) {
  return make_array<PD_OneDimArrayCstr, PD_OneDimArrayCstrDestroy>(
      &PD_OneDimArrayCstr::data, texts,
      [](const std::string& text) { return std::memcpy(new char[text.size() + 1], text.c_str(), text.size() + 1); });
}

PD_OneDimArrayInt32* make_shape(std::span<const int64_t> shape) {
  return make_copy<PD_OneDimArrayInt32, PD_OneDimArrayInt32Destroy>(shape);
}

PD_TwoDimArraySize* make_lod(std::span<const Tensor> levels) {
  return make_array<PD_TwoDimArraySize, PD_TwoDimArraySizeDestroy>(
      &PD_TwoDimArraySize::data, levels, [](const Tensor& level) {
        return make_copy<PD_OneDimArraySize, PD_OneDimArraySizeDestroy>(std::span(level.data<int64_t>(), level.size()));
      });
}

PD_IOInfos* make_infos(std::span<const TensorInfo> infos) {
  return make_array<PD_IOInfos, PD_IOInfosDestroy>(&PD_IOInfos::io_info, infos, [](const TensorInfo& info) {
    Handle<PD_IOInfo, PD_IOInfoDestroy> made(new PD_IOInfo{.dtype = data_type(info.dtype)});
    made.get()->name = make_text(info.name);
    made.get()->shape = make_copy<PD_OneDimArrayInt64, PD_OneDimArrayInt64Destroy>(info.shape);
    return made.release();
  });
}

}  // namespace oarlock::inference

using oarlock::inference::destroy_flat;

void PD_OneDimArrayInt32Destroy(PD_OneDimArrayInt32* array) { destroy_flat(array); }
void PD_OneDimArrayInt64Destroy(PD_OneDimArrayInt64* array) { destroy_flat(array); }
void PD_OneDimArraySizeDestroy(PD_OneDimArraySize* array) { destroy_flat(array); }
void PD_CstrDestroy(PD_Cstr* text) { destroy_flat(text); }

void PD_OneDimArrayCstrDestroy(PD_OneDimArrayCstr* array) {
  if (array != nullptr) std::for_each_n(array->data, array->size, [](char* text) { delete[] text; });
  destroy_flat(array);
}

void PD_TwoDimArraySizeDestroy(PD_TwoDimArraySize* array) {
  if (array != nullptr) std::for_each_n(array->data, array->size, PD_OneDimArraySizeDestroy);
  destroy_flat(array);
}

void PD_IOInfoDestroy(PD_IOInfo* info) {
  if (info == nullptr) return;
  PD_CstrDestroy(info->name);
  PD_OneDimArrayInt64Destroy(info->shape);
  delete info;
}

void PD_IOInfosDestroy(PD_IOInfos* infos) {
  if (infos == nullptr) return;
  std::for_each_n(infos->io_info, infos->size, PD_IOInfoDestroy);
  delete[] infos->io_info;
  delete infos;
}
