// Changes a case so that it still parses. Blind changes to bytes seldom get past a model's parser.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "tests/fuzz/wire.h"

namespace oarlock::fuzz {

class Mutator {
 public:
  void seed(uint64_t value) { generator_.seed(value); }
  // Remembers a few of the case's parts, to be put into others.
  void learn(const std::string& bytes);
  // `favourite` is the field of the case that is changed most often.
  std::string mutate(const std::string& bytes, uint32_t favourite);

 private:
  size_t below(size_t count) { return count == 0 ? 0 : static_cast<size_t>(generator_() % count); }
  bool one_in(size_t count) { return below(count) == 0; }
  uint64_t changed_integer(uint64_t value);
  double awkward_real();

  // A `path` is a hash of the way to a part, so that it is put only where its like have been seen.
  void remember(uint64_t path, const Field& field);
  const Field* recall(uint64_t path);
  void learn_message(const Message& message, uint64_t path);

  void mutate_message(Message& message, uint64_t path);
  void mutate_field(Field& field, uint64_t path);
  void mutate_bytes(std::string& bytes, uint64_t path);
  void mutate_text(std::string& text);

  std::mt19937_64 generator_;
  std::vector<std::vector<Field>> known_ = std::vector<std::vector<Field>>(4093);  // By path.
  std::vector<std::string> names_;                                                 // Of the case that is being changed.
};

}  // namespace oarlock::fuzz
