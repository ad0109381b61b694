// Reads Protobuf messages from blobs. Protobuf itself never logs.
#pragma once

#include <string_view>

#include "core/base/blob.h"

namespace google::protobuf {
class MessageLite;
}  // namespace google::protobuf

namespace oarlock {

// Parses the whole blob as a stream, so the file is never in memory beside the message. Required fields are not
// checked. `what` ends the error "'x.onnx' is truncated or damaged: it is not a complete ...", as in "ONNX model".
void parse_protobuf(const Blob& blob, google::protobuf::MessageLite& message, std::string_view what);

}  // namespace oarlock
