// Enough to write the descriptions of this folder.
#pragma once

#include <string>
#include <string_view>

namespace oarlock::inspect {

// Appends as a JSON string. Bytes above 127 pass as they are.
struct Quoted {
  std::string_view text;
};
void append_text(std::string& json, Quoted string);

// Appends as a JSON array.
class Array {
 public:
  void add(std::string_view json) { (items_ += items_.empty() ? "" : ",") += json; }
  friend void append_text(std::string& json, const Array& array) { ((json += '[') += array.items_) += ']'; }

 private:
  std::string items_;
};

inline std::string_view boolean(bool value) { return value ? "true" : "false"; }

}  // namespace oarlock::inspect
