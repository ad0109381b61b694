#pragma once

#include <google/protobuf/arena.h>

namespace oarlock {

// Protobuf leaks if memory runs out while it adds a string or a message to a repeated field, unless the message is on
// an arena. So every message that has such a field is made here.
class MessageArena {
 public:
  template <class Message>
  Message& make() {
    return *google::protobuf::Arena::CreateMessage<Message>(&arena_);
  }
  google::protobuf::Arena* get() { return &arena_; }

 private:
  google::protobuf::Arena arena_;
};

}  // namespace oarlock
