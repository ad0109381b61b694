#include "tests/cuda/fake_module.h"

#include <catch2/catch_test_macros.hpp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#include "core/backends/cuda/module/libraries/libraries.h"
#include "core/backends/module.h"
#include "core/backends/reference/reference.h"
#include "tests/cuda/cards.h"
#include "tests/cuda/fake_libraries.h"

namespace oarlock::cuda::fake {
namespace {

using Steps = std::vector<Step>;

constexpr std::align_val_t kAlignment{256};
int live_allocations = 0;

void run_map(const Map& map, void* const* data) {
  Shape shape;
  for (int axis = 0; axis < map.rank; ++axis) shape.push_back(map.shape[axis]);
  const auto offset = [&](int slot, int64_t index) {
    int64_t sum = 0;
    for (int axis = map.rank - 1; axis >= 0; index /= shape[axis--]) {
      sum += index % shape[axis] * map.operands[slot].strides[axis];
    }
    return sum;
  };
  const auto read = [&](int slot) {
    const Tensor stored = read_floats(data[slot], map.operands[slot].type, offset(slot, shape.count() - 1) + 1);
    Tensor values(DType::kFloat32, {shape.count()});
    for (int64_t i = 0; i < shape.count(); ++i) values.data<float>()[i] = stored.data<float>()[offset(slot, i)];
    return values;
  };
  Tensor value = read(kInput);
  for (const Map::Instruction& next : std::span(map.instructions, static_cast<size_t>(map.instruction_count))) {
    REQUIRE(next.code <= Map::kBinary);
    const op::Unary unary = {static_cast<op::UnaryKind>(next.kind), next.alpha, next.beta};
    value = next.code == Map::kUnary
                ? reference::evaluate({unary, {0}, {1}}, {&value, 1})[0]
                : reference::evaluate({op::Binary{static_cast<op::BinaryKind>(next.kind)}, {0, 1}, {2}},
                                      std::vector{value, read(next.operand)})[0];
  }
  REQUIRE(offset(kOutput, shape.count() - 1) == shape.count() - 1);
  write_floats(data[kOutput], map.operands[kOutput].type, value);
}

template <class Body>
bool guarded(Failure* failure, const Body& body) {
  try {
    body();
    return true;
  } catch (const ModuleError& error) {
    failure->out_of_memory = error.out_of_memory;
    std::snprintf(failure->message, sizeof failure->message, "%s", error.what());
    return false;
  }
}

bool launch(ModuleDevice* /*device*/, const Step* steps, size_t count, void* stream, Failure* failure) {
  const auto update_cells = [](const CellUpdate& update) {
    for (int i = 0; i < update.count(); ++i) update.apply(i);
  };
  return guarded(failure, [&] {
    for (const Step& step : std::span(steps, count)) {
      REQUIRE((step.call != nullptr) == (steps[0].call != nullptr));
      REQUIRE((step.call != nullptr || step.kind == Step::kMap));
      step.call != nullptr ? step.call->run(step.data, {stream, update_cells}) : run_map(step.map, step.data);
    }
  });
}

constexpr auto kSucceed = [](auto...) { return true; };
constexpr auto kIgnore = [](auto...) {};

[[maybe_unused]] const ModuleTable kTable = {
    .version = kModuleVersion,
    .open = [](int, ModuleDevice**, const char** name, Failure*) { return (*name = "fake") != nullptr; },
    .allocate =
        [](ModuleDevice*, size_t bytes, bool, void** memory, Failure*) {
          *memory = std::memset(operator new(bytes, kAlignment), 0xff, bytes);
          return ++live_allocations > 0;
        },
    .release =
        [](ModuleDevice*, void* memory, bool) {
          operator delete(memory, kAlignment);
          --live_allocations;
        },
    .check_pointer = kSucceed,
    .copy = [](ModuleDevice*, void* to, const void* from, size_t bytes, void*,
               Failure*) { return std::memcpy(to, from, bytes) != nullptr; },
    .create_stream = kSucceed,
    .destroy_stream = kIgnore,
    .synchronize = kSucceed,
    .create_event = kSucceed,
    .destroy_event = kIgnore,
    .record = kSucceed,
    .wait_for = kSucceed,
    .create_libraries =
        [](ModuleDevice*, ModuleLibraries** libraries, Failure*) {
          *libraries = new ModuleLibraries(kAda, LibraryUse::kAlways, open);
          return true;
        },
    .destroy_libraries = [](ModuleDevice*, ModuleLibraries* libraries) { delete libraries; },
    .plan_call = [](ModuleDevice*, ModuleLibraries* libraries, const Request* request, Answer* answer,
                    Failure* failure) { return guarded(failure, [&] { *answer = libraries->plan(*request); }); },
    .release_call = [](ModuleDevice*, ModuleLibraries* libraries, ModuleCall* call) { libraries->release(call); },
    .launch = launch,
    .profile =
        [](ModuleDevice* device, const Step* steps, size_t count, void* stream, float*, Failure* failure) {
          // Twice, since the real one repeats each step.
          for (size_t i = 0; i < 2 * count; ++i) {
            if (!launch(device, &steps[i / 2], 1, stream, failure)) return false;
          }
          return true;
        },
    .create_graph =
        [](ModuleDevice*, const Step* steps, size_t count, ModuleGraph** graph, Failure*) {
          REQUIRE(steps[0].call == nullptr);
          *graph = reinterpret_cast<ModuleGraph*>(new Steps(steps, steps + count));
          return true;
        },
    .launch_graph =
        [](ModuleDevice* device, ModuleGraph* graph, void* stream, Failure* failure) {
          const Steps& steps = *reinterpret_cast<Steps*>(graph);
          return launch(device, steps.data(), steps.size(), stream, failure);
        },
    .destroy_graph = [](ModuleDevice*, ModuleGraph* graph) { delete reinterpret_cast<Steps*>(graph); },
};

}  // namespace

void install_module() {
#ifdef OARLOCK_FAKE_MODULE_FOLDER
  setenv("OARLOCK_MODULE_PATH", OARLOCK_FAKE_MODULE_FOLDER, 1);
  reinterpret_cast<void (*)(const void*)>(open_module(kModuleName, "set_table"))(&kTable);
#else
  SKIP("the fake module is built only for native Linux");
#endif
}

int allocations() { return live_allocations; }

}  // namespace oarlock::cuda::fake
