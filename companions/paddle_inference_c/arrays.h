// Makes the structs of pd_types.h, as the functions of pd_utils.h free them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "paddle/oarlock.hpp"
#include "pd_types.h"

namespace oarlock::inference {

PD_DataType data_type(paddle_dtype dtype);

PD_Cstr* make_text(const std::string& text);
PD_OneDimArrayCstr* make_texts(std::span<const std::string> texts);
PD_OneDimArrayInt32* make_shape(std::span<const int64_t> shape);
PD_TwoDimArraySize* make_lod(std::span<const Tensor> levels);
PD_IOInfos* make_infos(std::span<const TensorInfo> infos);

}  // namespace oarlock::inference
