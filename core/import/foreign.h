// Tells users what they passed in place of a model's file, and what to pass instead.
#pragma once

#include "core/base/blob.h"

namespace oarlock {

// Fails if the blob is empty or is a well-known kind of file that we do not read. Otherwise returns.
void refuse_foreign_file(const Blob& blob);

}  // namespace oarlock
