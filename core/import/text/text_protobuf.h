// Reads Protobuf's text format into the same lite messages that binary files fill. Descriptors exist only during a
// call, so binary files never pay for them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/base/blob.h"
#include "core/import/protobuf.h"

namespace oarlock {

// The start of the blob without its byte order mark, comments and white space, as in `name:"net"layer{`, for telling
// formats apart. Empty unless it starts as a text message does.
std::string text_protobuf_head(const Blob& blob);

// `schema` is text_schemas::NAME, from the header NAME.text.h that the build makes of NAME.proto. `what` is as in
// "Caffe network". Errors name the line. Required fields are not checked, and the last of a repeated scalar counts.
// A field that the schema lacks is a kUnsupported error. With `unknown_field`, such fields are skipped instead and the
// error's text for the first is left there, for a caller that may find a better cause. A message type that is named
// Ignored may hold any fields.
void parse_text_protobuf(const Blob& blob, std::span<const unsigned char> schema,
                         google::protobuf::MessageLite& message, std::string_view what,
                         std::string* unknown_field = nullptr);

}  // namespace oarlock
