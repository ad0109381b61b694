#include "core/backends/cuda/module/libraries/cudnn.h"

#include <algorithm>
#include <mutex>
#include <vector>

namespace oarlock::cuda::cudnn {
namespace {

using Sizes = std::vector<int64_t>;

constexpr int64_t kAlignment = 16;
constexpr size_t kCudaRelease = 13;

void check(const Api& api, const char* function, int status) {
  if (status == 0) return;
  char detail[160] = "";
  api.explain(detail, sizeof detail);
  const std::string message =
      std::string(function) + " failed: " + api.describe(status) + (detail[0] != 0 ? "; " : "") + detail;
  if (status / 1000 == kNotSupported / 1000) throw Declined(message);
  throw ModuleError(message, status == kHostAllocationFailed || status == kDeviceAllocationFailed);
}

template <class Signature, class... Arguments>
void call(const Api& api, const Function<Signature>& function, Arguments... arguments) {
  check(api, function.name(), function(arguments...));
}

Object create(const Api& api, int kind) {
  void* descriptor = nullptr;
  call(api, api.create_descriptor, kind, &descriptor);
  return {descriptor, api.destroy_descriptor};
}

// Fills in a new descriptor.
class Builder {
 public:
  Builder(const Api& api, int kind) : api_(api), object_(create(api, kind)) {}

  template <class Value>
  Builder& set(int attribute, int type, Value value) {
    call(api_, api_.set, object_.get(), attribute, type, int64_t{1}, &value);
    return *this;
  }
  template <class Value>
  Builder& set(int attribute, int type, const std::vector<Value>& values) {
    call(api_, api_.set, object_.get(), attribute, type, std::ssize(values), values.data());
    return *this;
  }
  Builder& set(int attribute, const Object& other) { return set(attribute, kAsDescriptor, other.get()); }

  Object finish() {
    call(api_, api_.finalize, object_.get());
    return std::move(object_);
  }

 private:
  const Api& api_;
  Object object_;
};

// Returns how many values there are.
int64_t get(const Api& api, const Object& object, int attribute, int type, int64_t room, void* values) {
  int64_t count = 0;
  call(api, api.get, object.get(), attribute, type, room, &count, values);
  return count;
}

Sizes along_axes(const Convolution& convolution, int WindowAxis::* member) {
  Sizes sizes;
  for (int i = 0; i < convolution.rank; ++i) sizes.push_back(convolution.axes[i].*member);
  return sizes;
}

// cuDNN lists the channels second, wherever they lie.
Object describe_tensor(const Api& api, const Convolution& convolution, int64_t id, int count, int channels,
                       int WindowAxis::* size) {
  Sizes sizes = along_axes(convolution, size);
  sizes.insert(sizes.begin(), {count, channels});
  Sizes strides(sizes.size(), 1);
  strides[0] = channels;
  for (size_t axis = sizes.size() - 1; axis >= 2; --axis) {
    strides[axis] = strides[0];
    strides[0] *= sizes[axis];
  }
  return Builder(api, kTensor)
      .set(kTensorType, kAsDataType, convolution.math == Math::kHalf ? kHalf : kFloat)
      .set(kTensorSizes, kAsInt64, sizes)
      .set(kTensorStrides, kAsInt64, strides)
      .set(kTensorId, kAsInt64, id)
      .set(kTensorAlignment, kAsInt64, kAlignment)
      .finish();
}

// The padding that gives the output's size. Most engines need it to be the same at both ends.
int64_t end_padding(const WindowAxis& axis) {
  const int64_t last_window = int64_t{axis.output - 1} * axis.stride - axis.pad;
  const int64_t least = last_window + int64_t{axis.kernel - 1} * axis.dilation + 1 - axis.input;
  if (axis.pad < 0 || least + axis.stride <= 0) throw Declined("cuDNN cannot pad by a negative amount");
  return axis.pad >= least && axis.pad < least + axis.stride ? axis.pad : std::max<int64_t>(least, 0);
}

Object describe_window(const Api& api, const Convolution& convolution) {
  Sizes pads_end;
  for (int i = 0; i < convolution.rank; ++i) pads_end.push_back(end_padding(convolution.axes[i]));
  return Builder(api, kConvolution)
      .set(kComputeType, kAsDataType, kFloat)
      .set(kMode, kAsMode, kCrossCorrelation)
      .set(kSpatialRank, kAsInt64, int64_t{convolution.rank})
      .set(kPadsBegin, kAsInt64, along_axes(convolution, &WindowAxis::pad))
      .set(kPadsEnd, kAsInt64, pads_end)
      .set(kDilations, kAsInt64, along_axes(convolution, &WindowAxis::dilation))
      .set(kWindowStrides, kAsInt64, along_axes(convolution, &WindowAxis::stride))
      .finish();
}

// With float32 tensors, an engine on the tensor cores rounds to tf32. One that compiles takes seconds, and NVRTC.
bool is_suitable(const Api& api, const Object& configuration, Math math) {
  const Object engine = create(api, kEngine);
  void* pointer = engine.get();
  get(api, configuration, kConfiguredEngine, kAsDescriptor, 1, &pointer);
  const auto has_any = [&](int attribute, int type, std::initializer_list<int> unwanted) {
    constexpr int64_t kRoom = 32;
    int notes[kRoom] = {};
    int* end = notes + std::min(get(api, engine, attribute, type, kRoom, notes), kRoom);
    return std::find_first_of(notes, end, unwanted.begin(), unwanted.end()) != end;
  };
  return !has_any(kBehaviorNotes, kAsBehaviorNote, {kCompiles}) &&
         !has_any(kNumericalNotes, kAsNumericalNote,
                  {kNarrowsInputs, kNarrowsSums, kFourier, kWinograd, kNondeterministic}) &&
         (math != Math::kExact || !has_any(kNumericalNotes, kAsNumericalNote, {kTensorCores}));
}

// Enough for an engine that copies x and y to another layout.
double workspace_limit(const Convolution& convolution) {
  double x = convolution.channels, y = convolution.outputs;
  for (int i = 0; i < convolution.rank; ++i) {
    x *= convolution.axes[i].input;
    y *= convolution.axes[i].output;
  }
  return (256 << 20) + 2 * sizeof(float) * (x + y) * convolution.images * convolution.groups;
}

// Takes the first engine that cuDNN's heuristic proposes and that will do. Nothing is timed.
class ConvolutionCall final : public ModuleCall {
 public:
  ConvolutionCall(const Handle& handle, const Convolution& convolution)
      : api_(handle.api()),
        handle_(handle.get()),
        description_(api_, convolution),
        graph_(Builder(api_, kGraph)
                   .set(kGraphOperations, description_.operation)
                   .set(kGraphHandle, kAsHandle, handle_)
                   .finish()) {
    std::string refusal;
    for (const int mode : {kFastEngines, kFallbackEngines}) {
      for (Object& configuration : propose(mode, refusal)) {
        if (is_suitable(api_, configuration, convolution.math) && adopt(configuration, convolution, refusal)) return;
      }
    }
    throw Declined("cuDNN has no suitable engine for a convolution" + refusal);
  }

  size_t workspace_bytes() const override { return static_cast<size_t>(workspace_bytes_); }

  void run(void* const* data, const CallTarget& target) const override {
    const Object addresses =
        Builder(api_, kAddresses)
            .set(kAddressIds, kAsInt64, Sizes{kOutput, kInput, kWeights})
            .set(kAddressPointers, kAsPointer, std::vector<void*>{data[kOutput], data[kInput], data[kWeights]})
            .set(kAddressOfWorkspace, kAsPointer, data[kWorkspace])
            .finish();
    call(api_, api_.set_stream, handle_, target.stream);
    call(api_, api_.execute, handle_, plan_.get(), addresses.get());
  }

 private:
  std::vector<Object> propose(int mode, std::string& refusal) const {
    std::vector<Object> configurations;
    try {
      const Object heuristic =
          Builder(api_, kHeuristic).set(kHeuristicGraph, graph_).set(kHeuristicMode, kAsHeuristicMode, mode).finish();
      const int64_t most = get(api_, heuristic, kHeuristicResults, kAsDescriptor, 0, nullptr);
      if (most == 0) return {};
      std::vector<void*> pointers;
      for (int64_t i = 0; i < most; ++i)
        pointers.push_back(configurations.emplace_back(create(api_, kConfiguration)).get());
      const int64_t count = get(api_, heuristic, kHeuristicResults, kAsDescriptor, most, pointers.data());
      while (std::ssize(configurations) > count) configurations.pop_back();
      return configurations;
    } catch (const Declined& declined) {
      refusal = std::string(": ") + declined.what();
      return {};
    }
  }

  // A proposed engine may still turn the work down, with any status.
  bool adopt(Object& configuration, const Convolution& convolution, std::string& refusal) {
    try {
      Object plan =
          Builder(api_, kPlan).set(kPlanHandle, kAsHandle, handle_).set(kPlanConfiguration, configuration).finish();
      get(api_, plan, kPlanWorkspace, kAsInt64, 1, &workspace_bytes_);
      if (static_cast<double>(workspace_bytes_) > workspace_limit(convolution)) return false;
      configuration_ = std::move(configuration);
      plan_ = std::move(plan);
      return true;
    } catch (const ModuleError& error) {
      if (error.out_of_memory) throw;
      refusal = std::string(": ") + error.what();
      return false;
    }
  }

  const Api& api_;
  void* handle_;
  // Each may refer to those before it.
  Description description_;
  Object graph_;
  Object configuration_{nullptr, api_.destroy_descriptor};
  Object plan_{nullptr, api_.destroy_descriptor};
  int64_t workspace_bytes_ = 0;
};

Object create_handle(const Api& api) {
  // The builds for CUDA 12 have the same file names.
  if (api.runtime_version() / 1000 != kCudaRelease) {
    throw ModuleError("this cuDNN is for CUDA " + std::to_string(api.runtime_version() / 1000) +
                      "; install nvidia-cudnn-cu13");
  }
  // NVIDIA asks that the first handle be made alone. Never destroyed: other threads may run while the process exits.
  static auto* const mutex = new std::mutex;
  const std::scoped_lock lock(*mutex);
  void* handle = nullptr;
  call(api, api.create, &handle);
  return {handle, api.destroy};
}

}  // namespace

Description::Description(const Api& api, const Convolution& c)
    : window(describe_window(api, c)),
      x(describe_tensor(api, c, c.transposed ? kOutput : kInput, c.images, c.groups * c.channels, &WindowAxis::input)),
      // The number of groups follows from the channels of x and of w.
      w(describe_tensor(api, c, kWeights, c.groups * c.outputs, c.channels, &WindowAxis::kernel)),
      y(describe_tensor(api, c, c.transposed ? kInput : kOutput, c.images, c.groups * c.outputs, &WindowAxis::output)),
      operation(Builder(api, c.transposed ? kBackward : kForward)
                    .set(c.transposed ? kBackwardX : kForwardX, x)
                    .set(c.transposed ? kBackwardW : kForwardW, w)
                    .set(c.transposed ? kBackwardY : kForwardY, y)
                    .set(c.transposed ? kBackwardWindow : kForwardWindow, window)
                    .set(c.transposed ? kBackwardAlpha : kForwardAlpha, kAsFloat, 1.0F)
                    .set(c.transposed ? kBackwardBeta : kForwardBeta, kAsFloat, 0.0F)
                    .finish()) {}

Handle::Handle(const Symbols& symbols) : api_{symbols}, handle_(create_handle(api_)) {}

std::unique_ptr<ModuleCall> Handle::plan(const Convolution& convolution) const {
  return std::make_unique<ConvolutionCall>(*this, convolution);
}

}  // namespace oarlock::cuda::cudnn
