#include "companions/ocr/config.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <utility>

#include "companions/ocr/error.h"
#include "companions/ocr/unicode.h"

namespace oarlock::ocr {
namespace {

constexpr std::string_view kBlanks = " \t\n";

// Splits YAML into scalars, dropping its punctuation.
class Scanner {
 public:
  Scanner(std::string_view text, const std::string& name) : text_(text), name_(name) {}

  // False at the end.
  bool find_scalar() {
    while (at_ < text_.size()) {
      const char c = text_[at_];
      if (c == '#') {
        at_ = text_.find('\n', at_);
      } else if (c == '&' || c == '*' || c == '!' || text_.substr(at_, 4) == "---\n") {
        at_ = text_.find_first_of(depth_ > 0 ? " \t\n,]}" : kBlanks, at_);  // An anchor, an alias or a tag.
      } else if (c == '[' || c == '{' || (depth_ > 0 && (c == ']' || c == '}'))) {
        depth_ += c == '[' || c == '{' ? 1 : -1;
        ++at_;
      } else if (is_blank(at_) || (c == '-' && is_blank(at_ + 1)) || (c == ',' && depth_ > 0)) {
        ++at_;
      } else {
        return true;
      }
    }
    return false;
  }

  std::string scalar() { return text_[at_] == '\'' || text_[at_] == '"' ? quoted() : plain(); }

  // Whether the last scalar was a key.
  bool skip_colon() {
    if (at_ >= text_.size() || text_[at_] != ':') return false;
    ++at_;
    return true;
  }

 private:
  bool is_blank(size_t at) const { return at >= text_.size() || kBlanks.find(text_[at]) != kBlanks.npos; }

  std::string plain() {
    const size_t start = at_;
    size_t end = at_;
    for (; at_ < text_.size(); ++at_) {
      const char c = text_[at_];
      if (c == '\n' || (c == ':' && is_blank(at_ + 1)) || (c == '#' && is_blank(at_ - 1))) break;
      if (depth_ > 0 && (c == ',' || c == ']' || c == '}')) break;
      if (!is_blank(at_)) end = at_ + 1;
    }
    return std::string(text_.substr(start, end - start));
  }

  std::string quoted() {
    const char mark = text_[at_++];
    std::string value;
    while (at_ < text_.size()) {
      const char c = text_[at_++];
      if (c == mark && (mark == '"' || text_.substr(at_, 1) != "'")) return value;
      if (c == mark) ++at_;
      value += c == '\\' && mark == '"' ? escape() : std::string{c};
    }
    fail("a quotation is not closed");
  }

  std::string escape() {
    constexpr std::string_view kLetters = "abtnvfre \"/\\N_LP";
    constexpr std::u32string_view kMeanings = U"\a\b\t\n\v\f\r\x1B \"/\\\x85\xA0\x2028\x2029";
    const char letter = at_ < text_.size() ? text_[at_++] : '\0';
    if (letter == '\n') return {};
    if (kLetters.find(letter) != kLetters.npos) return to_utf8(kMeanings[kLetters.find(letter)]);
    const std::string_view digits = text_.substr(at_, letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0);
    uint32_t code = 0;
    const bool is_number =
        std::from_chars(digits.data(), digits.data() + digits.size(), code, 16).ptr == digits.data() + digits.size();
    std::string character = to_utf8(code);
    if (!is_number || character.empty()) fail("a backslash stands for no character");
    at_ += digits.size();
    return character;
  }

  [[noreturn]] void fail(const char* cause) const {
    const auto line = std::ranges::count(text_.substr(0, at_), '\n') + 1;
    throw Error(PADDLE_CODE_INVALID_ARGUMENT,
                quote(name_) + " is damaged at line " + std::to_string(line) + ": " + cause);
  }

  std::string_view text_;
  const std::string& name_;
  size_t at_ = 0;
  int64_t depth_ = 0;  // Of brackets and braces.
};

}  // namespace

Config::Config(std::string_view text, const std::string& name) : name_(name) {
  Scanner scanner(text, name);
  std::vector<std::string>* list = &values_[""];
  while (scanner.find_scalar()) {
    std::string scalar = scanner.scalar();
    if (scanner.skip_colon()) {
      list = &values_[scalar];
    } else {
      list->push_back(std::move(scalar));
    }
  }
}

Config Config::beside(const Source& model) {
  const std::optional<Source> file = config_beside(model);
  return file ? Config(read_text(*file), file->name) : Config();
}

std::span<const std::string> Config::values(std::string_view key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? std::span<const std::string>() : found->second;
}

int Config::number(std::string_view key, size_t index) const {
  const std::span<const std::string> texts = values(key);
  int value = 0;
  if (index < texts.size()) std::from_chars(texts[index].data(), texts[index].data() + texts[index].size(), value);
  return value;
}

}  // namespace oarlock::ocr
