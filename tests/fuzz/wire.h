// Protobuf's wire format with no schema. It holds the fuzzers' inputs, and most of the models inside them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace oarlock::fuzz {

struct Field {
  enum Kind : uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

  uint32_t number = 0;
  Kind kind = kVarint;
  uint64_t value = 0;
  std::string bytes;
};
using Message = std::vector<Field>;

// Empty if the bytes are no message.
std::optional<Message> parse_message(std::string_view bytes);
std::string serialize(const Message& message);

// Moves `bytes` past the number.
std::optional<uint64_t> take_varint(std::string_view& bytes);
void append_varint(std::string& bytes, uint64_t value);

}  // namespace oarlock::fuzz
