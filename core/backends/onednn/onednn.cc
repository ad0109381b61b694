#include "core/backends/onednn/onednn.h"

#include <utility>

#include "core/backends/cpu/kernels/elementwise.h"
#include "core/backends/cpu/operators/product.h"
#include "core/backends/module.h"
#include "core/backends/onednn/table.h"
#include "core/base/error.h"

namespace oarlock::onednn {
namespace {

constexpr std::string_view kModuleName = "oarlock_onednn";

static_assert(static_cast<int>(Activation::kGeluTanh) == static_cast<int>(op::UnaryKind::kLastActivation),
              "Activation lists the activations of UnaryKind, in their order");

const Table& table() {
  static const Table* const kTable = [] {
    const Table* found = reinterpret_cast<const Table* (*)()>(open_module(kModuleName, kEntryName))();
    if (found->version != kTableVersion) fail(ErrorCode::kDevice, "the oneDNN module is from another release");
    return found;
  }();
  return *kTable;
}

[[noreturn]] void fail_with(const Failure& failure) {
  fail(ErrorCode::kDevice, "oneDNN: ", std::string_view(failure.message));
}

void for_each(const void* workers, int32_t tasks, void (*task)(const void* job, int32_t index), const void* job) {
  static_cast<const Workers*>(workers)->for_each(
      static_cast<size_t>(tasks), [&](size_t index, int /*worker*/) { task(job, static_cast<int32_t>(index)); });
}

// oneDNN's bounded activations turn NaN into a number, so those are applied afterwards by our own kernel.
bool is_post_op(const op::Unary& activation) {
  using enum op::UnaryKind;
  const op::UnaryKind kind = activation.kind;
  return kind == kLeakyRelu ? activation.alpha != 0
                            : kind != kClip && kind != kHardSigmoid && kind != kSigmoid && kind != kTanh;
}

class PrimitiveStep : public Step {
 public:
  PrimitiveStep(const cpu::ProductRequest& request, Layer* layer, const Problem& problem)
      : request_(request), primitive_(nullptr, table().destroy_primitive) {
    Failure failure{};
    primitive_.reset(table().create_primitive(layer, &problem, &scratch_bytes_, &failure));
    if (!primitive_) fail_with(failure);
  }

  size_t prepare() override { return scratch_bytes_; }
  double flops() const override {
    const int64_t depth = request_.weight_shape.count() / request_.output_shape.back();
    return 2 * static_cast<double>(request_.output_shape.count()) * static_cast<double>(depth);
  }

  void run(const StepContext& context) const override {
    const Call call{context.data(request_.data),
                    context.data(request_.residual),
                    context.data(request_.output),
                    context.scratch,
                    &context.workers,
                    for_each};
    Failure failure{};
    if (!table().run(primitive_.get(), &call, &failure)) fail_with(failure);
    if (is_post_op(request_.activation)) return;
    const auto size = static_cast<size_t>(request_.output_shape.count());
    const size_t tasks = cpu::useful_threads(static_cast<double>(size) * cpu::kMoveCost, request_.threads);
    context.workers.for_each(tasks, [&](size_t task, int /*worker*/) {
      const cpu::Range part = cpu::Share{task, tasks}.of(size);
      const cpu::OutRows values{call.output + part.begin, 0};
      cpu::elementwise_kernels().unary(request_.activation, values, values, 1, part.size());
    });
  }

 private:
  cpu::ProductRequest request_;
  std::unique_ptr<Primitive, void (*)(Primitive*)> primitive_;
  size_t scratch_bytes_ = 0;
};

class LayerKernel : public cpu::ProductKernel {
 public:
  // A matrix product is a convolution whose window has no axes.
  LayerKernel(const op::Conv& conv, cpu::ConstantWeights constants, bool has_inputs_outermost, bool allows_bf16)
      : ProductKernel(conv.activation, true),
        conv_(conv),
        constants_(std::move(constants)),
        layer_(nullptr, table().destroy_layer),
        allows_bf16_(allows_bf16) {
    const Weights weights{constants_.weights.data<float>(), constants_.bias_from(0), has_inputs_outermost ? 1 : 0,
                          allows_bf16 ? 1 : 0};
    Failure failure{};
    layer_.reset(table().create_layer(&weights, &failure));
    if (!layer_) fail_with(failure);
  }

  std::string_view backend() const override { return allows_bf16_ ? "onednn bf16" : "onednn"; }

 private:
  std::unique_ptr<Step> plan_product(const cpu::ProductRequest& request) const override {
    const op::Window& window = conv_.window;
    const Shape& data = request.data_shape;
    const int first_axis = data.rank() - 1 - window.rank();
    Problem problem{.spatial_axes = window.rank(),
                    .batch = data.count(0, first_axis),
                    .in_channels = data.back(),
                    .out_channels = request.output_shape.back(),
                    .groups = conv_.groups,
                    .has_residual = request.residual != kNoValue ? 1 : 0,
                    .activation = is_post_op(request.activation) ? static_cast<Activation>(request.activation.kind)
                                                                 : Activation::kNone,
                    .alpha = request.activation.alpha,
                    .beta = request.activation.beta,
                    .threads = request.threads};
    if (window.rank() > 0) {
      const Dims input = data.slice(1, data.rank() - 1);
      const op::Placement placed = op::place(window, input);
      for (int i = 0; i < window.rank(); ++i) {
        // oneDNN rounds down, so a window that hangs over the end needs real padding.
        const int64_t covered = (placed.output[i] - 1) * window.strides[i] + window.extent(i);
        const int64_t pad_end = std::max(placed.pads_end[i], covered - input[i] - placed.pads_begin[i]);
        problem.axes[i] = {
            input[i], placed.output[i], window.kernel[i], window.strides[i], window.dilations[i], placed.pads_begin[i],
            pad_end};
      }
    }
    return std::make_unique<PrimitiveStep>(request, layer_.get(), problem);
  }

  op::Conv conv_;
  cpu::ConstantWeights constants_;
  std::unique_ptr<Layer, void (*)(Layer*)> layer_;
  bool allows_bf16_;
};

}  // namespace

void check_device(std::string_view precision) {
  const bool has_amx = table().has_amx();
  if (precision == "fp32" || (precision == "bf16" && has_amx)) return;
  fail(ErrorCode::kUnsupported, "device onednn cannot run precision ", quote(precision), "; it can run fp32",
       has_amx ? ", bf16" : "");
}

std::unique_ptr<Kernel> make_kernel_if_faster(const Node& node, const Graph& graph, cpu::Precision precision) {
  const auto* conv = node.op.as<op::Conv>();
  const bool is_3d = conv != nullptr && conv->window.rank() == 3;
  const bool is_dense = conv != nullptr ? conv->groups == 1 : node.op.is<op::MatMul>();
  if ((!is_3d && (precision != cpu::Precision::kBfloat16 || !is_dense)) || !has_module(kModuleName)) return nullptr;
  return is_3d || table().has_amx() ? make_kernel(node, graph, precision) : nullptr;
}

std::unique_ptr<Kernel> make_kernel(const Node& node, const Graph& graph, cpu::Precision precision) {
  const auto* conv = node.op.as<op::Conv>();
  const auto* matmul = node.op.as<op::MatMul>();
  if (conv == nullptr && matmul == nullptr) return nullptr;
  const bool allows_bf16 = precision == cpu::Precision::kBfloat16 && table().has_amx();
  std::optional<cpu::ConstantWeights> constants = cpu::ConstantWeights::of(node, graph);
  if (!constants) return nullptr;
  if (conv != nullptr) {
    // oneDNN skips products with padding, which are NaN if the weight is not finite.
    if (conv->window.rank() > kMaxSpatialAxes || !constants->are_finite()) return nullptr;
    return std::make_unique<LayerKernel>(*conv, std::move(*constants), false, allows_bf16);
  }
  if (matmul->transpose_a || constants->weights.rank() != 2) return nullptr;
  return std::make_unique<LayerKernel>(op::Conv{{}, 1, matmul->activation}, std::move(*constants), !matmul->transpose_b,
                                       allows_bf16);
}

}  // namespace oarlock::onednn
