// Comparisons, logic, choices and casts.
#include "core/backends/cpu/kernels/masks.h"

#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/steps.h"
#include "core/backends/cpu/strided_loop.h"

namespace oarlock::cpu {
namespace {

using op::BinaryKind;

// A stretch of the output, over which each input is consecutive or repeats one element.
struct Stretch {
  const StepContext& context;
  const Node& node;
  const StridedLoop<4>& walk;
  StridedLoop<4>::Offsets offsets;  // Of the inputs, and last of the output.
  size_t count;

  template <class T>
  Run<T> input(size_t index) const {
    return {context.data<T>(node.inputs[index]) + offsets[index], walk.column_stride(index) == 0};
  }
  template <class T>
  T* output() const {
    return context.data<T>(node.outputs[0]) + offsets.back();
  }
};

std::unique_ptr<Step> plan_stretches(const StepRequest& request, void (*compute)(const Stretch& stretch)) {
  constexpr size_t kLongest = 1 << 14;  // So that threads can share one long row.
  const Shape& shape = request.output_shape();
  const auto strides_of = [&](size_t input) {
    return broadcast_strides(request.has_input(input) ? request.input_shape(input) : Shape{}, shape);
  };
  const StridedLoop<4> walk(shape, {strides_of(0), strides_of(1), strides_of(2), shape.strides()});
  const size_t pieces = walk.total_rows() == 1 ? ceil_div(walk.columns(), kLongest) : 1;
  const Loop loop{.items = walk.total_rows() * pieces, .moved = 2 * static_cast<double>(shape.count())};
  return make_loop_step(
      loop, request.threads, [=, &node = request.node](const StepContext& context, Range items, std::byte*) {
        const Range columns = pieces == 1
                                  ? Range{0, walk.columns()}
                                  : Range{items.begin * kLongest, std::min(walk.columns(), items.end * kLongest)};
        walk.for_each(pieces == 1 ? items : Range{0, 1}, [&](const StridedLoop<4>::Offsets& first, size_t rows) {
          Stretch stretch{context, node, walk, first, columns.size()};
          for (size_t tensor = 0; tensor < first.size(); ++tensor) {
            stretch.offsets[tensor] += static_cast<ptrdiff_t>(columns.begin) * walk.column_stride(tensor);
          }
          for (; rows > 0; --rows) {
            compute(stretch);
            for (size_t tensor = 0; tensor < first.size(); ++tensor) stretch.offsets[tensor] += walk.row_stride(tensor);
          }
        });
      });
}

template <void (*kCompute)(const Stretch&)>
std::unique_ptr<Kernel> make_stretched() {
  return make_plain_kernel([](const StepRequest& request) { return plan_stretches(request, kCompute); });
}

void negate(Run<uint8_t> flags, const Stretch& stretch) {
  constexpr uint8_t kTrue = 1;
  mask_kernels().combine(BinaryKind::kXor, flags, {&kTrue, true}, stretch.output<uint8_t>(), stretch.count);
}

void logical_not(const Stretch& stretch) { negate(stretch.input<uint8_t>(0), stretch); }

void is_nan(const Stretch& stretch) {
  const Run<float> x = stretch.input<float>(0);
  mask_kernels().compare(BinaryKind::kEqual, x, x, stretch.output<uint8_t>(), stretch.count);
  negate({stretch.output<uint8_t>()}, stretch);
}

void compare(const Stretch& stretch) {
  mask_kernels().compare(stretch.node.op.as<op::Binary>()->kind, stretch.input<float>(0), stretch.input<float>(1),
                         stretch.output<uint8_t>(), stretch.count);
}

void combine(const Stretch& stretch) {
  mask_kernels().combine(stretch.node.op.as<op::Binary>()->kind, stretch.input<uint8_t>(0), stretch.input<uint8_t>(1),
                         stretch.output<uint8_t>(), stretch.count);
}

void choose(const Stretch& stretch) {
  mask_kernels().select(stretch.input<uint8_t>(0), stretch.input<float>(1), stretch.input<float>(2),
                        stretch.output<float>(), stretch.count);
}

std::unique_ptr<Step> plan_cast(const StepRequest& request) {
  const DType from = request.dtype(0);
  const DType to = request.node.op.as<op::Cast>()->to;
  const auto count = static_cast<size_t>(request.output_shape().count());
  return make_loop_step({.items = count, .moved = 2 * static_cast<double>(count)}, request.threads,
                        [=, &node = request.node, convert = mask_kernels().find_converter(from, to)](
                            const StepContext& context, Range items, std::byte*) {
                          convert(context.data<std::byte>(node.inputs[0]) + items.begin * size_of(from),
                                  context.data<std::byte>(node.outputs[0]) + items.begin * size_of(to), items.size());
                        });
}

}  // namespace

std::unique_ptr<Kernel> make_boolean(const Node& node, const Graph& graph) {
  const DType dtype = graph.values[node.inputs[0]].type.dtype;
  if (const auto* unary = node.op.as<op::Unary>()) {
    if (unary->kind == op::UnaryKind::kIsNan && dtype == DType::kFloat32) return make_stretched<is_nan>();
    return unary->kind == op::UnaryKind::kNot && dtype == DType::kBool ? make_stretched<logical_not>() : nullptr;
  }
  const op::Binary& binary = *node.op.as<op::Binary>();
  if (binary.is_comparison()) return dtype == DType::kFloat32 ? make_stretched<compare>() : nullptr;
  const bool is_logic = binary.kind >= BinaryKind::kAnd && binary.kind <= BinaryKind::kXor;
  return is_logic && dtype == DType::kBool ? make_stretched<combine>() : nullptr;
}

std::unique_ptr<Kernel> make_where(const Node& node, const Graph& graph) {
  return graph.values[node.outputs[0]].type.dtype == DType::kFloat32 ? make_stretched<choose>() : nullptr;
}

std::unique_ptr<Kernel> make_cast(const Node& node, const Graph& graph) {
  const Convert convert =
      mask_kernels().find_converter(graph.values[node.inputs[0]].type.dtype, node.op.as<op::Cast>()->to);
  return convert != nullptr ? make_plain_kernel(plan_cast) : nullptr;
}

}  // namespace oarlock::cpu
