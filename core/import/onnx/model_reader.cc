#include "core/import/onnx/model_reader.h"

#include <google/protobuf/io/coded_stream.h>

#include <array>
#include <optional>

#include "core/base/error.h"
#include "core/import/protobuf.h"

namespace oarlock::onnx {
namespace {

namespace proto = onnx_proto;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

constexpr uint64_t kLargeField = 1024;
constexpr uint64_t kWindowBytes = 4096;
constexpr int kMaxDepth = 64;

enum WireType : uint32_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };
enum class Part : uint8_t { kModel, kFunction, kGraph, kNode, kAttribute, kTensor, kElements };

// The paths that lead from a model to a tensor's elements.
struct Step {
  Part from;
  int field;
  Part to;
};
constexpr std::array<Step, 10> kSteps = {{
    {Part::kModel, proto::Model::kGraphFieldNumber, Part::kGraph},
    {Part::kModel, proto::Model::kFunctionsFieldNumber, Part::kFunction},
    {Part::kFunction, proto::Function::kNodeFieldNumber, Part::kNode},
    {Part::kGraph, proto::Graph::kNodeFieldNumber, Part::kNode},
    {Part::kGraph, proto::Graph::kInitializerFieldNumber, Part::kTensor},
    {Part::kNode, proto::Node::kAttributeFieldNumber, Part::kAttribute},
    {Part::kAttribute, proto::Attribute::kTFieldNumber, Part::kTensor},
    {Part::kAttribute, proto::Attribute::kGFieldNumber, Part::kGraph},
    {Part::kTensor, proto::Tensor::kRawDataFieldNumber, Part::kElements},
    {Part::kTensor, proto::Tensor::kFloatDataFieldNumber, Part::kElements},
}};

void append_field(std::string& out, int field, WireType type, uint64_t value) {
  std::array<uint8_t, 16> bytes{};
  uint8_t* end = CodedOutputStream::WriteTagToArray(static_cast<uint32_t>(field) << 3 | type, bytes.data());
  out.append(bytes.data(), CodedOutputStream::WriteVarint64ToArray(value, end));
}

class Stripper {
 public:
  explicit Stripper(const Blob& blob) : blob_(blob) {}

  // The encoding of the message in [position, end), without large elements.
  std::string strip(Part part, uint64_t position, uint64_t end, int depth) {
    std::string out;
    uint64_t uncopied = position;
    while (position < end) {
      const uint64_t start = position;
      const auto [field, size] = read_header(position, end);
      position += size;
      const auto* step = std::ranges::find_if(kSteps, [&, number = field](const Step& candidate) {
        return candidate.from == part && candidate.field == number;
      });
      if (size < kLargeField || step == kSteps.end() || depth == kMaxDepth) continue;
      copy(uncopied, start, out);
      uncopied = position;
      if (step->to == Part::kElements) {
        append_field(out, proto::Tensor::kFileOffsetFieldNumber, kVarint, position - size);
        append_field(out, proto::Tensor::kFileBytesFieldNumber, kVarint, size);
      } else {
        const std::string inner = strip(step->to, position - size, position, depth + 1);
        append_field(out, field, kDelimited, inner.size());
        out += inner;
      }
    }
    copy(uncopied, end, out);
    return out;
  }

 private:
  // Moves past a field's tag and its varint, if it has one. Returns its number and how many of its bytes remain.
  std::pair<int, uint64_t> read_header(uint64_t& position, uint64_t end) {
    const uint64_t available = std::min<uint64_t>(20, end - position);
    if (!in_window(position, position + available)) {
      window_start_ = position;
      window_.resize(static_cast<size_t>(std::min(kWindowBytes, blob_.size() - position)));
      blob_.read(position, std::as_writable_bytes(std::span(window_)));
    }
    CodedInputStream stream(window_.data() + (position - window_start_), static_cast<int>(available));
    const uint32_t tag = stream.ReadTag();
    const uint32_t type = tag & 7;
    uint64_t value = 0;
    const bool valid = type == kFixed64 || type == kFixed32 ||
                       ((type == kVarint || type == kDelimited) && tag != 0 && stream.ReadVarint64(&value));
    const uint64_t size = type == kDelimited ? value : type == kFixed64 ? 8 : type == kFixed32 ? 4 : 0;
    position += static_cast<uint64_t>(stream.CurrentPosition());
    if (!valid || size > end - position) {
      fail(ErrorCode::kInvalidModel, quote(blob_.name()), " is truncated or damaged: it is not a complete ONNX model");
    }
    return {static_cast<int>(tag >> 3), size};
  }

  bool in_window(uint64_t start, uint64_t end) const {
    return start >= window_start_ && end <= window_start_ + window_.size();
  }

  void copy(uint64_t start, uint64_t end, std::string& out) const {
    if (start == end) return;
    if (in_window(start, end)) {
      out.append(window_.data() + (start - window_start_), window_.data() + (end - window_start_));
      return;
    }
    const size_t size = out.size();
    out.resize(size + static_cast<size_t>(end - start));
    blob_.read(start, std::as_writable_bytes(std::span(out).subspan(size)));
  }

  const Blob& blob_;
  std::vector<uint8_t> window_;
  uint64_t window_start_ = 0;
};

}  // namespace

void read_model(const Blob& blob, onnx_proto::Model& model) {
  if (blob.size() >= INT32_MAX) {
    fail(ErrorCode::kInvalidModel, quote(blob.name()), " is not a valid ONNX model: past 2 GB it needs external data");
  }
  const std::string stripped = Stripper(blob).strip(Part::kModel, 0, blob.size(), 0);
  parse_protobuf(Blob::borrow(std::as_bytes(std::span(stripped)), blob.name()), model, "ONNX model");
}

}  // namespace oarlock::onnx
