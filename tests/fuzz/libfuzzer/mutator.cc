#include "tests/fuzz/libfuzzer/mutator.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <limits>

#include "core/base/text.h"
#include "tests/fuzz/case.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace oarlock::fuzz {
namespace {

constexpr size_t kLongestName = 64;

bool is_printable(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](char c) { return (c >= ' ' && c <= '~') || c == '\n'; });
}
bool is_name(std::string_view bytes) {
  return bytes.size() <= kLongestName && is_printable(bytes) && bytes.find('\n') == std::string_view::npos;
}
bool is_text(std::string_view bytes) {
  return is_printable(bytes.substr(0, 256)) && bytes.find(':') != std::string_view::npos && !is_name(bytes);
}

uint64_t inner_path(uint64_t path, uint64_t step) { return (path + step + 1) * 0x9E3779B97F4A7C15 >> 8; }

// A word, number, string or bracketed group of JSON or text protobuf. A text field's group starts at its name.
struct Token {
  size_t start;
  size_t size;
  uint64_t path;  // Of the word or key before it.
};

std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  std::vector<Token> open;
  Token key{0, 0, 0};
  for (size_t at = 0, end = 0; at < text.size(); at = std::max(end, at + 1)) {
    const char c = text[at];
    if (c == '{' || c == '[') {
      const bool is_named = key.size > 0 && text[key.start] != '"' && at <= key.start + key.size + 2;
      open.push_back({is_named ? key.start : at, 0, inner_path(key.path, static_cast<uint64_t>(c))});
    } else if ((c == '}' || c == ']') && !open.empty()) {
      tokens.push_back({open.back().start, at + 1 - open.back().start, open.back().path});
      key = {0, 0, inner_path(open.back().path, 0) % 64};
      open.pop_back();
    } else if (c == '"' || c == '-' || std::isalnum(static_cast<unsigned char>(c)) != 0) {
      end = std::min(c == '"' ? text.find('"', at + 1) : text.find_first_of(" \n:,{}[]", at) - 1, text.size() - 1) + 1;
      const std::string_view word = text.substr(at, end - at);
      if (text.substr(end).starts_with(':') || text.substr(end).starts_with(" {")) {
        key = {at, word.size(), std::hash<std::string_view>()(word)};
        continue;
      }
      tokens.push_back({at, word.size(), key.path});
      // A whole `name: value` of text protobuf.
      if (key.size > 0 && text[key.start] != '"') tokens.push_back({key.start, end - key.start, 1});
    }
  }
  return tokens;
}

}  // namespace

uint64_t Mutator::changed_integer(uint64_t value) {
  constexpr std::array kBits = {8, 15, 16, 20, 24, 30, 31, 31, 32, 32, 40, 61, 62, 63, 63};
  switch (below(10)) {
    case 0:
      return 0;
    case 1:
      return value + 1;
    case 2:
      return value - 1;
    case 3:
      return one_in(2) ? 0 - value : value * 2;
    case 4:
      return 0 - (1 + below(4));
    case 5:
    case 6:
      return below(one_in(2) ? 5 : 34);
    default: {
      const uint64_t large = (uint64_t{1} << kBits[below(kBits.size())]) + (one_in(4) ? value : below(3) - 1);
      return one_in(4) ? 0 - large : large;
    }
  }
}

double Mutator::awkward_real() {
  using Real = std::numeric_limits<double>;
  constexpr std::array kReals = {0.0,
                                 -1.0,
                                 0.5,
                                 1.0,
                                 3.0,
                                 1e-3,
                                 1e-30,
                                 300.0,
                                 1e5,
                                 3e9,
                                 1e19,
                                 3e38,
                                 -1e19,
                                 Real::infinity(),
                                 -Real::infinity(),
                                 Real::quiet_NaN()};
  return kReals[below(kReals.size())];
}

void Mutator::remember(uint64_t path, const Field& field) {
  constexpr size_t kKept = 256;
  if (field.bytes.size() > 1024) return;
  std::vector<Field>& kept = known_[path % known_.size()];
  if (std::ranges::any_of(kept, [&](const Field& old) { return old.value == field.value && old.bytes == field.bytes; }))
    return;
  (kept.size() < kKept ? kept.emplace_back() : kept[below(kKept)]) = field;
}

const Field* Mutator::recall(uint64_t path) {
  const std::vector<Field>& kept = known_[path % known_.size()];
  return kept.empty() ? nullptr : &kept[below(kept.size())];
}

void Mutator::learn(const std::string& bytes) {
  names_.clear();
  learn_message(parse_message(bytes).value_or(Message()), 0);
}

void Mutator::learn_message(const Message& message, uint64_t path) {
  for (const Field& field : message) {
    const uint64_t own_path = inner_path(path, field.number);
    if (one_in(8)) remember(own_path, field);
    if (one_in(8)) remember(inner_path(path, 0), field);
    if (field.kind != Field::kBytes) continue;
    if (is_name(field.bytes)) {
      names_.push_back(field.bytes);
    } else if (is_text(field.bytes)) {
      for (const Token& token : tokens_of(field.bytes)) {
        if (one_in(16)) remember(token.path, {.bytes = field.bytes.substr(token.start, token.size)});
      }
    } else if (const std::optional<Message> inner = parse_message(field.bytes)) {
      learn_message(*inner, own_path);
    }
  }
}

std::string Mutator::mutate(const std::string& bytes, uint32_t favourite) {
  learn(bytes);
  Message message = parse_message(bytes).value_or(Message());
  do {
    const uint32_t number = one_in(3) ? (one_in(2) ? kArray : 1 + static_cast<uint32_t>(below(kCall))) : favourite;
    std::vector<Field*> chosen;
    for (Field& field : message) {
      if (field.number == number) chosen.push_back(&field);
    }
    if (number == kVariant && !chosen.empty()) {
      chosen[0]->value = below(64);
    } else if (chosen.empty() || (number == kCall && one_in(3))) {
      mutate_message(message, 0);
    } else {
      mutate_field(*chosen[below(chosen.size())], inner_path(0, number));
    }
  } while (one_in(3));
  return serialize(message);
}

void Mutator::mutate_message(Message& message, uint64_t path) {
  const auto anywhere = [&] { return message.begin() + static_cast<ptrdiff_t>(below(message.size())); };
  const size_t choice = message.empty() ? 0 : below(24);
  if (choice == 0) {
    if (const Field* other = recall(inner_path(path, 0)); other != nullptr && other->number != 0) {
      message.insert(anywhere(), *other);
    }
  } else if (choice == 1) {
    message.erase(anywhere());
  } else if (choice == 2) {
    const auto place = anywhere();
    message.insert(one_in(2) ? place : anywhere(), Field(*place));
  } else if (choice == 3) {
    std::iter_swap(anywhere(), anywhere());
  } else {
    // Numbers and inner messages are better worth changing than names are.
    auto field = anywhere();
    for (int tries = 0; tries < 2 && field->kind == Field::kBytes && is_name(field->bytes); ++tries) field = anywhere();
    mutate_field(*field, inner_path(path, field->number));
  }
}

void Mutator::mutate_field(Field& field, uint64_t path) {
  const bool is_named = field.kind == Field::kBytes && is_name(field.bytes);
  if (const Field* other = one_in(is_named ? 2 : 24) ? recall(path) : nullptr; other && other->number == field.number) {
    field = *other;
  } else if (field.kind == Field::kVarint) {
    field.value = changed_integer(field.value);
  } else if (field.kind == Field::kFixed32) {
    field.value = std::bit_cast<uint32_t>(static_cast<float>(awkward_real()));
  } else if (field.kind == Field::kFixed64) {
    field.value = std::bit_cast<uint64_t>(awkward_real());
  } else if (is_named && !names_.empty() && !one_in(8)) {
    field.bytes = one_in(10) ? "" : names_[below(names_.size())];
  } else {
    mutate_bytes(field.bytes, path);
  }
}

void Mutator::mutate_bytes(std::string& bytes, uint64_t path) {
  if (one_in(32) || bytes.empty()) {
    const size_t size = bytes.size();
    bytes.resize(size + 32);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
    return;
  }
  if (is_text(bytes)) return mutate_text(bytes);
  if (std::optional<Message> message = parse_message(bytes)) {
    mutate_message(*message, path);
    bytes = serialize(*message);
    return;
  }

  // Raw elements, packed varints, or a container: its headers are near the start.
  const size_t width = bytes.size() % 8 == 0 && !one_in(4) ? 8 : 4;
  const size_t at = below(one_in(2) ? std::min<size_t>(bytes.size(), 64) : bytes.size());
  if (bytes.size() % 4 != 0 && one_in(2)) {
    std::string_view rest = std::string_view(bytes).substr(at);
    std::string changed = bytes.substr(0, at);
    append_varint(changed, changed_integer(take_varint(rest).value_or(0)));
    bytes = changed.append(rest);
  } else if (one_in(12)) {
    bytes.resize(one_in(2) ? at / width * width : bytes.size() + width);
  } else if (const size_t word = bytes.size() % 4 == 0 ? at / width * width : at; word + width <= bytes.size()) {
    uint64_t value = 0;
    std::memcpy(&value, &bytes[word], width);
    const bool looks_real = static_cast<uint32_t>(value + (1 << 24)) > 2 << 24;
    value = looks_real ? std::bit_cast<uint32_t>(static_cast<float>(awkward_real())) : changed_integer(value);
    std::memcpy(&bytes[word], &value, looks_real ? 4 : width);
  }
}

void Mutator::mutate_text(std::string& text) {
  const std::vector<Token> tokens = tokens_of(text);
  if (tokens.empty()) return;
  const auto is_number = [&](const Token& token) { return text[token.start] >= '-' && text[token.start] <= '9'; };
  Token token = tokens[below(tokens.size())];
  for (int tries = 0; tries < 3 && !is_number(token); ++tries) token = tokens[below(tokens.size())];
  const std::string old = text.substr(token.start, token.size);
  const char* const separator = text.starts_with('{') ? "," : " ";

  std::string changed;
  const Field* const other = recall(token.path);
  if (is_number(token) && !one_in(text.starts_with('{') ? 6 : 1000)) {
    const auto integer = static_cast<uint64_t>(std::strtoll(old.c_str(), nullptr, 10));
    changed = old.find_first_of(".e") != std::string::npos ? concat(awkward_real())
                                                           : concat(static_cast<int64_t>(changed_integer(integer)));
  } else if (const size_t choice = below(6); choice == 0) {
    if (text.compare(token.start + token.size, 1, ",") == 0) ++token.size;
  } else if (choice == 1) {
    changed = old + separator + (other != nullptr && one_in(2) ? other->bytes : old);
  } else if (choice < 4 && other != nullptr) {
    changed = other->bytes;
  } else {
    // One of its like from the same text, such as another layer's name.
    Token like = token;
    for (int tries = 0; tries < 16 && (like.start == token.start || text[like.start] != old[0]); ++tries) {
      like = tokens[below(tokens.size())];
    }
    changed = text.substr(like.start, like.size);
  }
  text.replace(token.start, token.size, changed);
}

}  // namespace oarlock::fuzz
