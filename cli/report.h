// What a command has to say. The text and the JSON are built side by side, so that they cannot drift apart.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "cli/engine.h"
#include "cli/outcome.h"
#include "cli/text.h"

namespace oarlock::cli {

using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8 become U+FFFD. An `indent` of -1 gives one line.
std::string json_text(const Json& json, int indent);

struct Report {
  Json json = Json::object();
  std::string text;

  void fact(const std::string& key, Json value, const std::string& shown);
  void fact(const std::string& key, const std::string& value) { fact(key, value, value); }
  void fact(const std::string& key, int64_t value) { fact(key, value, std::to_string(value)); }
  void time(const std::string& key, double seconds) { fact(key + "_seconds", seconds, duration_text(seconds)); }
  void add_table(const std::vector<Row>& rows, std::string_view alignments);

  void print(bool is_json) const;
};

// Starts with the model's format, device and threads, and the shapes of `inputs` if there are any.
Report report_on(const Model& model, const std::vector<Tensor>& inputs = {});

// Prints a report for each file, in order and as soon as it is made, with `work` running on up to `threads` files at
// once. The JSON is {"files": [{"file": PATH, ...}]}. A file whose work throws is named on standard error, has an
// "error" in the JSON, and makes the outcome kBadNews; the others are still done.
Outcome report_on_each(const std::vector<std::string>& files, bool is_json, int threads,
                       const std::function<Report(const std::string& path)>& work);

}  // namespace oarlock::cli
