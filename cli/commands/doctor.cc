#include <cstdlib>

#include "cli/commands.h"
#include "cli/report.h"

namespace oarlock::cli {
namespace {

std::string joined(const Json& words) {
  std::string text;
  for (const std::string word : words) text += (text.empty() ? "" : ", ") + word;
  return text;
}

}  // namespace

Outcome doctor(const Options& options) {
  paddle_text* text = nullptr;
  throw_if_failed(paddle_system_describe(&text));
  const Json system = Json::parse(take_text(text));
  const Json& devices = system["devices"];
  const std::string instruction_set = devices[0]["hardware"];

  Report report;
  report.fact("version", paddle_version());
  report.fact("cpu", instruction_set, instruction_set.empty() ? "not usable" : instruction_set);
  report.fact("threads", system["threads"].get<int64_t>());
  report.json["environment"] = Json::object();
  for (const char* name : {"OARLOCK_MAX_ISA", "OARLOCK_MODULE_PATH", "CUDA_VISIBLE_DEVICES"}) {
    const char* value = std::getenv(name);
    if (value == nullptr) continue;
    report.json["environment"][name] = value;
    report.text += "set         " + printable(std::string(name) + "=" + value) + "\n";
  }

  std::vector<Row> rows = {{"module", "found", "file"}};
  for (const Json& module : system["modules"]) {
    rows.push_back({module["name"], module["found"] ? "yes" : "no", module["path"]});
  }
  report.add_table(rows, "lll");
  report.json["modules"] = system["modules"];

  const std::string needed = options.model.device == "cuda" ? "cuda:0" : options.model.device;
  bool has_needed = false;
  rows = {{"device", "usable", ""}};
  for (const Json& device : devices) {
    const bool is_usable = device["usable"];
    has_needed |= is_usable && device["name"] == needed;
    rows.push_back({device["name"], is_usable ? "yes" : "no",
                    is_usable ? device["hardware"].get<std::string>() + ": " + joined(device["precisions"])
                              : device["problem"].get<std::string>()});
  }
  report.add_table(rows, "lll");
  report.json["devices"] = devices;
  if (!has_needed) report.text += "\nModels cannot run on " + printable(needed) + ".\n";
  report.print(options.is_json);
  return has_needed ? Outcome::kSuccess : Outcome::kBadNews;
}

}  // namespace oarlock::cli
