// From a recogniser's probabilities to text.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace oarlock::ocr {

struct Reading {
  std::string text;
  float score = 0;
};

// The lines of a dictionary file. They are not trimmed, because one may be a space.
std::vector<std::string> split_lines(std::string_view text);

class Dictionary {
 public:
  Dictionary() = default;
  // Class 0 is CTC's blank, the entries follow, and one more class is a space. The names are for messages.
  Dictionary(std::vector<std::string> entries, size_t classes, const std::string& name, const std::string& model_name);

  size_t classes() const { return characters_.size(); }

  // Greedy CTC decoding of rows of classes() probabilities.
  Reading decode(std::span<const float> rows) const;

 private:
  std::vector<std::string> characters_;
  bool is_right_to_left_ = false;
};

}  // namespace oarlock::ocr
