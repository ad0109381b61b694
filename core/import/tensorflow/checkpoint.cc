#include "core/import/tensorflow/checkpoint.h"

#include <algorithm>

#include "core/base/checked.h"
#include "core/base/function_ref.h"
#include "core/import/foreign.h"
#include "core/import/message_arena.h"

namespace oarlock::tensorflow {
namespace {

constexpr uint64_t kTableMagic = 0xdb4775248b80fb57;
constexpr size_t kFooterBytes = 48;

class Table {
 public:
  explicit Table(const Blob& blob) : blob_(blob) {}

  void for_each(FunctionRef<void(const std::string& key, std::string_view value)> visit) const {
    check(blob_.size() >= kFooterBytes && blob_.number_at<uint64_t>(blob_.size() - sizeof kTableMagic) == kTableMagic);
    const std::string footer = blob_.slice(blob_.size() - kFooterBytes, kFooterBytes, blob_.name()).head(kFooterBytes);
    std::string_view handles = footer;
    number(handles);  // The first handle is that of a block of metadata.
    number(handles);
    for_each_in_block(handles, [&](const std::string&, std::string_view handle) { for_each_in_block(handle, visit); });
  }

 private:
  void check(bool condition) const {
    if (!condition)
      fail(ErrorCode::kInvalidModel, quote(blob_.name()), " is truncated or damaged: it is not a checkpoint's index");
  }

  uint64_t number(std::string_view& bytes) const {
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      check(!bytes.empty() && shift < 64);
      const auto byte = static_cast<uint8_t>(bytes.front());
      bytes.remove_prefix(1);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
  }

  std::string_view take(std::string_view& bytes, uint64_t size) const {
    check(size <= bytes.size());
    const std::string_view taken = bytes.substr(0, static_cast<size_t>(size));
    bytes.remove_prefix(taken.size());
    return taken;
  }

  // A handle is an offset and a size. A block ends in a list of restart points and their count, and is followed by a
  // byte that names its compression.
  void for_each_in_block(std::string_view handle, FunctionRef<void(const std::string&, std::string_view)> visit) const {
    const uint64_t offset = number(handle);
    const Blob block = blob_.slice(offset, number(handle), blob_.name());
    check(block.size() >= sizeof(uint32_t));
    support(blob_.number_at<uint8_t>(offset + block.size()) == 0, "a compressed checkpoint index");
    const uint64_t tail = (block.number_at<uint32_t>(block.size() - sizeof(uint32_t)) + uint64_t{1}) * sizeof(uint32_t);
    check(tail <= block.size());
    const std::string content = block.head(checked_size(static_cast<int64_t>(block.size() - tail)));
    std::string key;
    for (std::string_view rest = content; !rest.empty();) {
      const uint64_t shared = number(rest);
      const uint64_t own = number(rest);
      const uint64_t value_size = number(rest);
      check(shared <= key.size());
      key.resize(static_cast<size_t>(shared));
      key += take(rest, own);
      visit(key, take(rest, value_size));
    }
  }

  const Blob& blob_;
};

std::string five_digits(int number) {
  const std::string digits = std::to_string(number);
  return std::string(5 - std::min<size_t>(digits.size(), 5), '0') + digits;
}

}  // namespace

Checkpoint::Checkpoint(const ModelFiles& files) : files_(files) {
  const Blob index = files.named("variables/variables.index");
  index_name_ = index.name();
  refuse_foreign_file(index);
  Table(index).for_each([&](const std::string& key, std::string_view value) { entries_[key] = value; });
}

const Blob& Checkpoint::shard(int index) {
  if (!shards_.contains(index)) {
    proto::BundleHeader header;
    require(header.ParseFromString(entries_[""]) && index >= 0 && index < header.num_shards(),
            "the checkpoint's header is damaged");
    support(header.endianness() == 0, "a big-endian checkpoint");
    shards_[index] =
        files_.named(concat("variables/variables.data-", five_digits(index), "-of-", five_digits(header.num_shards())));
  }
  return shards_[index];
}

Tensor Checkpoint::read(const std::string& key, const std::string& variable) {
  const auto found = entries_.find(key);
  MessageArena arena;
  auto& entry = arena.make<proto::BundleEntry>();
  if (found == entries_.end() || !entry.ParseFromString(found->second)) {
    fail(ErrorCode::kInvalidModel, quote(index_name_), " does not fit the graph: it has no value for ",
         quote(variable));
  }
  support(entry.slices().empty(), "a partitioned variable");
  const DType dtype = to_dtype(entry.dtype());
  const std::optional<Shape> shape = to_shape(entry.shape());
  require(shape && shape->is_known() && byte_size(dtype, *shape) == entry.size(),
          "its entry in the checkpoint is damaged");
  const Blob& data = shard(entry.shard_id());
  data.require_range(entry.offset(), entry.size());
  Tensor tensor(dtype, *shape);
  const std::span bytes(tensor.data<std::byte>(), tensor.bytes());
  data.read(entry.offset(), bytes);
  if (dtype == DType::kBool) {
    for (std::byte& byte : bytes) byte = std::min(byte, std::byte{1});
  }
  return tensor;
}

}  // namespace oarlock::tensorflow
