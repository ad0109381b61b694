// The calls of paddle/model.h that describe a loaded model.
#include "capi/boundary.h"
#include "capi/handles.h"
#include "paddle/model.h"

using namespace oarlock;
using namespace oarlock::capi;

namespace {

const paddle_tensor_info* handle_of(const std::vector<TensorInfo>& infos, uint32_t index) {
  return index < infos.size() ? reinterpret_cast<const paddle_tensor_info*>(&infos[index]) : nullptr;
}

const TensorInfo& info_of(const paddle_tensor_info* info) { return *reinterpret_cast<const TensorInfo*>(info); }

paddle_status* find(size_t (Model::*index_of)(std::string_view) const, const paddle_model* model, const char* name,
                    uint32_t* index) {
  return guard([&] {
    const Model& loaded = *not_null(model, "model")->model;
    *not_null(index, "index") = static_cast<uint32_t>((loaded.*index_of)(not_null(name, "name")));
  });
}

}  // namespace

const char* paddle_model_format(const paddle_model* model) {
  return model ? model->model->info().format.c_str() : nullptr;
}

const char* paddle_model_device(const paddle_model* model) {
  return model ? model->model->info().device.c_str() : nullptr;
}

int32_t paddle_model_threads(const paddle_model* model) { return model ? model->model->info().threads : 0; }

int64_t paddle_model_parameter_count(const paddle_model* model) { return model ? model->model->info().parameters : 0; }

const char* paddle_model_metadata(const paddle_model* model, const char* key) {
  if (model == nullptr || key == nullptr) return nullptr;
  for (const auto& [name, text] : model->model->info().metadata) {
    if (name == key) return text.c_str();
  }
  return nullptr;
}

paddle_status* paddle_model_steps(const paddle_model* model, paddle_steps* steps) {
  return guard([&] { not_null(steps, "steps")->steps = not_null(model, "model")->model->program().steps(); });
}

uint32_t paddle_model_input_count(const paddle_model* model) {
  return model ? static_cast<uint32_t>(model->model->info().inputs.size()) : 0;
}

uint32_t paddle_model_output_count(const paddle_model* model) {
  return model ? static_cast<uint32_t>(model->model->info().outputs.size()) : 0;
}

const paddle_tensor_info* paddle_model_input(const paddle_model* model, uint32_t index) {
  return model ? handle_of(model->model->info().inputs, index) : nullptr;
}

const paddle_tensor_info* paddle_model_output(const paddle_model* model, uint32_t index) {
  return model ? handle_of(model->model->info().outputs, index) : nullptr;
}

paddle_status* paddle_model_find_input(const paddle_model* model, const char* name, uint32_t* index) {
  return find(&Model::input_index, model, name, index);
}

paddle_status* paddle_model_find_output(const paddle_model* model, const char* name, uint32_t* index) {
  return find(&Model::output_index, model, name, index);
}

const char* paddle_tensor_info_name(const paddle_tensor_info* info) {
  return info ? info_of(info).name.c_str() : nullptr;
}

paddle_dtype paddle_tensor_info_dtype(const paddle_tensor_info* info) {
  return info ? static_cast<paddle_dtype>(info_of(info).declared.dtype) : 0;
}

int32_t paddle_tensor_info_is_list(const paddle_tensor_info* info) { return info && info_of(info).declared.is_list; }

int32_t paddle_tensor_info_rank(const paddle_tensor_info* info) {
  if (info == nullptr) return 0;
  const std::optional<Shape>& shape = info_of(info).declared.shape;
  return shape ? shape->rank() : -1;
}

const int64_t* paddle_tensor_info_shape(const paddle_tensor_info* info) {
  return info && info_of(info).declared.shape ? info_of(info).declared.shape->begin() : nullptr;
}
