#include "core/import/tensorflow/tensors.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <memory>

namespace oarlock::tensorflow {
namespace {

// A list that is too short repeats its last value. Narrow types are the low bytes of the listed ones.
template <class T>
void fill(const Tensor& tensor, const google::protobuf::RepeatedField<T>& values) {
  require(static_cast<size_t>(values.size()) <= tensor.size(), "it has more values than its shape holds");
  const size_t width = size_of(tensor.dtype());
  const auto last = static_cast<size_t>(values.size()) - 1;
  for (size_t i = 0; i < tensor.size() && !values.empty(); ++i) {
    std::memcpy(tensor.data<std::byte>() + i * width, values.data() + std::min(i, last), std::min(width, sizeof(T)));
  }
}

}  // namespace

DType to_dtype(proto::DataType type) {
  constexpr int kReferenceOffset = 100;
  switch (type % kReferenceOffset) {
    case proto::DT_FLOAT:
      return DType::kFloat32;
    case proto::DT_DOUBLE:
      return DType::kFloat64;
    case proto::DT_HALF:
      return DType::kFloat16;
    case proto::DT_BFLOAT16:
      return DType::kBFloat16;
    case proto::DT_INT8:
    case proto::DT_QINT8:
      return DType::kInt8;
    case proto::DT_INT16:
    case proto::DT_QINT16:
      return DType::kInt16;
    case proto::DT_INT32:
    case proto::DT_QINT32:
      return DType::kInt32;
    case proto::DT_INT64:
      return DType::kInt64;
    case proto::DT_UINT8:
    case proto::DT_QUINT8:
      return DType::kUInt8;
    case proto::DT_UINT16:
    case proto::DT_QUINT16:
      return DType::kUInt16;
    case proto::DT_UINT32:
      return DType::kUInt32;
    case proto::DT_UINT64:
      return DType::kUInt64;
    case proto::DT_BOOL:
      return DType::kBool;
    default:
      fail(ErrorCode::kUnsupported, "the type ", proto::DataType_Name(type));
  }
}

std::optional<Shape> to_shape(const proto::Shape& shape) {
  if (shape.unknown_rank()) return std::nullopt;
  Shape result;
  for (const auto& dim : shape.dim()) result.push_back(std::max(dim.size(), kUnknownDim));
  return result;
}

Tensor take_tensor(proto::Tensor& source) {
  const DType dtype = to_dtype(source.dtype());
  const std::optional<Shape> shape = to_shape(source.tensor_shape());
  require(shape && shape->is_known(), "its shape is not fully stated");
  const size_t bytes = byte_size(dtype, *shape);
  if (!source.tensor_content().empty()) {
    require(source.tensor_content().size() == bytes, "its content does not fit its shape");
    const std::shared_ptr<std::string> content(source.release_tensor_content());
    if (dtype == DType::kBool) {
      for (char& byte : *content) byte = static_cast<char>(byte != 0);
    }
    // A short string lies inside its object, where nothing aligns it.
    if (bytes <= sizeof(std::string)) return Tensor::from_bytes(dtype, *shape, std::as_bytes(std::span(*content)));
    return {dtype, *shape, content->data(), content};
  }
  require(bytes <= INT_MAX, "it is larger than the 2 GB that a graph can hold");
  Tensor tensor = Tensor::zeros(dtype, *shape);
  switch (dtype) {
    case DType::kFloat32:
      fill(tensor, source.float_val());
      break;
    case DType::kFloat64:
      fill(tensor, source.double_val());
      break;
    case DType::kFloat16:
    case DType::kBFloat16:
      fill(tensor, source.half_val());
      break;
    case DType::kInt64:
      fill(tensor, source.int64_val());
      break;
    case DType::kUInt32:
      fill(tensor, source.uint32_val());
      break;
    case DType::kUInt64:
      fill(tensor, source.uint64_val());
      break;
    case DType::kBool:
      fill(tensor, source.bool_val());
      break;
    default:
      fill(tensor, source.int_val());
  }
  return tensor;
}

const proto::Value* find_attribute(const proto::Node& node, std::string_view name) {
  for (const auto& attribute : node.attr()) {
    if (attribute.key() == name) return &attribute.value();
  }
  return nullptr;
}

}  // namespace oarlock::tensorflow
