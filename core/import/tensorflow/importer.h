// TensorFlow: a frozen GraphDef or a SavedModel, binary or text.
#pragma once

#include "core/import/import.h"

namespace oarlock {

bool is_tensorflow(const Blob& blob);
ImportedModel import_tensorflow(const ModelFiles& files, const ImportOptions& options);

}  // namespace oarlock
