#include "core/backends/cuda/module/libraries/cublaslt.h"

#include "core/base/checked.h"

namespace oarlock::cuda::cublaslt {
namespace {

constexpr uint64_t kMaxWorkspaceBytes = 32 << 20;  // What NVIDIA recommends for Hopper and later.
constexpr uint32_t kAlignment = 16;

template <class Signature, class... Arguments>
void call(const Api& api, const Function<Signature>& function, Arguments... arguments) {
  const int status = function(arguments...);
  if (status == 0) return;
  const std::string message = std::string(function.name()) + " failed: " + api.describe(status);
  if (status == kNotSupported) throw Declined(message);
  throw ModuleError(message, status == kAllocationFailed);
}

template <class Signature, class... Arguments>
Object create(const Api& api, const Function<Signature>& function, const Api::Destroy& destroy,
              Arguments... arguments) {
  void* object = nullptr;
  call(api, function, &object, arguments...);
  return {object, destroy};
}

template <class Value>
void set(const Api& api, const Api::Set& function, const Object& object, int attribute, Value value) {
  call(api, function, object.get(), attribute, &value, sizeof value);
}

// `count` row-major matrices, one after another.
Object layout(const Api& api, DType type, int count, int rows, int columns) {
  Object object = create(api, api.create_layout, api.destroy_layout, type == DType::kFloat16 ? kHalf : kFloat,
                         static_cast<uint64_t>(columns), static_cast<uint64_t>(rows), int64_t{columns});
  if (count > 1) {
    set<int32_t>(api, api.set_layout, object, kBatchCount, count);
    set<int64_t>(api, api.set_layout, object, kBatchStride, int64_t{rows} * columns);
  }
  return object;
}

// Of every row, since a recurrent layer starts its products in the middle of a tensor.
uint32_t row_alignment(DType type, int columns) {
  const uint32_t element = type == DType::kFloat16 ? 2 : 4;
  uint32_t alignment = element;
  while (alignment < kAlignment && static_cast<uint32_t>(columns) % (2 * alignment / element) == 0) alignment *= 2;
  return alignment;
}

class ProductCall final : public ModuleCall {
 public:
  ProductCall(const Handle& handle, const Product& product)
      : handle_(handle), product_(product), description_(handle.api(), product) {
    const Description& d = description_;
    int found = 0;
    call(handle.api(), handle.api().choose, handle.get(), d.operation.get(), d.weights.get(), d.input.get(),
         d.result.get(), d.result.get(), d.preference.get(), 1, &choice_, &found);
    if (found == 0 || choice_.status != 0) throw Declined("cuBLASLt has no algorithm for a product");
  }

  size_t workspace_bytes() const override { return choice_.workspace_bytes; }

  void run(void* const* data, const CallTarget& target) const override {
    const Api& api = handle_.api();
    const Description& d = description_;
    if (product_.has_bias) set<const void*>(api, api.set_operation, d.operation, kBiasPointer, data[kBias]);
    const float alpha = 1, beta = product_.has_residual ? 1 : 0;
    call(api, api.multiply, handle_.get(), d.operation.get(), &alpha, data[kWeights], d.weights.get(), data[kInput],
         d.input.get(), &beta, data[product_.has_residual ? kResidual : kOutput], d.result.get(), data[kOutput],
         d.result.get(), &choice_.algorithm, data[kWorkspace], choice_.workspace_bytes, target.stream);
  }

 private:
  const Handle& handle_;
  Product product_;
  Description description_;
  Choice choice_ = {};
};

// One product and one kernel for each time step. The workspace holds the product's own, its result, and the cells.
class RecurrentCall final : public ModuleCall {
 public:
  RecurrentCall(const Handle& handle, const Recurrent& layer)
      : layer_(layer),
        product_(handle, {Math::kExact, DType::kFloat32, 1, layer.batch, layer.units, layer.gates * layer.units}) {}

  size_t workspace_bytes() const override { return own_offset() + (width() + state()) * sizeof(float); }

  void run(void* const* data, const CallTarget& target) const override {
    const auto floats = [&](int slot) { return static_cast<float*>(data[slot]); };
    float* products = floats(kWorkspace) + own_offset() / sizeof(float);
    float* cells = products + width();
    float* hidden = floats(Recurrent::kFirstHidden);
    const float* cell = floats(Recurrent::kFirstCell);
    void* operands[kWorkspace + 1] = {products, nullptr, data[kWeights]};
    operands[kWorkspace] = data[kWorkspace];
    for (int step = 0; step < layer_.steps; ++step) {
      const auto time = static_cast<size_t>(layer_.reverse ? layer_.steps - 1 - step : step);
      const bool is_last = step == layer_.steps - 1;
      float* next_hidden = floats(kOutput) + time * state();
      operands[kInput] = hidden;
      if (hidden != nullptr) product_.run(operands, target);
      target.update_cells({.gates = layer_.gates,
                           .batch = layer_.batch,
                           .units = layer_.units,
                           .projected = floats(kInput) + time * width(),
                           .products = hidden != nullptr ? products : nullptr,
                           .reset_bias = floats(Recurrent::kResetBias),
                           .hidden = hidden,
                           .cell = cell,
                           .next_hidden = next_hidden,
                           .hidden_copy = is_last ? floats(Recurrent::kLastHidden) : nullptr,
                           .next_cell = is_last ? floats(Recurrent::kLastCell) : cells});
      hidden = next_hidden;
      cell = cells;
    }
  }

 private:
  size_t own_offset() const { return round_up<size_t>(product_.workspace_bytes(), 256); }
  size_t state() const { return static_cast<size_t>(layer_.batch) * static_cast<size_t>(layer_.units); }
  size_t width() const { return state() * static_cast<size_t>(layer_.gates); }

  Recurrent layer_;
  ProductCall product_;
};

}  // namespace

// No activation is fused: cuBLASLt's GELU is the tanh form, and it does not promise that its ReLU keeps a NaN.
Description::Description(const Api& api, const Product& product)
    : operation(create(api, api.create_operation, api.destroy_operation,
                       product.math == Math::kTf32 ? kComputeTf32 : kComputeFloat, kFloat)),
      weights(layout(api, operand_type(product.math), product.groups, product.outputs, product.depth)),
      input(layout(api, operand_type(product.math), product.groups, product.rows, product.depth)),
      result(layout(api, product.result, product.groups, product.rows, product.outputs)),
      preference(create(api, api.create_preference, api.destroy_preference)) {
  set<int32_t>(api, api.set_operation, operation, kTransposeA, kTransposed);
  if (product.has_bias) {
    set<uint32_t>(api, api.set_operation, operation, kEpilogue, kAddBias);
    // Until the run, this only tells the heuristic how the bias is aligned.
    set<uintptr_t>(api, api.set_operation, operation, kBiasPointer, kAlignment);
  }
  set<uint64_t>(api, api.set_preference, preference, kMaxWorkspace, kMaxWorkspaceBytes);
  // The other schemes keep partial sums in the result's type.
  set<uint32_t>(api, api.set_preference, preference, kReductionSchemes, kReduceInComputeType);
  for (const int attribute : {kAlignmentA, kAlignmentB}) {
    set(api, api.set_preference, preference, attribute, row_alignment(operand_type(product.math), product.depth));
  }
  for (const int attribute : {kAlignmentC, kAlignmentD}) {
    set(api, api.set_preference, preference, attribute, row_alignment(product.result, product.outputs));
  }
}

Handle::Handle(const Symbols& symbols) : api_{symbols}, handle_(create(api_, api_.create, api_.destroy)) {}

std::unique_ptr<ModuleCall> Handle::plan(const Product& product) const {
  return std::make_unique<ProductCall>(*this, product);
}

std::unique_ptr<ModuleCall> Handle::plan(const Recurrent& layer) const {
  return std::make_unique<RecurrentCall>(*this, layer);
}

}  // namespace oarlock::cuda::cublaslt
