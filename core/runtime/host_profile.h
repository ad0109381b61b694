#pragma once

#include "core/runtime/host_plan.h"

namespace oarlock {

// The operator's name or, for an elementwise one, its kind's.
std::string_view label_of(const Op& op);

// Describes an instruction that has just run.
StepReport report_instruction(const HostProgram& program, const HostPlan& plan, const Instruction& instruction,
                              double seconds);

}  // namespace oarlock
