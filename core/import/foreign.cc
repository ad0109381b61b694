#include "core/import/foreign.h"

#include <algorithm>
#include <string_view>

#include "core/base/error.h"

namespace oarlock {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view meaning;
};

constexpr auto kArchive = "a compressed file or an archive; unpack it first"sv;
constexpr auto kWebPage = "a web page or other markup; the download probably failed"sv;
constexpr auto kCheckpoint =
    "a Python pickle, such as a training checkpoint (.pdparams, .pdopt), which has no graph; export the model with "
    "paddle.jit.save, or to ONNX, and use the files that this writes"sv;

constexpr Signature kSignatures[] = {
    {0, "version https://git-lfs", "a Git LFS pointer; run `git lfs pull` to fetch the real file"},
    {0, "/annex/objects/", "a git-annex pointer; run `git annex get` to fetch the real file"},
    {0, "<!", kWebPage},
    {0, "<html", kWebPage},
    {0, "<?xml", kWebPage},
    {0, "PK\x03\x04", "a zip archive or a PyTorch checkpoint; unpack it, or export the model to ONNX"},
    {0, "\x1f\x8b", kArchive},
    {0, "\xfd\x37zXZ", kArchive},
    {0, "7z\xbc\xaf", kArchive},
    {257, "ustar", kArchive},
    {5, "\0\0\0{\""sv, "a safetensors file, which has weights but no graph; export the model to ONNX"},
    {0, "\x80\x02", kCheckpoint},
    {0, "\x80\x03", kCheckpoint},
    {0, "\x80\x04", kCheckpoint},
    {0, "\x80\x05", kCheckpoint},
    {4, "TFL3", "a TensorFlow Lite model; convert it to ONNX"},
    {4, "ORTM", "in ONNX Runtime's own format; use the .onnx file that it was made from"},
    {0, "\xff\xfe", "UTF-16 text; save it as UTF-8"},
    {0, "\xfe\xff", "UTF-16 text; save it as UTF-8"},
    {0, "GGUF", "a GGUF file; export the model to ONNX"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model; export it as a SavedModel, or to ONNX"},
    {0, "\x89OARLK", "a merged model that is truncated, or was copied as text"},
    {0, "\x89PNG", "a PNG image"},
    {0, "\xff\xd8\xff", "a JPEG image"},
    {0, "\x93NUMPY", "a NumPy array"},
};
constexpr size_t kHeadBytes = 512;

// A container version of at most 2, then the converter's version as text.
bool is_paddle_lite(std::string_view head) {
  constexpr size_t kHeaderBytes = 26;
  return head.size() >= kHeaderBytes && static_cast<uint8_t>(head[0]) <= 2 && head[1] == 0 &&
         std::ranges::all_of(head.substr(2, 4), [](char letter) { return letter > ' ' && letter <= 'z'; });
}

}  // namespace

void refuse_foreign_file(const Blob& blob) {
  const auto refuse = [&](std::string_view meaning) {
    fail(ErrorCode::kInvalidModel, quote(blob.name()), " is ", meaning);
  };
  if (blob.size() == 0) refuse("empty");
  const std::string head = blob.head(kHeadBytes);
  for (const auto& [offset, bytes, meaning] : kSignatures) {
    if (offset < head.size() && std::string_view(head).substr(offset).starts_with(bytes)) refuse(meaning);
  }
  if (is_paddle_lite(head)) {
    refuse("a Paddle-Lite .nb file, compiled for one device; use the .pdmodel or __model__ that it was made from");
  }
}

}  // namespace oarlock
