// Caffe: a .prototxt, with its .caffemodel.
#pragma once

#include "core/import/import.h"

namespace oarlock {

bool is_caffe_network(const Blob& blob);
Graph import_caffe(const ModelFiles& files, const ImportOptions& options);
// Fails, and says what to pass instead, if the blob is a solver or weights. Otherwise returns.
void refuse_other_caffe_file(const Blob& blob);

}  // namespace oarlock
