#include "core/runtime/host_profile.h"

#include "core/base/text.h"
#include "core/graph/ops/elementwise.h"

namespace oarlock {

std::string_view label_of(const Op& op) {
  if (const auto* unary = op.as<op::Unary>()) return name_of(unary->kind);
  if (const auto* binary = op.as<op::Binary>()) return name_of(binary->kind);
  return op.name();
}

StepReport report_instruction(const HostProgram& program, const HostPlan& plan, const Instruction& instruction,
                              double seconds) {
  const Node& last = program.graph().nodes[instruction.nodes.back()];
  StepReport report{.name = last.name, .op = "", .backend = "view", .seconds = seconds};
  for (const size_t node : instruction.nodes) {
    report.op += concat(report.op.empty() ? "" : "+", label_of(program.graph().nodes[node].op));
  }
  const auto add_tensors = [&](std::span<const ValueId> values) {
    for (const ValueId value : values) {
      const TensorType& type = plan.values[value].type;
      if (!type.is_known()) continue;
      // Biases, axes and the like would only bury the shapes that matter.
      if (type.shape->rank() > 1 || value == values[0]) report.shapes += concat(*type.shape, ' ');
      report.bytes += static_cast<double>(byte_size(type.dtype, *type.shape));
    }
  };
  add_tensors(instruction.inputs);
  report.shapes += "-> ";
  add_tensors(last.outputs);
  report.shapes.pop_back();

  if (instruction.kind == Instruction::Kind::kView || last.op.kind().is_view) {
    report.bytes = 0;
  } else {
    const bool has_kernel = instruction.is_dynamic && program.kernel(instruction.nodes[0]) != nullptr;
    report.backend = instruction.step || has_kernel || !last.subgraphs.empty()
                         ? program.backend_of(instruction.nodes.back())
                         : "reference";
  }
  if (instruction.step) report.flops = instruction.step->flops();
  return report;
}

}  // namespace oarlock
