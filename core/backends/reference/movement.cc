#include "core/graph/ops/movement.h"

#include <array>

#include "core/backends/reference/kernel.h"
#include "core/backends/reference/strided.h"

namespace oarlock::reference {
namespace {

void shape_of(const op::ShapeOf&, const Call& call) {
  std::ranges::copy(call.inputs[0].shape(), call.outputs[0].data<int64_t>());
}

void copy_to_output(const Call& call, const Dims& strides, int64_t offset = 0) {
  const Tensor& y = call.outputs[0];
  copy_view(y.shape(), {call.inputs[0], strides, offset}, {y, y.shape().strides()});
}

void transpose(const op::Transpose& op, const Call& call) {
  const Dims own = call.inputs[0].shape().strides();
  Dims strides = own;
  for (int axis = 0; axis < own.rank(); ++axis) {
    strides[axis] = own[op.permutation.empty() ? own.rank() - 1 - axis : static_cast<int>(op.permutation[axis])];
  }
  copy_to_output(call, strides);
}

// Calls copy(part, offset in the part, offset in the whole, count) for each run that lies together in both.
template <class Copy>
void for_each_run(const Tensor& whole, int64_t axis, std::span<const Tensor> parts, const Copy& copy) {
  const AxisSplit split(whole.shape(), axis);
  const int along = normalize_axis(axis, whole.rank());
  int64_t offset = 0;
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    for (const Tensor& part : parts) {
      const int64_t count = part.shape()[along] * split.inner;
      copy(part, outer * count, offset, count);
      offset += count;
    }
  }
}

void concatenate(const op::Concat& op, const Call& call) {
  for_each_run(call.outputs[0], op.axis, call.inputs, [&](const Tensor& part, int64_t from, int64_t to, int64_t count) {
    copy_elements(part, from, call.outputs[0], to, count);
  });
}

void split(const op::Split& op, const Call& call) {
  for_each_run(call.inputs[0], op.axis, call.outputs, [&](const Tensor& part, int64_t to, int64_t from, int64_t count) {
    copy_elements(call.inputs[0], from, part, to, count);
  });
}

void slice(const op::Slice&, const Call& call) {
  const Shape& shape = call.inputs[0].shape();
  const auto ranges = op::Slice::ranges(shape, call.inputs[1], call.inputs[2], call.optional(3), call.optional(4));
  Dims strides = shape.strides();
  int64_t offset = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    offset += ranges.starts[axis] * strides[axis];
    strides[axis] *= ranges.steps[axis];
  }
  copy_to_output(call, strides, offset);
}

void gather(const op::Gather& op, const Call& call) {
  const Tensor& x = call.inputs[0];
  const int axis = normalize_axis(op.axis, x.rank());
  std::vector<int64_t> indices = call.inputs[1].to_ints();
  for (int64_t& index : indices) index = wrap_index(index, x.shape()[axis]);
  take(x, axis, indices, nullptr, call.outputs[0]);
}

void expand(const op::Expand&, const Call& call) {
  copy_to_output(call, broadcast_strides(call.inputs[0].shape(), call.outputs[0].shape()));
}

void pad(const op::Pad& op, const Call& call) {
  const Tensor& y = call.outputs[0];
  Tensor x = call.inputs[0];
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    const op::PaddedAxis along = op.along(x.shape(), call.inputs[1], axis);
    Shape shape = x.shape();
    if (along.kept == shape[axis] && y.shape()[axis] == shape[axis]) continue;
    shape[axis] = y.shape()[axis];
    std::vector<int64_t> indices(static_cast<size_t>(shape[axis]));
    for (int64_t position = 0; int64_t& index : indices) index = along.source(position++);
    const Tensor padded(x.dtype(), shape);
    take(x, axis, indices, call.optional(2), padded);
    x = padded;
  }
  call.outputs[0] = x.raw() == call.inputs[0].raw() ? x.clone() : x;
}

constexpr std::array kKernels = {
    kKernel<op::Gather, gather>,       kKernel<op::Concat, concatenate>,
    kKernel<op::Slice, slice>,         kKernel<op::ShapeOf, shape_of>,
    kKernel<op::Transpose, transpose>, kKernel<op::Split, split>,
    kKernel<op::Expand, expand>,       kKernel<op::Pad, pad>,
};

}  // namespace

std::span<const Kernel> movement_kernels() { return kKernels; }

}  // namespace oarlock::reference
