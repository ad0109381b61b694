#include "tests/cuda/plans.h"

#include "core/backends/reference/reference.h"
#include "core/base/text.h"
#include "core/passes/optimize.h"

namespace oarlock::cuda {

Plan plan_of(const test::TestGraph& g, Math math, ModuleLibraries* libraries) {
  Graph graph = g.graph();
  optimize(graph, reference::evaluate);
  prepare(graph, reference::evaluate);
  return make_plan(graph, g.inputs(), math, reference::evaluate, [&](const Request& request) -> LibraryCall {
    const Answer answer = libraries != nullptr ? libraries->plan(request) : Answer();
    if (answer.call == nullptr) return {};
    return {{answer.call, [libraries](ModuleCall* call) { libraries->release(call); }}, answer.workspace_bytes};
  });
}

std::string outline(const Plan& plan) {
  constexpr const char* kSteps[] = {"Pack",     "Gemm",      "GemmPair",  "Stem",       "Depthwise", "ExpandDepthwise",
                                    "Overlap",  "Pool",      "Attention", "Rows",       "Map",       "Gather",
                                    "Resample", "Recurrent", "Product",   "Convolution"};
  constexpr const char* kActions[] = {"", "download ", "upload ", "host "};
  std::string text;
  for (const Action& action : plan.actions) {
    text += kActions[action.kind];
    for (size_t i = 0; i < action.count; ++i) {
      const Step& step = plan.steps[action.first + i].step;
      text += concat(kSteps[step.kind], step.kind == Step::kRecurrent && step.call != nullptr ? "Call " : " ");
    }
  }
  return text.substr(0, text.size() - 1);
}

}  // namespace oarlock::cuda
