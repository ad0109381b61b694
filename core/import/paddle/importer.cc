#include "core/import/paddle/importer.h"

#include "core/base/error.h"
#include "core/import/paddle/convert.h"
#include "core/import/paddle/pir.h"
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

bool is_pir_json(const Blob& blob) {
  const std::string head = blob.head(256);
  const size_t first = head.find_first_not_of("\xef\xbb\xbf \t\r\n");
  return first != std::string::npos && head[first] == '{' &&
         (head.find("\"base_code\"") != std::string::npos || head.find("\"regions\"") != std::string::npos);
}

Graph import_pir_json(const ModelFiles& files, const ImportOptions& options) {
  const paddle::Program program = paddle::read_pir(files.graph());
  return paddle::convert(program, files, options);
}

void refuse_other_paddle_file(const Blob& blob) {
  if (paddle::is_weights_file(blob)) {
    fail(ErrorCode::kInvalidModel, quote(blob.name()),
         " looks like Paddle weights, which have no graph; pass the .pdmodel, .json or __model__ file that goes with "
         "them");
  }
}

}  // namespace oarlock
