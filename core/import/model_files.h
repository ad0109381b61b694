#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/base/blob.h"

namespace oarlock {

// The files that make up one model, wherever they are: on disk, in the caller's memory or in a merged model.
class ModelFiles {
 public:
  // `path` is a graph file, a folder that holds one, or a merged model. Weights with a conventional name are
  // found beside the graph unless `weights_path` (a file or a folder) is given. Paths are UTF-8.
  static ModelFiles open(const std::string& path, const std::string& weights_path = {});
  // `graph` may be a merged model. `named` holds the files that the graph refers to by name. Opens no file.
  static ModelFiles from_memory(Blob graph, std::optional<Blob> weights = {}, std::map<std::string, Blob> named = {});
  // Only named files, for a caller that has read the graph already.
  static ModelFiles in_folder(std::string folder);

  const Blob& graph() const { return graph_; }
  // The one file that holds all the weights, if there is one.
  const std::optional<Blob>& weights() const { return weights_; }
  // A file that the graph refers to: a Fluid weight, or ONNX external data. A name that leaves the model's folder
  // is an error.
  Blob named(std::string_view name) const;
  // From now on, adds to `names` each name that named() is asked for.
  void record_names(std::set<std::string>& names) { recorded_ = &names; }

 private:
  Blob graph_;
  std::optional<Blob> weights_;
  std::map<std::string, Blob> named_;
  std::optional<std::string> folder_;
  std::set<std::string>* recorded_ = nullptr;
};

}  // namespace oarlock
