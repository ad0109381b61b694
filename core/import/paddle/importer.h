#pragma once

#include "core/import/import.h"

namespace oarlock {

// Whether the blob begins like the protobuf graph of Fluid and Paddle 2.
bool is_program_desc(const Blob& blob);
Graph import_program_desc(const ModelFiles& files, const ImportOptions& options);

// Fails, saying what to pass instead, if the blob is a file of Paddle's that is not such a graph. Otherwise returns.
void refuse_other_paddle_file(const Blob& blob);

}  // namespace oarlock
