#include "core/import/paddle/json.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <iterator>

#include "core/base/error.h"

namespace oarlock::paddle {
namespace {

constexpr int kMaxDepth = 512;  // Each body takes six levels.

[[noreturn]] void fail_to_be(std::string_view text, std::string_view what) {
  fail(ErrorCode::kInvalidModel, quote(text.substr(0, 40)), " is not ", what);
}

template <class Number>
bool parse_whole(std::string_view text, Number& number, int base = 10) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return error == std::errc() && end == text.data() + text.size();
}

void append_utf8(std::string& text, uint32_t code) {
  const int extra = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(extra == 0 ? code : (0xFF80U >> extra) | (code >> (6 * extra)));
  for (int i = extra - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
}

}  // namespace

class Json::Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), at_(text.starts_with("\xef\xbb\xbf") ? 3 : 0) {}

  Json document() {
    Json result = value(0);
    require(peek() == 0 && at_ == text_.size());
    return result;
  }

 private:
  static bool is_space(char letter) { return letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t'; }

  void require(bool condition) const {
    if (condition) return;
    if (at_ >= text_.size()) fail(ErrorCode::kInvalidModel, "it is truncated");
    fail(ErrorCode::kInvalidModel, "its JSON is malformed at byte ", at_);
  }

  char peek() {
    while (at_ < text_.size() && is_space(text_[at_])) ++at_;
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  bool take(char letter) {
    const bool is_there = peek() == letter;
    at_ += is_there ? 1 : 0;
    return is_there;
  }

  std::string_view quoted() {
    require(take('"'));
    const size_t first = at_ - 1;
    while (at_ < text_.size() && text_[at_] != '"') at_ += text_[at_] == '\\' ? 2 : 1;
    require(at_ < text_.size());
    return text_.substr(first, ++at_ - first);
  }

  std::string_view word() {
    const size_t first = at_;
    while (at_ < text_.size() && text_[at_] != ',' && text_[at_] != ']' && text_[at_] != '}' && !is_space(text_[at_])) {
      ++at_;
    }
    require(at_ > first);
    return text_.substr(first, at_ - first);
  }

  Json value(int depth) {
    if (depth == kMaxDepth) fail(ErrorCode::kInvalidModel, "its JSON is nested too deeply");
    Json result;
    const char first = peek();
    if (first != '{' && first != '[') {
      result.text_ = first == '"' ? quoted() : word();
      return result;
    }
    result.text_ = text_.substr(at_++, 1);
    const char last = first == '{' ? '}' : ']';
    if (take(last)) return result;
    const auto mark = std::ssize(pending_);
    do {
      const std::string_view key = first == '{' ? quoted() : "\"\"";
      require(first == '[' || take(':'));
      Json item = value(depth + 1);
      item.key_ = key.substr(1, key.size() - 2);
      pending_.push_back(std::move(item));
    } while (take(','));
    require(take(last));
    result.items_.assign(std::move_iterator(pending_.begin() + mark), std::move_iterator(pending_.end()));
    pending_.resize(static_cast<size_t>(mark));
    return result;
  }

  std::string_view text_;
  size_t at_;
  std::vector<Json> pending_;  // The items of the open brackets, so that each list is allocated once.
};

Json Json::parse(std::string_view text) { return Parser(text).document(); }

const Json& Json::at(size_t index) const {
  if (index >= items_.size()) fail(ErrorCode::kInvalidModel, "a list is too short");
  return items_[index];
}

const Json& Json::at(std::string_view key) const {
  const Json& found = (*this)[key];
  if (found.is_null()) fail(ErrorCode::kInvalidModel, "the key ", quote(key), " is missing");
  return found;
}

const Json& Json::operator[](std::string_view key) const {
  static const Json kNull;
  const auto found = std::ranges::find(items_, key, &Json::key_);
  return found == items_.end() ? kNull : *found;
}

std::string Json::string() const {
  if (!is_string()) fail_to_be(text_, "a string");
  std::string text;
  uint32_t high = 0;
  for (size_t i = 1; i + 1 < text_.size(); ++i) {
    if (text_[i] != '\\') {
      text += text_[i];
    } else if (text_[++i] != 'u') {
      const size_t control = std::string_view("bfnrt").find(text_[i]);
      text += control == std::string_view::npos ? text_[i] : "\b\f\n\r\t"[control];
    } else {
      uint32_t code = 0;
      if (!parse_whole(text_.substr(i + 1, 4), code, 16)) fail_to_be(text_, "a string");
      i += 4;
      if (code >> 10 == 0x36) {
        high = code & 0x3FF;
      } else {
        append_utf8(text, code >> 10 == 0x37 ? 0x10000 + (high << 10) + (code & 0x3FF) : code);
      }
    }
  }
  return text;
}

bool Json::is_integer() const {
  int64_t number = 0;
  return text_ == "true" || text_ == "false" || parse_whole(text_, number);
}

int64_t Json::integer() const {
  int64_t number = text_ == "true" ? 1 : 0;
  if (!parse_whole(text_, number) && !is_integer()) fail_to_be(text_, "an integer");
  return number;
}

// Not every standard library has from_chars for doubles, and strtod takes the locale's decimal point. So the point
// moves into the exponent first.
double Json::real() const {
  const size_t mark = std::min(text_.find_first_of("eE"), text_.size());
  std::string digits(text_.substr(0, mark));
  int32_t exponent = 0;
  if (mark < text_.size()) {
    const std::string_view rest = text_.substr(mark + 1);
    if (!parse_whole(rest.substr(rest.starts_with('+') ? 1 : 0), exponent)) fail_to_be(text_, "a number");
  }
  const size_t point = digits.find('.');
  const size_t decimals = point == std::string::npos ? 0 : digits.erase(point, 1).size() - point;
  digits += concat("e", exponent - static_cast<int64_t>(decimals));
  char* end = nullptr;
  const double number = std::strtod(digits.c_str(), &end);
  if (*end != 0 || digits.find('.') != std::string::npos) fail_to_be(text_, "a number");
  return number;
}

}  // namespace oarlock::paddle
