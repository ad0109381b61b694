#include "core/import/paddle/importer.h"

#include "core/base/error.h"
#include "core/import/paddle/convert.h"
#include "core/import/paddle/program_desc.h"
#include "core/import/paddle/weights.h"

namespace oarlock {

bool is_program_desc(const Blob& blob) {
  // The tag of the first block, its length as a varint, its index of 0, and the tag of its parent's index.
  const std::string head = blob.head(10);
  if (!head.starts_with('\x0a')) return false;
  size_t last = 1;
  while (last < head.size() && (head[last] & 0x80) != 0) ++last;
  return last < head.size() && head.compare(last + 1, 3, "\x08\x00\x10", 3) == 0;
}

Graph import_program_desc(const ModelFiles& files, const ImportOptions& options) {
  return paddle::convert(paddle::read_program_desc(files.graph()), files, options);
}

void refuse_other_paddle_file(const Blob& blob) {
  if (paddle::is_weights_file(blob)) {
    fail(ErrorCode::kInvalidModel, quote(blob.name()),
         " looks like Paddle weights, which have no graph; pass the .pdmodel or __model__ file that goes with them");
  }
  if (blob.head(64).find("\"base_code\"") != std::string::npos) {
    fail(ErrorCode::kUnsupported, quote(blob.name()),
         " is a Paddle 3 JSON graph, which is not supported; save the model with FLAGS_enable_pir_api=0 in the "
         "environment to get a .pdmodel");
  }
}

}  // namespace oarlock
