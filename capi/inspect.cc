#include "paddle/inspect.h"

#include <algorithm>

#include "capi/boundary.h"
#include "capi/handles.h"
#include "capi/load.h"
#include "core/base/float_mode.h"
#include "core/inspect/describe.h"
#include "core/inspect/section.h"

using namespace oarlock;
using namespace oarlock::capi;

struct paddle_text {
  std::string text;
};

struct paddle_graph {
  LoadOptions options;
  ImportedModel imported;
  std::optional<UnsupportedModel> refusal;
};

namespace {

std::vector<Tensor> read_inputs(const Graph& graph, const paddle_tensor* const* inputs, uint32_t count) {
  if (count != 0 && count != graph.inputs.size()) {
    fail(ErrorCode::kInvalidArgument, "the model has ", graph.inputs.size(), " inputs, but the call has ", count);
  }
  std::vector<Tensor> tensors;
  for (const paddle_tensor* input : array(inputs, count, "inputs")) {
    const Port& port = graph.inputs[tensors.size()];
    const Tensor& tensor = tensors.emplace_back(not_null(input, "an input")->tensor);
    if (graph.values[port.value].type.admits(tensor)) continue;
    fail(ErrorCode::kInvalidArgument, "input ", quote(port.name), " must be ", port.declared, ", not ",
         TensorType::of(tensor));
  }
  return tensors;
}

}  // namespace

const char* paddle_text_data(const paddle_text* text) { return text ? text->text.c_str() : nullptr; }

void paddle_text_destroy(paddle_text* text) { delete text; }

paddle_status* paddle_graph_load(const char* path, const char* weights_path, const paddle_model_options* options,
                                 paddle_graph** graph) {
  return guard([&] {
    paddle_graph*& made = result(graph, "graph");
    auto loaded = std::make_unique<paddle_graph>();
    loaded->options = read_options(options);
    try {
      loaded->imported = load_graph(open_files(path, weights_path), loaded->options);
    } catch (const UnsupportedModel& refusal) {
      loaded->refusal.emplace(refusal);
    }
    loaded->options.stop = {.timeout_ms = loaded->options.stop.timeout_ms};
    made = loaded.release();
  });
}

void paddle_graph_destroy(paddle_graph* graph) { delete graph; }

paddle_status* paddle_graph_describe(const paddle_graph* graph, paddle_graph_stage stage,
                                     const paddle_tensor* const* inputs, uint32_t input_count, paddle_text** json) {
  return guard([&] {
    paddle_text*& made = result(json, "json");
    const bool is_fused = read_enum(stage, PADDLE_GRAPH_STAGE_FUSED, "stage") == PADDLE_GRAPH_STAGE_FUSED;
    if (not_null(graph, "graph")->refusal) {
      made = new paddle_text{inspect::describe_outline(graph->refusal->outline())};
      return;
    }
    Interruption interruption(graph->options.stop);
    const auto budget = std::make_shared<Budget>(graph->options.limits);
    const LimitScope scope(*budget);
    const DefaultFloatMode float_mode;
    Graph described = graph->imported.graph;
    const std::vector<Tensor> tensors = read_inputs(described, inputs, input_count);
    if (is_fused) optimize_for(graph->options.device, described);
    std::string text = inspect::describe_graph(described, graph->imported.format, tensors);
    interruption.check();
    made = new paddle_text{std::move(text)};
  });
}

paddle_status* paddle_graph_compile(const paddle_graph* graph, uint32_t first, uint32_t end, int32_t is_reference,
                                    paddle_model** model) {
  return guard([&] {
    paddle_model*& made = result(model, "model");
    if (not_null(graph, "graph")->refusal) throw_error(ErrorCode::kUnsupported, graph->refusal->what());
    Interruption interruption(graph->options.stop);
    Graph section = inspect::section_of(graph->imported.graph, first, end);
    LoadOptions options = graph->options;
    if (is_reference != 0) {
      options.device = "reference";
      options.precision = "fp32";
    }
    if (section.nodes.size() < graph->imported.graph.nodes.size()) {
      const std::set<std::string> elsewhere = names_missing_from(section, options.fp32_layers);
      std::erase_if(options.fp32_layers, [&](const std::string& name) { return elsewhere.contains(name); });
    }
    const auto compiled = compile_model(std::move(section), options, graph->imported.format);
    interruption.check();
    made = new paddle_model{compiled};
  });
}

paddle_status* paddle_system_describe(paddle_text** json) {
  return guard([&] {
    paddle_text*& made = result(json, "json");
    made = new paddle_text{inspect::describe_system()};
  });
}
