#include "core/import/paddle/weights.h"

#include "core/base/error.h"
#include "core/import/foreign.h"
#include "core/import/paddle/program_desc.h"

namespace oarlock::paddle {
namespace {

// A weight's record starts with a version, a count of LoD levels and another version, all zero.
constexpr size_t kZeroHeaderBytes = 16;
constexpr uint32_t kMaxDescBytes = 1024;

class RecordReader {
 public:
  explicit RecordReader(Blob blob) : blob_(std::move(blob)) {
    if (!is_weights_file(blob_)) refuse_foreign_file(blob_);
  }

  // Moves past the next record. Returns its tensor if it is wanted.
  Tensor next(std::string_view name, const Variable& variable, bool is_wanted) {
    const TensorType type = read_header(name);
    // The weights have no names, so this is what tells another model's file from the right one. Tools that
    // quantise leave stale shapes on one-dimensional scales.
    if (variable.declared && variable.declared->is_known() && variable.declared->shape->rank() > 1 &&
        variable.declared->shape->count() != type.shape->count()) {
      fail_to_match(concat("the weight ", quote(name), " should be ", *variable.declared, ", but is ", type));
    }
    const size_t bytes = byte_size(type.dtype, *type.shape);
    const uint64_t start = offset_;
    skip(bytes);
    if (!is_wanted) return {};
    Tensor tensor(type.dtype, *type.shape);
    blob_.read(start, {tensor.data<std::byte>(), bytes});
    if (type.dtype == DType::kBool) {
      for (uint8_t& value : tensor.values<uint8_t>()) value = value != 0;
    }
    return tensor;
  }

  void require_end() const {
    if (offset_ != blob_.size()) fail_to_match(concat(blob_.size() - offset_, " bytes follow the last weight"));
  }

 private:
  TensorType read_header(std::string_view name) {
    const auto require = [&](bool condition) {
      if (condition) return;
      fail(ErrorCode::kInvalidModel, quote(blob_.name()),
           " is damaged or is not a file of Paddle weights: the record of ", quote(name), " is malformed");
    };
    require(take<uint32_t>() == 0);
    for (auto levels = take<uint64_t>(); levels > 0; --levels) skip(take<uint64_t>());
    require(take<uint32_t>() == 0);
    const auto size = take<uint32_t>();
    require(size <= kMaxDescBytes);
    char desc[kMaxDescBytes];
    blob_.read(offset_, std::as_writable_bytes(std::span(desc, size)));
    skip(size);
    const std::optional<TensorType> type = read_tensor_desc({desc, size});
    require(type && type->is_known());
    return *type;
  }

  template <class T>
  T take() {
    const T number = blob_.number_at<T>(offset_);
    offset_ += sizeof(T);
    return number;
  }

  void skip(uint64_t bytes) {
    blob_.require_range(offset_, bytes);
    offset_ += bytes;
  }

  [[noreturn]] void fail_to_match(const std::string& detail) const {
    fail(ErrorCode::kInvalidModel, quote(blob_.name()), " does not hold this graph's weights: ", detail);
  }

  Blob blob_;
  uint64_t offset_ = 0;
};

Blob open_separate(const ModelFiles& files, std::string_view name, bool is_first) {
  try {
    return files.named(name);
  } catch (const Error& error) {
    if (!is_first || error.code() != ErrorCode::kIo) throw;
    fail(ErrorCode::kIo, "the weights of ", quote(files.graph().name()),
         " are missing: no .pdiparams or __params__ file came with it, nor a file for each weight (", error.what(),
         ")");
  }
}

}  // namespace

bool is_weights_file(const Blob& blob) {
  const std::string head = blob.head(kZeroHeaderBytes + 1);
  return head.find_first_not_of('\0') == kZeroHeaderBytes;
}

std::unordered_map<std::string_view, Tensor> read_weights(const Program& program, const ModelFiles& files,
                                                          const std::unordered_set<std::string_view>& wanted) {
  std::unordered_map<std::string_view, Tensor> weights;
  std::optional<RecordReader> combined;
  for (const auto& [name, variable] : program.variables) {
    if (!variable.is_weight) continue;
    const bool is_wanted = wanted.contains(name);
    Tensor tensor;
    if (files.weights()) {
      if (!combined) combined.emplace(*files.weights());
      tensor = combined->next(name, variable, is_wanted);
    } else if (is_wanted) {
      RecordReader separate(open_separate(files, name, weights.empty()));
      tensor = separate.next(name, variable, true);
      separate.require_end();
    }
    if (is_wanted) weights.emplace(name, std::move(tensor));
  }
  if (combined) combined->require_end();
  return weights;
}

}  // namespace oarlock::paddle
