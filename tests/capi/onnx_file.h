// Small ONNX files, written field by field so that these tests need no Python.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace oarlock::testing {

inline std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

inline std::string field(uint64_t number, uint64_t value) { return varint(number << 3) + varint(value); }

inline std::string field(uint64_t number, const std::string& value) {
  return varint(number << 3 | 2) + varint(value.size()) + value;
}

class OnnxFile {
 public:
  static constexpr uint64_t kFloat = 1, kInt64 = 7;

  // A free axis is -1.
  OnnxFile& input(const std::string& name, const std::vector<int64_t>& shape, uint64_t type = kFloat) {
    std::string axes;
    for (const int64_t axis : shape) axes += field(1, axis < 0 ? "" : field(1, static_cast<uint64_t>(axis)));
    return add(11, field(1, name) + field(2, field(1, field(1, type) + field(2, axes))));
  }
  OnnxFile& output(const std::string& name, uint64_t type = kFloat) {
    return add(12, field(1, name) + field(2, field(1, field(1, type))));
  }
  OnnxFile& weight(const std::string& name, const std::vector<uint64_t>& shape, const std::vector<float>& values) {
    std::string axes;
    for (const uint64_t axis : shape) axes += field(1, axis);
    const std::string data(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
    return add(5, axes + field(2, kFloat) + field(8, name) + field(9, data));
  }
  OnnxFile& node(const std::string& op, const std::vector<std::string>& inputs, const std::string& output) {
    std::string names;
    for (const std::string& input : inputs) names += field(1, input);
    return add(1, names + field(2, output) + field(4, op));
  }
  std::string bytes() const { return field(1, 8) + field(7, graph_) + field(8, field(2, 17)); }

 private:
  OnnxFile& add(uint64_t number, const std::string& message) {
    graph_ += field(number, message);
    return *this;
  }

  std::string graph_;
};

// y = relu(sum), where sum = x @ [[1, -1], [2, 0], [3, 1]] + [10, -1].
inline std::string dense_model() {
  return OnnxFile()
      .input("x", {-1, 3})
      .weight("w", {3, 2}, {1, -1, 2, 0, 3, 1})
      .weight("b", {2}, {10, -1})
      .node("MatMul", {"x", "w"}, "product")
      .node("Add", {"product", "b"}, "sum")
      .node("Relu", {"sum"}, "y")
      .output("y")
      .bytes();
}

}  // namespace oarlock::testing
