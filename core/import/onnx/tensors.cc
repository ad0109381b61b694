#include "core/import/onnx/tensors.h"

#include <array>
#include <charconv>

#include "core/base/error.h"
#include "core/import/onnx/onnx.pb.h"

namespace oarlock::onnx {
namespace {

constexpr int kExternalLocation = 1;

// Indexed by TensorProto.DataType. A type that we lack has a name instead.
struct ElementType {
  DType dtype;
  const char* refused = nullptr;
};
constexpr auto kElementTypes = std::to_array<ElementType>({
    {{}, "undefined"},      {DType::kFloat32},  {DType::kUInt8},      {DType::kInt8},         {DType::kUInt16},
    {DType::kInt16},        {DType::kInt32},    {DType::kInt64},      {{}, "string"},         {DType::kBool},
    {DType::kFloat16},      {DType::kFloat64},  {DType::kUInt32},     {DType::kUInt64},       {{}, "complex64"},
    {{}, "complex128"},     {DType::kBFloat16}, {{}, "float8e4m3fn"}, {{}, "float8e4m3fnuz"}, {{}, "float8e5m2"},
    {{}, "float8e5m2fnuz"}, {{}, "uint4"},      {{}, "int4"},         {{}, "float4e2m1"},     {{}, "float8e8m0"},
    {{}, "uint2"},          {{}, "int2"},       {{}, "float6e2m3"},   {{}, "float6e3m2"},
});

void require_amount(const onnx_proto::Tensor& stored, uint64_t found, uint64_t needed, std::string_view unit) {
  if (found == needed) return;
  fail(ErrorCode::kInvalidModel, "tensor ", quote(stored.name()), " holds ", found, " ", unit, ", but its shape needs ",
       needed);
}

uint64_t parse_number(const onnx_proto::Tensor::Entry& entry) {
  uint64_t number = 0;
  const char* end = entry.value().data() + entry.value().size();
  const auto [stop, error] = std::from_chars(entry.value().data(), end, number);
  if (error != std::errc() || stop != end) {
    fail(ErrorCode::kInvalidModel, "the external data's ", entry.key(), " is not a size: ", quote(entry.value()));
  }
  return number;
}

// Narrow types are stored in the low bytes of wider fields.
template <class Field>
Tensor from_field(const onnx_proto::Tensor& stored, const Field& field, DType dtype, const Shape& shape) {
  require_amount(stored, static_cast<uint64_t>(field.size()), static_cast<uint64_t>(shape.count()), "elements");
  Tensor tensor(dtype, shape);
  const size_t size = size_of(dtype);
  for (size_t i = 0; i < tensor.size(); ++i) std::memcpy(tensor.data<std::byte>() + i * size, field.data() + i, size);
  return tensor;
}

Tensor from_fields(const onnx_proto::Tensor& stored, DType dtype, const Shape& shape) {
  if (dtype == DType::kFloat32) return from_field(stored, stored.float_data(), dtype, shape);
  if (dtype == DType::kFloat64) return from_field(stored, stored.double_data(), dtype, shape);
  if (dtype == DType::kInt64) return from_field(stored, stored.int64_data(), dtype, shape);
  if (dtype == DType::kUInt32 || dtype == DType::kUInt64) return from_field(stored, stored.uint64_data(), dtype, shape);
  return from_field(stored, stored.int32_data(), dtype, shape);
}

Shape to_shape(const google::protobuf::RepeatedField<int64_t>& dims) {
  return Shape(std::span<const int64_t>(dims.data(), static_cast<size_t>(dims.size())));
}

}  // namespace

DType to_dtype(int64_t code) {
  if (code < 0 || code >= std::ssize(kElementTypes))
    fail(ErrorCode::kUnsupported, "element type ", code, " is unknown");
  const ElementType& type = kElementTypes[static_cast<size_t>(code)];
  if (type.refused != nullptr) fail(ErrorCode::kUnsupported, "the element type ", type.refused, " is not supported");
  return type.dtype;
}

TensorType to_type(const onnx_proto::Type& type) {
  if (type.has_optional_type()) return to_type(type.optional_type().elem_type());
  if (type.sequence_type().elem_type().has_tensor_type()) {
    return {to_type(type.sequence_type().elem_type()).dtype, std::nullopt, true};
  }
  if (!type.has_tensor_type()) fail(ErrorCode::kUnsupported, "only tensors and sequences of tensors are supported");
  TensorType result{to_dtype(type.tensor_type().elem_type())};
  if (type.tensor_type().has_shape()) {
    result.shape = Shape();
    for (const auto& dim : type.tensor_type().shape().dim()) {
      result.shape->push_back(dim.has_dim_value() && dim.dim_value() >= 0 ? dim.dim_value() : kUnknownDim);
    }
  }
  return result;
}

Blob TensorReader::external_data(const onnx_proto::Tensor& stored, size_t bytes) {
  std::string location;
  uint64_t offset = 0;
  uint64_t length = bytes;
  for (const auto& entry : stored.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = parse_number(entry);
    if (entry.key() == "length") length = parse_number(entry);
  }
  auto file = opened_.find(location);
  if (file == opened_.end()) {
    // Some models have a file for each tensor, and a process may hold only so many open.
    constexpr size_t kMaxOpenFiles = 16;
    if (opened_.size() == kMaxOpenFiles) opened_.clear();
    file = opened_.emplace(location, files_.named(location)).first;
  }
  return file->second.slice(offset, length, file->second.name());
}

Tensor TensorReader::read(const onnx_proto::Tensor& stored) {
  const DType dtype = to_dtype(stored.data_type());
  const Shape shape = to_shape(stored.dims());
  const size_t bytes = byte_size(dtype, shape);
  std::optional<Blob> source;
  if (stored.data_location() == kExternalLocation) {
    source = external_data(stored, bytes);
  } else if (stored.has_file_offset()) {
    source = files_.graph().slice(stored.file_offset(), stored.file_bytes(), files_.graph().name());
  } else if (!stored.raw_data().empty()) {
    source = Blob::borrow(std::as_bytes(std::span(stored.raw_data())), {});
  }
  Tensor tensor;
  if (source) {
    require_amount(stored, source->size(), bytes, "bytes");
    tensor = Tensor(dtype, shape);
    source->read(0, {tensor.data<std::byte>(), bytes});
  } else {
    tensor = from_fields(stored, dtype, shape);
  }
  if (dtype == DType::kBool) {
    for (uint8_t& value : tensor.values<uint8_t>()) value = value != 0 ? 1 : 0;
  }
  return tensor;
}

Tensor TensorReader::read(const onnx_proto::SparseTensor& stored) {
  const Tensor values = read(stored.values());
  const Tensor stored_indices = read(stored.indices());
  const std::vector<int64_t> indices = stored_indices.to_ints();
  Tensor dense = Tensor::zeros(values.dtype(), to_shape(stored.dims()));
  // An index is either one coordinate for each axis, or a position in the flattened tensor.
  const Shape space = stored_indices.rank() == 2 ? dense.shape() : Shape{dense.shape().count()};
  require_amount(stored.indices(), indices.size(), values.size() * static_cast<uint64_t>(space.rank()), "indices");
  const size_t size = size_of(values.dtype());
  const int64_t* index = indices.data();
  for (size_t i = 0; i < values.size(); ++i) {
    int64_t position = 0;
    for (const int64_t dim : space) {
      if (*index < 0 || *index >= dim) fail(ErrorCode::kInvalidModel, "a sparse tensor's index is out of range");
      position = position * dim + *index++;
    }
    std::memcpy(dense.data<std::byte>() + static_cast<size_t>(position) * size, values.data<std::byte>() + i * size,
                size);
  }
  return dense;
}

}  // namespace oarlock::onnx
