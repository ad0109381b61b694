#pragma once

#include "core/import/import.h"

namespace oarlock {

// Whether the blob begins like the protobuf graph of Fluid and Paddle 2.
bool is_program_desc(const Blob& blob);
Graph import_program_desc(const ModelFiles& files, const ImportOptions& options);

// Whether the blob begins like the JSON graph of Paddle 3.
bool is_pir_json(const Blob& blob);
Graph import_pir_json(const ModelFiles& files, const ImportOptions& options);

// Fails, saying what to pass instead, if the blob is a file of Paddle's that is not a graph. Otherwise returns.
void refuse_other_paddle_file(const Blob& blob);

}  // namespace oarlock
