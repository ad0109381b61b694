#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/blob.h"
#include "core/base/tensor.h"
#include "core/import/caffe/caffe.pb.h"

namespace oarlock::caffe {

// The blobs of a .caffemodel, by the name of their layer.
class Weights {
 public:
  explicit Weights(const std::optional<Blob>& file);

  // The layer's blobs in the file, or else those written in the layer itself.
  std::vector<Tensor> of(const caffe_proto::Layer& layer) const;
  // Fails with the message that the file does not fit `layer`, because of `difference`.
  [[noreturn]] void misfit(const std::string& layer, const std::string& difference) const;

 private:
  std::optional<std::string> name_;
  std::unordered_map<std::string, std::vector<Tensor>> blobs_;
};

}  // namespace oarlock::caffe
