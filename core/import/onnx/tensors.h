// ONNX's element types, value types and stored tensors.
#pragma once

#include <map>
#include <string>

#include "core/graph/graph.h"
#include "core/import/model_files.h"

namespace oarlock::onnx_proto {
class SparseTensor;
class Tensor;
class Type;
}  // namespace oarlock::onnx_proto

namespace oarlock::onnx {

// Fails as unsupported, naming the type, if we lack it.
DType to_dtype(int64_t code);

// A sequence is a list. An optional is taken as its element, which must then be there.
TensorType to_type(const onnx_proto::Type& type);

class TensorReader {
 public:
  explicit TensorReader(const ModelFiles& files) : files_(files) {}

  Tensor read(const onnx_proto::Tensor& stored);
  Tensor read(const onnx_proto::SparseTensor& stored);

 private:
  Blob external_data(const onnx_proto::Tensor& stored, size_t bytes);

  const ModelFiles& files_;
  std::map<std::string, Blob> opened_;
};

}  // namespace oarlock::onnx
