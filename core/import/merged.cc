#include "core/import/merged.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/function_ref.h"
#include "core/base/limits.h"
#include "core/import/import.h"

#if OARLOCK_WITH_LEGACY
#include "core/import/legacy/importer.h"
#endif

namespace oarlock {
namespace {

// As in PNG, the first byte and the line end show up a transfer in text mode.
constexpr std::string_view kMagic = "\x89OARLK\r\n";
constexpr uint32_t kVersion = 1;
constexpr uint64_t kCopyBytes = 1 << 20;

enum class Role : uint32_t { kGraph = 0, kWeights = 1, kNamed = 2 };

// Follows the magic number.
struct Header {
  uint32_t version;
  uint32_t files;
};

// Followed by the name, then the content.
struct Entry {
  Role role;
  uint32_t name_size;
  uint64_t size;
};
static_assert(sizeof(Header) == 8 && sizeof(Entry) == 16);

using Sink = FunctionRef<void(std::span<const std::byte>)>;
using FileVisitor = FunctionRef<void(Role role, std::string_view name, const Blob& content)>;

// Legacy Paddle has a merged layout of its own. Returns false for any other format.
bool write_legacy_layout([[maybe_unused]] const ModelFiles& files, [[maybe_unused]] Sink sink) {
#if OARLOCK_WITH_LEGACY
  if (legacy::is_model(files.graph())) {
    legacy::write_merged(files, sink);
    return true;
  }
#endif
  return false;
}

// A model that has been imported, and so is known to be whole.
class Contents {
 public:
  Contents(const ModelFiles& files, Evaluator evaluate) : files_(files) {
    const LimitScope scope(Limits{}, files.graph().size());
    ModelFiles recording = files;
    recording.record_names(names_);
    if (!write_legacy_layout(recording, [](std::span<const std::byte>) {})) import_model(recording, {evaluate, {}});
  }

  // A Fluid model has more files than a process may hold open, so they are visited one at a time.
  void for_each(FileVisitor visit) const {
    visit(Role::kGraph, {}, files_.graph());
    if (files_.weights()) visit(Role::kWeights, {}, *files_.weights());
    for (const std::string& name : names_) visit(Role::kNamed, name, files_.named(name));
  }

  void write(Sink sink) const {
    if (write_legacy_layout(files_, sink)) return;
    const Header header{kVersion, static_cast<uint32_t>(names_.size() + (files_.weights() ? 2 : 1))};
    sink(std::as_bytes(std::span(kMagic)));
    sink(std::as_bytes(std::span(&header, 1)));
    std::vector<std::byte> buffer;
    for_each([&](Role role, std::string_view name, const Blob& content) {
      const Entry entry{role, static_cast<uint32_t>(name.size()), content.size()};
      sink(std::as_bytes(std::span(&entry, 1)));
      if (!name.empty()) sink(std::as_bytes(std::span(name)));
      for (uint64_t offset = 0; offset < content.size(); offset += buffer.size()) {
        buffer.resize(static_cast<size_t>(std::min(kCopyBytes, content.size() - offset)));
        content.read(offset, buffer);
        sink(buffer);
      }
    });
  }

 private:
  const ModelFiles& files_;
  std::set<std::string> names_;
};

}  // namespace

bool is_merged_model(const Blob& blob) { return blob.head(kMagic.size()) == kMagic; }

ModelFiles unpack_merged_model(const Blob& blob) {
  const auto header = blob.number_at<Header>(kMagic.size());
  if (header.version != kVersion) {
    fail(ErrorCode::kUnsupported, quote(blob.name()), " is a merged model of version ", header.version,
         ", and this release reads version ", kVersion);
  }
  const auto require = [&](bool condition) {
    if (!condition) fail(ErrorCode::kInvalidModel, quote(blob.name()), " is a damaged merged model");
  };
  std::optional<Blob> graph;
  std::optional<Blob> weights;
  std::map<std::string, Blob> named;
  uint64_t offset = kMagic.size() + sizeof(Header);
  for (uint32_t i = 0; i < header.files; ++i) {
    const auto entry = blob.number_at<Entry>(offset);
    offset += sizeof(Entry);
    std::string name = blob.slice(offset, entry.name_size, blob.name()).head(entry.name_size);
    offset += entry.name_size;
    Blob content = blob.slice(offset, entry.size, blob.name());
    offset += entry.size;
    if (entry.role == Role::kNamed) {
      require(named.emplace(std::move(name), std::move(content)).second);
    } else {
      std::optional<Blob>& place = entry.role == Role::kGraph ? graph : weights;
      require(entry.role < Role::kNamed && !place);
      place = std::move(content);
    }
  }
  require(graph && !is_merged_model(*graph));
  return ModelFiles::from_memory(std::move(*graph), std::move(weights), std::move(named));
}

void save_merged_model(const ModelFiles& files, Evaluator evaluate, const std::string& path) {
  const Contents contents(files, evaluate);
  contents.for_each([&](Role, std::string_view, const Blob& content) {
    std::error_code ignored;
    if (std::filesystem::equivalent(native_path(content.name()), native_path(path), ignored)) {
      fail(ErrorCode::kInvalidArgument, "cannot write ", quote(path), ": it is one of the model's own files");
    }
  });
  AtomicFile file(path);
  contents.write([&](std::span<const std::byte> bytes) { file.write(bytes); });
  file.commit();
}

}  // namespace oarlock
