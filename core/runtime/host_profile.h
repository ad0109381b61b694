#pragma once

#include "core/runtime/host_plan.h"

namespace oarlock {

// Describes an instruction that has just run.
StepReport report_instruction(const HostProgram& program, const HostPlan& plan, const Instruction& instruction,
                              double seconds);

}  // namespace oarlock
