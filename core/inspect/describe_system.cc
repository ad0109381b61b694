#include "core/backends/cuda/cuda.h"
#include "core/backends/load.h"
#include "core/backends/module.h"
#include "core/base/cores.h"
#include "core/inspect/describe.h"
#include "core/inspect/json.h"

namespace oarlock::inspect {
namespace {

// Empty if a model could be loaded so.
std::string objection_to(const std::string& device, const char* precision) {
  try {
    check_options({.device = device, .precision = precision});
    if (device == "cpu" || device == "onednn") instruction_set();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

std::string describe_device(const std::string& device) {
  const std::string problem = objection_to(device, "fp32");
  Array precisions;
  for (const char* precision : {"fp32", "tf32", "fp16", "bf16", "int16", "int8"}) {
    if (problem.empty() && objection_to(device, precision).empty()) precisions.add(concat(Quoted{precision}));
  }
  std::string hardware;
  if (problem.empty()) hardware = cuda::names_device(device) ? cuda::check_device(device, "fp32") : instruction_set();
  return concat(R"({"name":)", Quoted{device}, R"(,"usable":)", boolean(problem.empty()), R"(,"hardware":)",
                Quoted{hardware}, R"(,"precisions":)", precisions, R"(,"problem":)", Quoted{problem}, '}');
}

}  // namespace

std::string describe_system() {
  Array modules;
  for (const std::string_view name : {"oarlock_cuda", "oarlock_onednn"}) {
    modules.add(concat(R"({"name":)", Quoted{name}, R"(,"found":)", boolean(has_module(name)), R"(,"path":)",
                       Quoted{module_file(name)}, '}'));
  }
  Array devices;
  for (const char* device : {"cpu", "onednn", "cuda:0"}) devices.add(describe_device(device));
  for (int gpu = 1; objection_to(concat("cuda:", gpu), "fp32").empty(); ++gpu) {
    devices.add(describe_device(concat("cuda:", gpu)));
  }
  return concat(R"({"threads":)", available_cores(), R"(,"modules":)", modules, R"(,"devices":)", devices, '}');
}

}  // namespace oarlock::inspect
