#include "core/backends/cpu/cpu.h"

#include <utility>

#include "core/backends/reference/reference.h"
#include "core/runtime/host_program.h"

namespace oarlock::cpu {

std::unique_ptr<Program> compile(Graph graph, int threads) {
  return std::make_unique<HostProgram>(std::move(graph), HostBackend{"cpu", threads, reference::evaluate});
}

}  // namespace oarlock::cpu
