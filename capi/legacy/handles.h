// What the legacy handles hold. A matrix or vector handle is a counted reference, which may be empty.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "capi/legacy/boundary.h"
#include "core/base/tensor.h"

namespace oarlock::capi::legacy {

// Compressed sparse rows, checked as they were copied in. With no offsets, every row is empty.
struct SparseRows {
  bool is_binary = false;
  std::vector<int> offsets = {};
  std::vector<int> columns = {};
  std::vector<float> values = {};  // None if it is binary.
};

struct Matrix {
  int64_t height = 0;
  int64_t width = 0;
  Tensor dense = {};  // height * width floats, in any shape.
  std::optional<SparseRows> sparse = {};
};

class IntVector {
 public:
  IntVector() = default;
  explicit IntVector(std::span<int> borrowed) : elements_(borrowed) {}
  IntVector(const IntVector&) = delete;
  IntVector& operator=(const IntVector&) = delete;

  std::span<int> elements() const { return elements_; }
  // A borrowed vector gets storage of its own.
  void resize(size_t size) {
    storage_.resize(size);
    elements_ = storage_;
  }

 private:
  std::vector<int> storage_;
  std::span<int> elements_;
};

struct Slot {
  std::shared_ptr<Matrix> value;
  std::shared_ptr<Matrix> prob;
  std::shared_ptr<IntVector> ids;
  std::array<std::shared_ptr<IntVector>, 2> sequence_starts;
  int64_t frame_height = 0;
  int64_t frame_width = 0;
};

// Every legacy handle is a void*, so the compiler cannot tell one kind from another. The tag can.
enum class Tag : uint32_t { kMatrix = 0x4F4C4D58, kVector, kArguments, kNetwork };

template <class Content, Tag kTag>
struct Handle {
  static void* make(Content content = {}) { return static_cast<Header*>(new Body{{kTag}, std::move(content)}); }
  static Content& of(void* handle, const char* name) { return body(handle, name)->content; }
  static void destroy(void* handle, const char* name) { delete body(handle, name); }

 private:
  struct Header {
    Tag tag;
  };
  struct Body : Header {
    Content content;
  };

  static Body* body(void* handle, const char* name) {
    Tag tag;
    std::memcpy(&tag, not_null(handle, name), sizeof tag);
    if (tag != kTag) throw NullArgument(concat(name, " is another kind of handle"));
    return static_cast<Body*>(static_cast<Header*>(handle));
  }
};

using MatrixHandle = Handle<std::shared_ptr<Matrix>, Tag::kMatrix>;
using VectorHandle = Handle<std::shared_ptr<IntVector>, Tag::kVector>;
using ArgumentsHandle = Handle<std::vector<Slot>, Tag::kArguments>;

// What a matrix or vector handle refers to. To the legacy calls, an empty handle is as good as NULL.
template <class Kind>
const auto& filled(void* handle, const char* name) {
  const auto& reference = Kind::of(handle, name);
  if (!reference) throw NullArgument(concat(name, " holds nothing yet"));
  return reference;
}

// A height or width from the caller.
inline int64_t read_extent(uint64_t extent, const char* name) {
  if (extent > INT64_MAX) fail(ErrorCode::kInvalidArgument, name, " is too large: ", extent);
  return static_cast<int64_t>(extent);
}

}  // namespace oarlock::capi::legacy
