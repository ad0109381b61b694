#include "companions/ocr/dictionary.h"

#include <algorithm>
#include <utility>

#include "companions/ocr/error.h"
#include "companions/ocr/kernels.h"
#include "companions/ocr/unicode.h"

namespace oarlock::ocr {
namespace {

// Hebrew, Arabic and their neighbours, and their presentation forms.
bool is_right_to_left(std::string_view character) {
  const char32_t code = first_character(character).code;
  return (code >= 0x590 && code < 0x900) || (code >= 0xFB1D && code < 0xFE00) || (code >= 0xFE70 && code < 0xFEFF);
}

bool keeps_its_order(std::string_view character) {
  constexpr std::string_view kKept = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 :*./%+-";
  return character.find_first_not_of(kKept) == character.npos;
}

// A recogniser reads from the left whatever the script. Runs of Latin letters and digits are already in order.
void put_in_reading_order(std::vector<std::string_view>& characters) {
  std::ranges::reverse(characters);
  for (auto run = characters.begin(); run != characters.end();) {
    const auto end = std::find_if_not(run, characters.end(), keeps_its_order);
    std::reverse(run, end);
    run = std::find_if(end, characters.end(), keeps_its_order);
  }
}

}  // namespace

std::vector<std::string> split_lines(std::string_view text) {
  std::vector<std::string> lines;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find('\n', start), text.size());
    lines.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return lines;
}

Dictionary::Dictionary(std::vector<std::string> entries, size_t classes, const std::string& name,
                       const std::string& model_name)
    : characters_(std::move(entries)) {
  // Empty lines at the end are an editor's, unless the model has classes for them.
  while (characters_.size() + 2 > classes && !characters_.empty() && characters_.back().empty()) characters_.pop_back();
  if (characters_.size() + 2 != classes && characters_.size() + 1 != classes) {
    throw Error(PADDLE_CODE_INVALID_ARGUMENT, "the dictionary " + quote(name) + " does not fit " + model_name +
                                                  ": it has " + std::to_string(characters_.size()) +
                                                  " entries, but the model's " + std::to_string(classes) +
                                                  " classes need " + std::to_string(classes - 2) + ", or " +
                                                  std::to_string(classes - 1) + " if none is an added space");
  }
  characters_.insert(characters_.begin(), "");
  characters_.resize(classes, " ");
  // A stray letter in a dictionary of another script must not turn a line around.
  is_right_to_left_ = static_cast<size_t>(std::ranges::count_if(characters_, is_right_to_left)) * 10 >= classes;
}

Reading Dictionary::decode(std::span<const float> rows) const {
  std::vector<std::string_view> characters;
  double sum = 0;
  size_t previous = 0;
  for (; rows.size() >= classes(); rows = rows.subspan(classes())) {
    const size_t best = index_of_largest(rows.data(), classes());
    if (best != 0 && best != previous) {
      characters.emplace_back(characters_[best]);
      sum += rows[best];
    }
    previous = best;
  }
  if (is_right_to_left_ && std::ranges::any_of(characters, is_right_to_left)) put_in_reading_order(characters);
  Reading reading;
  for (const std::string_view character : characters) reading.text += character;
  if (!characters.empty()) reading.score = static_cast<float>(sum / static_cast<double>(characters.size()));
  return reading;
}

}  // namespace oarlock::ocr
