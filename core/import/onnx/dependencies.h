// Which names nodes read, and so which nodes the outputs need.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "core/import/onnx/onnx.pb.h"

namespace oarlock::onnx {

using Nodes = google::protobuf::RepeatedPtrField<onnx_proto::Node>;

struct Schedule {
  std::vector<const onnx_proto::Node*> nodes;    // In an order that can be run, even if the file's is not.
  std::unordered_set<std::string_view> sources;  // What they read but do not write.
};

Schedule schedule(const Nodes& nodes, std::span<const std::string> outputs);

}  // namespace oarlock::onnx
