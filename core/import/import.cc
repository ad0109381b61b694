#include "core/import/import.h"

#include "core/base/error.h"
#include "core/import/foreign.h"
#include "core/import/unsupported.h"

#if OARLOCK_WITH_CAFFE
#include "core/import/caffe/importer.h"
#endif
#if OARLOCK_WITH_LEGACY
#include "core/import/legacy/importer.h"
#endif
#if OARLOCK_WITH_ONNX
#include "core/import/onnx/importer.h"
#endif
#if OARLOCK_WITH_PADDLE
#include "core/import/paddle/importer.h"
#endif
#if OARLOCK_WITH_TENSORFLOW
#include "core/import/tensorflow/importer.h"
#endif

namespace oarlock {

ImportedModel import_model(const ModelFiles& files, [[maybe_unused]] const ImportOptions& options) {
  const Blob& graph = files.graph();
  std::string formats;
#if OARLOCK_WITH_TENSORFLOW
  // First, because a SavedModel starts as an ONNX model does.
  formats += " TensorFlow (.pb, .pbtxt, SavedModel),";
  if (is_tensorflow(graph)) return import_tensorflow(files, options);
#endif
  if (!options.inputs.empty()) {
    fail(ErrorCode::kUnsupported, "only a TensorFlow model can be given other inputs, and ", quote(graph.name()),
         " is not one");
  }
#if OARLOCK_WITH_LEGACY
  formats += " legacy Paddle (.paddle, or a config),";
  if (legacy::is_model(graph)) return import_as("legacy Paddle", [&] { return legacy::import_model(files, options); });
#endif
#if OARLOCK_WITH_PADDLE
  formats += " Paddle (.pdmodel, .json, __model__),";
  if (is_program_desc(graph))
    return import_as("Paddle ProgramDesc", [&] { return import_program_desc(files, options); });
  if (is_pir_json(graph)) return import_as("Paddle PIR", [&] { return import_pir_json(files, options); });
  refuse_other_paddle_file(graph);
#endif
#if OARLOCK_WITH_ONNX
  formats += " ONNX,";
  if (is_onnx(graph)) {
    if (files.weights()) {
      fail(ErrorCode::kInvalidArgument, quote(graph.name()),
           " is an ONNX model, which names its own external data; it takes no weights file");
    }
    Metadata metadata;
    ImportedModel imported = import_as("ONNX", [&] { return import_onnx(files, options, metadata); });
    imported.metadata = std::move(metadata);
    return imported;
  }
#endif
#if OARLOCK_WITH_CAFFE
  formats += " Caffe (.prototxt),";
  if (is_caffe_network(graph)) return import_as("Caffe", [&] { return import_caffe(files, options); });
#endif
  refuse_foreign_file(graph);
#if OARLOCK_WITH_CAFFE
  refuse_other_caffe_file(graph);
#endif
  fail(ErrorCode::kInvalidModel, quote(graph.name()), " is not in a model format that this build reads:", formats,
       " or a merged model");
}

}  // namespace oarlock
