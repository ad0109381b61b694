// TensorFlow's types, shapes and constants, as the IR's.
#pragma once

#include <optional>
#include <string_view>

#include "core/base/error.h"
#include "core/base/tensor.h"
#include "core/import/tensorflow/tensorflow.pb.h"

namespace oarlock::tensorflow {

namespace proto = tensorflow_proto;

// A quantised type is the integer that stores it. Fails as unsupported on strings and other types that the IR lacks.
DType to_dtype(proto::DataType type);
std::optional<Shape> to_shape(const proto::Shape& shape);
// Takes over the elements where it can, so `source` must not be read again.
Tensor take_tensor(proto::Tensor& source);

// Null if the node lacks it.
const proto::Value* find_attribute(const proto::Node& node, std::string_view name);

inline void require(bool condition, std::string_view message) {
  if (!condition) fail(ErrorCode::kInvalidModel, message);
}
inline void support(bool condition, std::string_view what) {
  if (!condition) fail(ErrorCode::kUnsupported, what);
}

}  // namespace oarlock::tensorflow
