#pragma once

#include "core/import/import.h"
#include "core/import/paddle/program.h"

namespace oarlock::paddle {

// Builds the graph of the operators that the outputs need, with the weights from `files`.
Graph convert(const Program& program, const ModelFiles& files, const ImportOptions& options);

}  // namespace oarlock::paddle
