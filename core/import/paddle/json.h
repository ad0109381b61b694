// As much of JSON as a Paddle 3 graph needs. Strings and numbers stay in the text until they are asked for.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace oarlock::paddle {

// Asking for what a value is not fails as an invalid model.
class Json {
 public:
  // `text` must outlive the result.
  static Json parse(std::string_view text);

  bool is_list() const { return text_.starts_with('['); }
  bool is_object() const { return text_.starts_with('{'); }
  bool is_string() const { return text_.starts_with('"'); }
  bool is_null() const { return text_ == "null"; }

  const std::vector<Json>& items() const { return items_; }
  const Json& at(size_t index) const;
  const Json& at(std::string_view key) const;
  // Null if the key is absent.
  const Json& operator[](std::string_view key) const;

  std::string string() const;
  // A bool counts as an integer.
  bool is_integer() const;
  int64_t integer() const;
  double real() const;

 private:
  class Parser;

  std::string_view key_;
  std::string_view text_ = "null";  // Just the bracket of a list or an object.
  std::vector<Json> items_;
};

}  // namespace oarlock::paddle
