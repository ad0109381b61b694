// From a model's files, in any format that we read, to a graph.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/graph/graph.h"
#include "core/import/model_files.h"

namespace oarlock {

struct ImportOptions {
  Evaluator evaluate = nullptr;
  // The tensors to return, inner ones included; empty means the model's own outputs. Operators that they do not
  // need are not imported.
  std::vector<std::string> outputs;
  // TensorFlow only: inner tensors that become inputs, in place of what computes them.
  std::vector<std::string> inputs = {};
};

// Keys and their texts.
using Metadata = std::vector<std::pair<std::string, std::string>>;

struct ImportedModel {
  Graph graph;
  std::string format;  // Such as "ONNX" or "Paddle ProgramDesc".
  Metadata metadata = {};
};

// Recognises the format by content. The graph keeps no reference to the files. One error lists every
// unsupported operator.
ImportedModel import_model(const ModelFiles& files, const ImportOptions& options);

}  // namespace oarlock
