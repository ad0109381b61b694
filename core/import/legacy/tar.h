#pragma once

#include <map>
#include <string>

#include "core/base/blob.h"

namespace oarlock::legacy {

// The files of a parameter tar. Paddle never wrote the blocks that end an archive, so they are not required.
class Tar {
 public:
  explicit Tar(const Blob& blob);
  // The name may follow the one folder that the archive was made of.
  Blob member(const std::string& name) const;

 private:
  std::string name_;
  std::map<std::string, Blob> members_;
};

}  // namespace oarlock::legacy
