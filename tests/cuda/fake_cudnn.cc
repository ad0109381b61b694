#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cstring>
#include <map>
#include <vector>

#include "core/backends/cuda/module/libraries/cudnn_api.h"
#include "tests/cuda/fake_libraries.h"

namespace oarlock::cuda::fake {
namespace {

using namespace cudnn;
using Values = std::vector<int64_t>;

struct Engine {
  int mode;
  Values numerical_notes = {}, behavior_notes = {};
  int64_t workspace_bytes = 3000;
  bool plans = true;
};

// In the order that the heuristics propose them. Only the last two may ever run.
const Engine kEngines[] = {{kFastEngines, {kTensorCores}, {3, kCompiles}},
                           {kFastEngines, {kTensorCores, kNarrowsInputs}},
                           {kFastEngines, {kNarrowsSums}},
                           {kFastEngines, {kWinograd}},
                           {kFastEngines, {kFourier}},
                           {kFastEngines, {kNondeterministic}},
                           {kFastEngines, {}, {}, int64_t{1} << 33},
                           {kFastEngines, {}, {}, 0, false},
                           {kFastEngines, {kTensorCores}},
                           {kFallbackEngines, {}, {}, 0}};

struct Descriptor {
  int kind = -1;
  bool is_final = false;
  int64_t engine = -1;
  void* stream = nullptr;  // Of a handle.
  std::map<int, Values> attributes;

  const Values& list(int attribute) const { return attributes.at(attribute); }
  int64_t one(int attribute) const { return list(attribute).at(0); }
  const Descriptor& child(int attribute) const { return *reinterpret_cast<const Descriptor*>(one(attribute)); }
};

Descriptor& descriptor(void* object) { return *static_cast<Descriptor*>(object); }

int create(int kind, void** object) {
  *object = new Descriptor{kind};
  ++world().objects;
  return 0;
}

int destroy(void* object) {
  delete &descriptor(object);
  --world().objects;
  return 0;
}

int set(void* object, int attribute, int type, int64_t count, const void* values) {
  REQUIRE(!descriptor(object).is_final);
  for (int64_t i = 0; i < count; ++i) {
    const bool is_pointer = type == kAsHandle || type == kAsPointer || type == kAsDescriptor;
    if (type == kAsDescriptor) REQUIRE(descriptor(static_cast<void* const*>(values)[i]).is_final);
    descriptor(object).attributes[attribute].push_back(
        is_pointer         ? reinterpret_cast<intptr_t>(static_cast<void* const*>(values)[i])
        : type == kAsInt64 ? static_cast<const int64_t*>(values)[i]
        : type == kAsFloat ? static_cast<int64_t>(static_cast<const float*>(values)[i])
                           : static_cast<const int*>(values)[i]);
  }
  return 0;
}

int finalize(void* object) {
  if (world().failing == "cudnnBackendFinalize") return world().status;
  Descriptor& d = descriptor(object);
  if (d.kind == kHeuristic) world().heuristics += d.one(kHeuristicMode) == kFastEngines;
  if (d.kind == kPlan) {
    d.engine = d.child(kPlanConfiguration).engine;
    if (!kEngines[d.engine].plans) return 2000;
  }
  d.is_final = true;
  return 0;
}

int get(void* object, int attribute, int type, int64_t room, int64_t* count, void* values) {
  const Descriptor& d = descriptor(object);
  REQUIRE(d.is_final);
  const auto give_engine = [&](int64_t place, int64_t engine, int kind) {
    Descriptor& given = descriptor(static_cast<void**>(values)[place]);
    REQUIRE((type == kAsDescriptor && given.kind == kind));
    given = {kind, true, engine, nullptr, d.attributes};
  };
  *count = 1;
  if (attribute == kHeuristicResults) {
    *count = 0;
    for (int64_t i = 0; i < std::ssize(kEngines); ++i) {
      if (*count < room && kEngines[i].mode == d.one(kHeuristicMode)) give_engine((*count)++, i, kConfiguration);
    }
    if (room == 0) *count = std::ssize(kEngines);  // An upper bound.
  } else if (attribute == kConfiguredEngine) {
    give_engine(0, d.engine, kEngine);
  } else if (attribute == kPlanWorkspace) {
    *static_cast<int64_t*>(values) = kEngines[d.engine].workspace_bytes;
  } else {
    REQUIRE(type == (attribute == kNumericalNotes ? kAsNumericalNote : kAsBehaviorNote));
    const Engine& engine = kEngines[d.engine];
    *count = 0;
    for (const int64_t note : attribute == kNumericalNotes ? engine.numerical_notes : engine.behavior_notes) {
      static_cast<int*>(values)[(*count)++] = static_cast<int>(note);
    }
  }
  return 0;
}

// Its axes are [N, C, spatial...], or for weights [K, C / groups, spatial...].
struct Operand {
  Operand(const Descriptor& tensor, const Descriptor& addresses)
      : sizes(tensor.list(kTensorSizes)),
        strides(tensor.list(kTensorStrides)),
        type(tensor.one(kTensorType) == kHalf ? DType::kFloat16 : DType::kFloat32) {
    const Values& ids = addresses.list(kAddressIds);
    const auto place = static_cast<size_t>(std::find(ids.begin(), ids.end(), tensor.one(kTensorId)) - ids.begin());
    memory = reinterpret_cast<void*>(addresses.list(kAddressPointers).at(place));
    REQUIRE(is_aligned(memory, static_cast<uint64_t>(tensor.one(kTensorAlignment))));
    int64_t span = 1;
    for (size_t i = 0; i < sizes.size(); ++i) span += (sizes[i] - 1) * strides[i];
    values = read_floats(memory, type, span);
  }

  int64_t positions() const {
    int64_t count = 1;
    for (size_t i = 2; i < sizes.size(); ++i) count *= sizes[i];
    return count;
  }

  Values sizes, strides;
  DType type;
  void* memory;
  Tensor values;
};

// Forwards, y gathers x * w. Backwards, x gathers y * w over the same triples.
void convolve(const Descriptor& window, const Operand& x, const Operand& w, const Operand& y, bool backward) {
  const auto rank = static_cast<size_t>(window.one(kSpatialRank));
  const Values &pads = window.list(kPadsBegin), &steps = window.list(kWindowStrides), &gaps = window.list(kDilations);
  REQUIRE((window.one(kMode) == kCrossCorrelation && window.one(kComputeType) == kFloat));
  REQUIRE(((rank == 2 || rank == 3) && x.sizes.size() == rank + 2 && x.type == w.type && x.type == y.type));
  REQUIRE((x.sizes[0] == y.sizes[0] && y.sizes[1] == w.sizes[0] && x.sizes[1] % w.sizes[1] == 0));
  for (size_t i = 0; i < rank; ++i) {
    const int64_t end = window.list(kPadsEnd)[i];
    const int64_t spare = x.sizes[i + 2] + pads[i] + end - ((w.sizes[i + 2] - 1) * gaps[i] + 1);
    REQUIRE((pads[i] >= 0 && end >= 0 && spare >= 0 && y.sizes[i + 2] == 1 + spare / steps[i]));
  }
  const Tensor& result = (backward ? x : y).values;
  std::fill_n(result.data<float>(), result.size(), 0.0F);
  const int64_t per_group = y.sizes[1] / (x.sizes[1] / w.sizes[1]);
  for (int64_t pair = 0; pair < x.sizes[0] * y.positions() * w.positions(); ++pair) {
    int64_t rest = pair;
    float *at_x = x.values.data<float>(), *at_w = w.values.data<float>(), *at_y = y.values.data<float>();
    bool is_inside = true;
    for (size_t i = 0; i < rank && is_inside; ++i) {
      const int64_t tap = rest % w.sizes[i + 2], output = (rest /= w.sizes[i + 2]) % y.sizes[i + 2];
      const int64_t input = output * steps[i] - pads[i] + tap * gaps[i];
      rest /= y.sizes[i + 2];
      is_inside = input >= 0 && input < x.sizes[i + 2];
      at_x += is_inside ? input * x.strides[i + 2] : 0;
      at_w += tap * w.strides[i + 2];
      at_y += output * y.strides[i + 2];
    }
    for (int64_t both = 0; is_inside && both < w.sizes[0] * w.sizes[1]; ++both) {
      const int64_t k = both / w.sizes[1], c = both % w.sizes[1];
      float& input = at_x[rest * x.strides[0] + (k / per_group * w.sizes[1] + c) * x.strides[1]];
      float& output = at_y[rest * y.strides[0] + k * y.strides[1]];
      (backward ? input : output) += (backward ? output : input) * at_w[k * w.strides[0] + c * w.strides[1]];
    }
  }
}

int execute(void* handle, void* plan_object, void* addresses_object) {
  if (world().failing == "cudnnBackendExecute") return world().status;
  const Descriptor &plan = descriptor(plan_object), &addresses = descriptor(addresses_object);
  REQUIRE((plan.is_final && addresses.is_final && plan.engine >= std::ssize(kEngines) - 2));
  world().stream = descriptor(handle).stream;
  const Engine& engine = kEngines[plan.engine];
  if (engine.workspace_bytes > 0) {
    std::memset(reinterpret_cast<void*>(addresses.one(kAddressOfWorkspace)), 0xff,
                static_cast<size_t>(engine.workspace_bytes));
  }
  const Descriptor& operation = plan.child(kPlanConfiguration).child(kHeuristicGraph).child(kGraphOperations);
  const bool backward = operation.kind == kBackward;
  REQUIRE(operation.one(backward ? kBackwardAlpha : kForwardAlpha) == 1);
  REQUIRE(operation.one(backward ? kBackwardBeta : kForwardBeta) == 0);
  Operand x(operation.child(backward ? kBackwardX : kForwardX), addresses);
  Operand w(operation.child(backward ? kBackwardW : kForwardW), addresses);
  Operand y(operation.child(backward ? kBackwardY : kForwardY), addresses);
  if (!engine.numerical_notes.empty()) {
    world().used_tensor_cores = true;
    for (Operand* operand : {&w, backward ? &y : &x}) operand->values = rounded(operand->values);
  }
  convolve(operation.child(backward ? kBackwardWindow : kForwardWindow), x, w, y, backward);
  const Operand& result = backward ? x : y;
  write_floats(result.memory, result.type, result.values);
  return 0;
}

}  // namespace

Symbols cudnn_symbols() {
  const std::map<std::string, void*> table = {
      {"cudnnGetCudartVersion", address([] { return world().cudnn_runtime; })},
      {"cudnnGetErrorString", address([](int) { return "a fake status"; })},
      {"cudnnGetLastErrorString", address([](char* text, size_t bytes) { std::strncpy(text, "its detail", bytes); })},
      {"cudnnCreate", address([](void** handle) { return create(-1, handle); })},
      {"cudnnDestroy", address(destroy)},
      {"cudnnSetStream", address([](void* handle, void* stream) {
         descriptor(handle).stream = stream;
         return 0;
       })},
      {"cudnnBackendCreateDescriptor", address(create)},
      {"cudnnBackendDestroyDescriptor", address(destroy)},
      {"cudnnBackendSetAttribute", address(set)},
      {"cudnnBackendGetAttribute", address(get)},
      {"cudnnBackendFinalize", address(finalize)},
      {"cudnnBackendExecute", address(execute)},
  };
  return [table](const char* name) { return table.at(name); };
}

}  // namespace oarlock::cuda::fake
