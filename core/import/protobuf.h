// Reads Protobuf messages from blobs. Protobuf itself never logs.
#pragma once

#include <string_view>

#include "core/base/blob.h"
#include "core/base/function_ref.h"

namespace google::protobuf {
class MessageLite;
namespace io {
class CodedInputStream;
class ZeroCopyInputStream;
}  // namespace io
}  // namespace google::protobuf

namespace oarlock {

// Parses the whole blob as a stream, so the file is never in memory beside the message. Required fields are not
// checked. `what` ends the error "'x.onnx' is truncated or damaged: it is not a complete ...", as in "ONNX model".
void parse_protobuf(const Blob& blob, google::protobuf::MessageLite& message, std::string_view what);

// Like parse_protobuf, for a caller that takes a large message piece by piece. `read` returns false on damage.
void stream_protobuf(const Blob& blob, std::string_view what,
                     FunctionRef<bool(google::protobuf::io::CodedInputStream&)> read);

// The same, with the bare stream.
void read_protobuf_stream(const Blob& blob, std::string_view what,
                          FunctionRef<bool(google::protobuf::io::ZeroCopyInputStream&)> read);

// Calls `visit` with the number of each embedded message, with `input` limited to it; skips every other field and
// whatever `visit` leaves unread. Returns false on damage, or if `visit` does.
bool for_each_message(google::protobuf::io::CodedInputStream& input, FunctionRef<bool(int field)> visit);

}  // namespace oarlock
