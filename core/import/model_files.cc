#include "core/import/model_files.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/import/merged.h"

namespace oarlock {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::string lower_case(const fs::path& path) {
  std::string text = utf8_path(path);
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return text;
}

bool has_fluid_name(const fs::path& graph) {
  const std::string name = lower_case(graph.filename());
  return name == "__model__" || name == "model";
}

// Archives made on macOS hold a hidden twin of every file.
bool is_hidden_twin(const fs::path& file) { return utf8_path(file.filename()).starts_with("._"); }

// The .caffemodel of the same name. Caffe names weights after the iteration, so failing that it is the folder's only
// one, unless that is named after another network.
std::optional<fs::path> caffe_weights(const fs::path& graph) {
  std::vector<fs::path> weights;
  std::set<std::string> networks;
  std::error_code error;
  for (const fs::path& file : list_folder(graph.has_parent_path() ? graph.parent_path() : ".", error)) {
    if (lower_case(file.extension()) == ".prototxt") networks.insert(lower_case(file.stem()));
    if (lower_case(file.extension()) != ".caffemodel" || is_hidden_twin(file)) continue;
    if (lower_case(file.stem()) == lower_case(graph.stem())) return file;
    weights.push_back(file);
  }
  if (weights.size() != 1 || networks.contains(lower_case(weights[0].stem()))) return std::nullopt;
  return weights[0];
}

// The file of all the weights that is usually saved beside a graph of this name.
std::optional<fs::path> conventional_weights(const fs::path& graph) {
  std::vector<fs::path> candidates;
  const std::string extension = lower_case(graph.extension());
  if (extension == ".prototxt") return caffe_weights(graph);
  if (has_fluid_name(graph)) {
    for (const char* name : {"__params__", "params"}) candidates.push_back(graph.parent_path() / name);
  } else if (extension == ".pdmodel" || extension == ".json") {
    for (const char* suffix : {".pdiparams", ".PDIPARAMS"})
      candidates.push_back(fs::path(graph).replace_extension(suffix));
  }
  const auto found = std::ranges::find_if(candidates, is_file);
  return found == candidates.end() ? std::nullopt : std::optional(*found);
}

// How likely a file in a folder is to be the model that the user means.
enum class Likeness : uint8_t {
  kNone,
  kUnreadable,   // Not a model that we run, but one whose own error explains the most.
  kSecondGraph,  // Often lies beside a better file: a JSON graph, a training network, or a .pb that is no graph.
  kGraph,
};

Likeness likeness(const fs::path& file) {
  const std::string extension = lower_case(file.extension());
  if (is_hidden_twin(file)) return Likeness::kNone;
  if (extension == ".prototxt") {
    const std::string stem = lower_case(file.stem());
    if (stem.find("solver") != std::string::npos) return Likeness::kUnreadable;
    return stem.find("train") == std::string::npos ? Likeness::kGraph : Likeness::kSecondGraph;
  }
  if (lower_case(file.filename()) == "saved_model.pb") return Likeness::kGraph;
  if (extension == ".pb" || extension == ".pbtxt")
    return extension == ".pb" ? Likeness::kSecondGraph : Likeness::kUnreadable;
  if (has_fluid_name(file) || extension == ".pdmodel" || extension == ".onnx" || extension == ".merged" ||
      extension == ".paddle") {
    return Likeness::kGraph;
  }
  if (extension == ".json" && conventional_weights(file)) return Likeness::kSecondGraph;
  return extension == ".nb" || extension == ".pdparams" ? Likeness::kUnreadable : Likeness::kNone;
}

std::string find_graph(const std::string& folder) {
  std::vector<fs::path> found;
  Likeness best = Likeness::kUnreadable;
  std::error_code error;
  for (const fs::path& file : list_folder(native_path(folder), error)) {
    const Likeness kind = likeness(file);
    if (kind < best || !is_file(file)) continue;
    if (std::exchange(best, kind) != kind) found.clear();
    found.push_back(file);
  }
  if (error) fail(ErrorCode::kIo, "cannot read the folder ", quote(folder), ": ", error.message());
  if (found.empty()) {
    fail(ErrorCode::kIo, "the folder ", quote(folder),
         " holds no model: it has no .onnx, .pdmodel, .prototxt, .pb, .merged or __model__ file");
  }
  if (found.size() > 1 && best != Likeness::kUnreadable) {
    std::set<std::string> names;
    for (const fs::path& file : found) names.insert(quote(utf8_path(file.filename())));
    std::string list;
    for (const std::string& name : names) list += concat(" ", name);
    fail(ErrorCode::kInvalidArgument, "the folder ", quote(folder), " holds several models; name one of them:", list);
  }
  return utf8_path(found.front());
}

bool is_inside(const fs::path& file, const fs::path& folder) {
  return !folder.empty() && std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end();
}

// Whether `name` stays inside `folder` once links are followed. Download caches link all of a model's files into
// one store, so the folder where the graph really lies counts too.
bool stays_inside(std::string_view name, const fs::path& folder, const fs::path& graph) {
  const fs::path relative = native_path(name).lexically_normal();
  if (relative.empty() || relative.has_root_path() || *relative.begin() == "..") return false;
  std::error_code error;
  const fs::path real = fs::canonical(folder / relative, error);
  // Opening a missing file gives the better message.
  return error || is_inside(real, fs::canonical(folder, error)) ||
         is_inside(real, fs::canonical(graph, error).parent_path());
}

}  // namespace

ModelFiles ModelFiles::open(const std::string& path, const std::string& weights_path) {
  const std::string graph_path = is_folder(native_path(path)) ? find_graph(path) : path;
  const fs::path native_graph = native_path(graph_path);
  Blob graph = Blob::open(graph_path);
  const bool has_weights_folder = is_folder(native_path(weights_path));
  std::optional<Blob> weights;
  if (!weights_path.empty() && !has_weights_folder) weights = Blob::open(weights_path);
  if (is_merged_model(graph)) return from_memory(std::move(graph), std::move(weights));

  const fs::path beside = native_graph.has_parent_path() ? native_graph.parent_path() : ".";
  const fs::path folder = has_weights_folder ? native_path(weights_path) : beside;
  if (!weights) {
    if (const auto found = conventional_weights(folder / native_graph.filename()))
      weights = Blob::open(utf8_path(*found));
  }
  ModelFiles files = from_memory(std::move(graph), std::move(weights));
  files.folder_ = utf8_path(folder);
  return files;
}

ModelFiles ModelFiles::from_memory(Blob graph, std::optional<Blob> weights, std::map<std::string, Blob> named) {
  if (is_merged_model(graph)) {
    if (weights || !named.empty()) {
      fail(ErrorCode::kInvalidArgument, quote(graph.name()), " is a merged model, which holds its own weights");
    }
    return unpack_merged_model(graph);
  }
  ModelFiles files;
  files.graph_ = std::move(graph);
  files.weights_ = std::move(weights);
  files.named_ = std::move(named);
  return files;
}

ModelFiles ModelFiles::in_folder(std::string folder) {
  ModelFiles files;
  files.folder_ = folder.empty() ? "." : std::move(folder);
  return files;
}

Blob ModelFiles::named(std::string_view name) const {
  if (recorded_ != nullptr) recorded_->emplace(name);
  if (const auto found = named_.find(std::string(name)); found != named_.end()) return found->second;
  if (!folder_) fail(ErrorCode::kIo, "the model refers to the file ", quote(name), ", which was not given with it");
  const fs::path folder = native_path(*folder_);
  if (!stays_inside(name, folder, native_path(graph_.name()))) {
    fail(ErrorCode::kInvalidModel, "the model refers to the file ", quote(name), ", which is outside its folder");
  }
  return Blob::open(utf8_path(folder / native_path(name).lexically_normal()));
}

}  // namespace oarlock
