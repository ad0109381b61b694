#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/blob.h"
#include "core/import/caffe/caffe.pb.h"
#include "core/import/message_arena.h"

namespace oarlock::caffe {

// A .prototxt as it stands in the test phase, in today's form: V1 layers are upgraded, and inputs are Input layers.
struct Network {
  std::unique_ptr<MessageArena> arena = std::make_unique<MessageArena>();
  std::vector<std::reference_wrapper<const caffe_proto::Layer>> layers;
  std::string unknown_field;  // The error for the first one, if there is any.
};

Network read_network(const Blob& prototxt);

// Ignores case and underscores, in which V1 layers and forks differ.
bool is_same_type(std::string_view a, std::string_view b);

}  // namespace oarlock::caffe
