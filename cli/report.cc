#include "cli/report.h"

#include <algorithm>
#include <deque>
#include <future>

#include "cli/console.h"

namespace oarlock::cli {

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

void Report::fact(const std::string& key, Json value, const std::string& shown) {
  std::string title = key.substr(0, key.rfind("_seconds")) + ' ';
  std::ranges::replace(title, '_', ' ');
  title.resize(std::max<size_t>(title.size(), 12), ' ');
  text += title + printable(shown) + '\n';
  json[key] = std::move(value);
}

void Report::add_table(const std::vector<Row>& rows, std::string_view alignments) {
  (text += '\n') += table(rows, alignments);
}

void Report::print(bool is_json) const { cli::print(is_json ? json_text(json, 2) + '\n' : text); }

Report report_on(const Model& model, const std::vector<Tensor>& inputs) {
  Report report;
  report.fact("format", model.format());
  report.fact("device", model.device());
  report.fact("threads", model.threads());
  Json shapes = Json::object();
  std::string shown;
  for (size_t i = 0; i < inputs.size(); ++i) {
    shapes[model.inputs()[i].name] = inputs[i].shape();
    shown += (i == 0 ? "" : ", ") + model.inputs()[i].name + " " + to_text(inputs[i].shape());
  }
  if (!inputs.empty()) report.fact("inputs", shapes, shown);
  return report;
}

Outcome report_on_each(const std::vector<std::string>& files, bool is_json, int threads,
                       const std::function<Report(const std::string& path)>& work) {
  Progress progress(std::to_string(files.size()) + " files");
  Outcome outcome = Outcome::kSuccess;
  const std::launch policy = threads > 1 ? std::launch::async : std::launch::deferred;
  std::deque<std::future<Report>> started;
  if (is_json) print("{\"files\": [");
  for (size_t i = 0; i < files.size(); ++i) {
    while (std::ssize(started) < std::max(threads, 1) && i + started.size() < files.size()) {
      started.push_back(std::async(policy, std::cref(work), files[i + started.size()]));
    }
    Json entry = {{"file", files[i]}};
    std::string text;
    try {
      const Report report = started.front().get();
      if (is_json) entry.update(report.json);
      text = printable(files[i]) + '\n' + report.text + '\n';
    } catch (const std::exception& error) {
      const std::string message = message_of(error);
      const std::string name = "'" + files[i] + "'";
      print_error(message.find(name) == message.npos ? name + ": " + message : message);
      entry["error"] = message;
      outcome = Outcome::kBadNews;
    }
    started.pop_front();
    print(is_json ? (i == 0 ? "\n  " : ",\n  ") + json_text(entry, -1) : text);
    progress.set(static_cast<double>(i + 1), static_cast<double>(files.size()));
  }
  if (is_json) print("\n]}\n");
  return outcome;
}

}  // namespace oarlock::cli
