#pragma once

#include <map>
#include <string>

#include "core/import/model_files.h"
#include "core/import/tensorflow/tensors.h"

namespace oarlock::tensorflow {

// The variables/ folder of a SavedModel: an index, which is a sorted table in LevelDB's format, and shards of raw data.
class Checkpoint {
 public:
  explicit Checkpoint(const ModelFiles& files);
  // `variable` is the node that errors name.
  Tensor read(const std::string& key, const std::string& variable);

 private:
  const Blob& shard(int index);

  const ModelFiles& files_;
  std::string index_name_;
  std::map<std::string, std::string> entries_;
  std::map<int, Blob> shards_;
};

}  // namespace oarlock::tensorflow
