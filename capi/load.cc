// The calls of paddle/model.h that read a model's files.
#include "capi/load.h"

#include <utility>

#include "capi/boundary.h"
#include "capi/handles.h"
#include "core/backends/reference/reference.h"
#include "core/base/float_mode.h"
#include "core/import/merged.h"

using namespace oarlock;
using namespace oarlock::capi;

namespace oarlock::capi {

LoadOptions read_options(const paddle_model_options* given) {
  const paddle_model_options options = read_struct(given, "options");
  LoadOptions result{.threads = options.threads};
  result.limits = {.tensor_bytes = options.max_tensor_bytes,
                   .memory_bytes = options.max_memory_bytes,
                   .nodes = options.max_nodes,
                   .nesting = options.max_nesting,
                   .loop_iterations = options.max_loop_iterations};
  result.stop = stop_conditions_of(options);
  if (options.device != nullptr) result.device = options.device;
  if (options.precision != nullptr) result.precision = options.precision;
  for (const char* name : array(options.outputs, options.output_count, "options.outputs")) {
    result.outputs.emplace_back(not_null(name, "an output's name"));
  }
  for (const char* name : array(options.inputs, options.input_count, "options.inputs")) {
    result.inputs.emplace_back(not_null(name, "an input's name"));
  }
  for (const char* name : array(options.fp32_layers, options.fp32_layer_count, "options.fp32_layers")) {
    result.fp32_layers.emplace_back(not_null(name, "a layer's name"));
  }
  return result;
}

ModelFiles open_files(const char* path, const char* weights_path) {
  return ModelFiles::open(not_null(path, "path"), weights_path ? weights_path : "");
}

}  // namespace oarlock::capi

paddle_status* paddle_model_load(const char* path, const char* weights_path, const paddle_model_options* options,
                                 paddle_model** model) {
  return guard([&] {
    paddle_model*& made = result(model, "model");
    const LoadOptions load_options = read_options(options);
    made = new paddle_model{load_model(open_files(path, weights_path), load_options)};
  });
}

paddle_status* paddle_model_load_from_memory(const void* graph, uint64_t graph_size, const void* weights,
                                             uint64_t weights_size, const paddle_named_buffer* named,
                                             uint32_t named_count, const paddle_model_options* options,
                                             paddle_model** model) {
  return guard([&] {
    paddle_model*& made = result(model, "model");
    const LoadOptions load_options = read_options(options);
    std::optional<Blob> weights_blob;
    if (weights != nullptr || weights_size != 0) {
      weights_blob = Blob::borrow(bytes(weights, weights_size, "weights"), "the weights buffer");
    }
    std::map<std::string, Blob> named_blobs;
    for (const paddle_named_buffer& buffer : array(named, named_count, "named")) {
      const std::string name = not_null(buffer.name, "a buffer's name");
      if (!named_blobs.emplace(name, Blob::borrow(bytes(buffer.data, buffer.size, "a buffer's data"), name)).second) {
        fail(ErrorCode::kInvalidArgument, "two buffers are named ", quote(name));
      }
    }
    const ModelFiles files =
        ModelFiles::from_memory(Blob::borrow(bytes(graph, graph_size, "graph"), "the model buffer"),
                                std::move(weights_blob), std::move(named_blobs));
    made = new paddle_model{load_model(files, load_options)};
  });
}

void paddle_model_destroy(paddle_model* model) { delete model; }

void paddle_model_trim(const paddle_model* model) {
  if (model != nullptr) model->model->trim();
}

paddle_status* paddle_model_merge(const char* path, const char* weights_path, const char* output_path) {
  return guard([&] {
    const DefaultFloatMode float_mode;
    save_merged_model(open_files(path, weights_path), reference::evaluate, not_null(output_path, "output_path"));
  });
}
