#include "tests/fuzz/wire.h"

#include <cstring>

namespace oarlock::fuzz {
namespace {

size_t width_of(Field::Kind kind) { return kind == Field::kFixed32 ? 4 : 8; }

}  // namespace

std::optional<uint64_t> take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

void append_varint(std::string& bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

std::optional<Message> parse_message(std::string_view bytes) {
  Message message;
  while (!bytes.empty()) {
    const uint64_t tag = take_varint(bytes).value_or(0);
    if (tag < 8 || tag > UINT16_MAX) return std::nullopt;
    Field field{static_cast<uint32_t>(tag >> 3), static_cast<Field::Kind>(tag & 7)};
    if (field.kind == Field::kFixed32 || field.kind == Field::kFixed64) {
      if (bytes.size() < width_of(field.kind)) return std::nullopt;
      std::memcpy(&field.value, bytes.data(), width_of(field.kind));
      bytes.remove_prefix(width_of(field.kind));
    } else {
      const std::optional<uint64_t> value = take_varint(bytes);
      if (!value || (field.kind != Field::kVarint && (field.kind != Field::kBytes || *value > bytes.size()))) {
        return std::nullopt;
      }
      if (field.kind == Field::kBytes) {
        field.bytes = bytes.substr(0, static_cast<size_t>(*value));
        bytes.remove_prefix(field.bytes.size());
      } else {
        field.value = *value;
      }
    }
    message.push_back(std::move(field));
  }
  return message;
}

std::string serialize(const Message& message) {
  std::string bytes;
  for (const Field& field : message) {
    append_varint(bytes, uint64_t{field.number} << 3 | field.kind);
    if (field.kind == Field::kVarint) {
      append_varint(bytes, field.value);
    } else if (field.kind == Field::kBytes) {
      append_varint(bytes, field.bytes.size());
      bytes += field.bytes;
    } else {
      bytes.append(reinterpret_cast<const char*>(&field.value), width_of(field.kind));
    }
  }
  return bytes;
}

}  // namespace oarlock::fuzz
