#include "core/import/text/text_protobuf.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream.h>
#include <google/protobuf/text_format.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/import/message_arena.h"
#include "core/import/unload.h"

namespace oarlock {
namespace {

namespace pb = google::protobuf;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr int kMaxNesting = 100;  // As for binary messages.

Blob without_byte_order_mark(const Blob& blob) {
  if (blob.head(kByteOrderMark.size()) != kByteOrderMark) return blob;
  return blob.slice(kByteOrderMark.size(), blob.size() - kByteOrderMark.size(), blob.name());
}

// Keeps the first error and the first unknown field.
class Complaints final : public pb::io::ErrorCollector {
 public:
  void AddError(int line, int /*column*/, const std::string& message) override {
    if (error.empty()) error = concat("line ", line + 1, ": ", quote(message.substr(0, kLongest)));
  }

  // Rewords: Message type "a.b.Type" has no field named "name".
  void AddWarning(int line, int column, const std::string& message) override {
    if (!message.starts_with("Message type")) AddError(line, column, message);
    if (!unknown.empty() || !error.empty()) return;
    const size_t type_end = message.find('"', message.find('"') + 1);
    const size_t type = message.rfind('.', type_end) + 1;
    const size_t name = message.find('"', type_end + 1) + 1;
    if (message.compare(type, type_end - type, "Ignored") == 0) return;
    unknown = concat("line ", line + 1, ": unknown field ", quote(message.substr(name, message.find('"', name) - name)),
                     " in ", quote(message.substr(type, type_end - type)));
  }

  std::string error;
  std::string unknown;

 private:
  static constexpr size_t kLongest = 200;
};

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

}  // namespace

std::string text_protobuf_head(const Blob& blob) {
  constexpr size_t kWanted = 4096;
  const Blob text = without_byte_order_mark(blob);
  std::string head;
  bool in_comment = false;
  for (uint64_t at = 0; at < text.size() && head.size() < kWanted; at += kWanted) {
    for (const char c : text.slice(at, text.size() - at, "").head(kWanted)) {
      const bool is_space = c == ' ' || (c >= '\t' && c <= '\r');
      if (!is_space && static_cast<unsigned char>(c) < ' ') return {};
      in_comment = c == '#' || (in_comment && c != '\n');
      if (!in_comment && !is_space) head += c;
    }
  }
  const auto end = std::find_if_not(head.begin(), head.end(), is_name_character);
  const bool starts_with_field =
      end != head.begin() && end != head.end() && (*end == ':' || *end == '{' || *end == '<');
  return starts_with_field ? head : std::string();
}

void parse_text_protobuf(const Blob& blob, std::span<const unsigned char> schema, pb::MessageLite& message,
                         std::string_view what, std::string* unknown_field) {
  watch_for_exit();
  MessageArena schema_arena;
  auto& files = schema_arena.make<pb::FileDescriptorSet>();
  files.ParseFromArray(schema.data(), static_cast<int>(schema.size()));
  pb::DescriptorPool pool;
  for (const auto& file : files.file()) pool.BuildFile(file);
  const pb::Descriptor* type = pool.FindMessageTypeByName(message.GetTypeName());
  if (type == nullptr) fail(ErrorCode::kInternal, "the schema lacks ", message.GetTypeName());
  pb::DynamicMessageFactory factory(&pool);
  MessageArena arena;
  pb::Message* const parsed = factory.GetPrototype(type)->New(arena.get());

  Complaints complaints;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&complaints);
  parser.AllowPartialMessage(true);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMaxNesting);
  read_protobuf_stream(without_byte_order_mark(blob), what, [&](pb::io::ZeroCopyInputStream& stream) {
    return parser.Merge(&stream, parsed) || !complaints.error.empty();
  });
  if (!complaints.error.empty()) {
    fail(ErrorCode::kInvalidModel, quote(blob.name()), " is not a valid ", what, ": ", complaints.error);
  }
  if (!complaints.unknown.empty()) {
    const std::string text = concat(quote(blob.name()), ", ", complaints.unknown);
    if (unknown_field == nullptr) throw_error(ErrorCode::kUnsupported, text);
    *unknown_field = text;
  }
  if (!message.ParsePartialFromString(parsed->SerializePartialAsString())) {
    fail(ErrorCode::kInvalidModel, quote(blob.name()), " is not a valid ", what, ": a name is not UTF-8");
  }
}

}  // namespace oarlock
