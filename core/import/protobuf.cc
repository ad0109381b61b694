#include "core/import/protobuf.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/message_lite.h>
#include <google/protobuf/stubs/logging.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <climits>
#include <exception>

#include "core/base/error.h"
#include "core/import/unload.h"

namespace oarlock {
namespace {

constexpr uint64_t kBufferBytes = 64 << 10;

class BlobStream final : public google::protobuf::io::CopyingInputStream {
 public:
  explicit BlobStream(const Blob& blob) : blob_(blob) {}

  int Read(void* buffer, int size) override {
    const auto count = static_cast<size_t>(std::min(static_cast<uint64_t>(size), blob_.size() - position_));
    try {
      blob_.read(position_, {static_cast<std::byte*>(buffer), count});
    } catch (...) {
      // Protobuf is not written to be unwound through.
      failure_ = std::current_exception();
      return -1;
    }
    position_ += count;
    return static_cast<int>(count);
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  const Blob& blob_;
  uint64_t position_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

void read_protobuf_stream(const Blob& blob, std::string_view what,
                          FunctionRef<bool(google::protobuf::io::ZeroCopyInputStream&)> read) {
  watch_for_exit();
  // The runtime is our private copy, so this does not silence a host's.
  [[maybe_unused]] static const auto kOldHandler = google::protobuf::SetLogHandler(nullptr);
  if (blob.size() >= INT_MAX) {
    fail(ErrorCode::kInvalidModel, quote(blob.name()), " is not a valid ", what, ": the format is limited to 2 GB");
  }
  BlobStream source(blob);
  google::protobuf::io::CopyingInputStreamAdaptor stream(&source,
                                                         static_cast<int>(std::min(blob.size() + 1, kBufferBytes)));
  const bool is_parsed = read(stream);
  source.rethrow_failure();
  if (!is_parsed) {
    fail(ErrorCode::kInvalidModel, quote(blob.name()), " is truncated or damaged: it is not a complete ", what);
  }
}

void parse_protobuf(const Blob& blob, google::protobuf::MessageLite& message, std::string_view what) {
  read_protobuf_stream(blob, what, [&](auto& stream) { return message.ParsePartialFromZeroCopyStream(&stream); });
}

void stream_protobuf(const Blob& blob, std::string_view what,
                     FunctionRef<bool(google::protobuf::io::CodedInputStream&)> read) {
  read_protobuf_stream(blob, what, [&](auto& stream) {
    google::protobuf::io::CodedInputStream input(&stream);
    input.PushLimit(static_cast<int>(blob.size()));
    return read(input);
  });
}

bool for_each_message(google::protobuf::io::CodedInputStream& input, FunctionRef<bool(int field)> visit) {
  using Wire = google::protobuf::internal::WireFormatLite;
  while (input.BytesUntilLimit() > 0) {
    const uint32_t tag = input.ReadTag();
    if (Wire::GetTagWireType(tag) != Wire::WIRETYPE_LENGTH_DELIMITED) {
      if (!Wire::SkipField(&input, tag)) return false;
      continue;
    }
    int size = 0;
    if (!input.ReadVarintSizeAsInt(&size) || size > input.BytesUntilLimit()) return false;
    const auto limit = input.PushLimit(size);
    if (!visit(Wire::GetTagFieldNumber(tag)) || !input.Skip(input.BytesUntilLimit())) return false;
    input.PopLimit(limit);
  }
  return true;
}

}  // namespace oarlock
