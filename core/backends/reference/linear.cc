#include "core/graph/ops/linear.h"

#include <array>

#include "core/backends/reference/convert.h"
#include "core/backends/reference/kernel.h"
#include "core/backends/reference/matrix.h"
#include "core/backends/reference/pace.h"
#include "core/backends/reference/scalar.h"
#include "core/backends/reference/strided.h"
#include "core/backends/reference/taps.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/reduction.h"

namespace oarlock::reference {
namespace {

void finish(Tensor product, const op::Unary& activation, const Call& call) {
  for (const size_t term : {op::kBiasInput, op::kResidualInput}) {
    if (call.optional(term)) product = compute(op::Binary{}, {product, convert(call.inputs[term], product.dtype())});
  }
  convert_into(activation.is_identity() ? product : compute(activation, {product}), call.outputs[0]);
}

// Multiplies patches of the input by `weights`, which are [out channels, in channels / groups, kernel...].
Tensor convolve(const Tensor& input, const Tensor& weights, const op::Window& window, const op::Placement& placement,
                int64_t groups, bool transposed) {
  constexpr int64_t kPatchesAtOnce = 128;
  const Tensor x = to_double(input);
  const Tensor w = to_double(weights);
  const Dims spatial = spatial_axes(x.shape());
  const int64_t in_channels = x.shape().back();
  const int64_t out_channels = w.shape()[0];
  const int64_t group_in = w.shape()[1];
  const int64_t group_out = out_channels / groups;
  const int64_t tap_count = window.kernel.count();
  const int64_t depth = group_in * tap_count;
  const int64_t pixels = placement.output.count();

  Shape shape = placement.output;
  shape.insert(0, x.shape()[0]);
  shape.push_back(out_channels);
  const Tensor y(DType::kFloat64, shape);
  const Tensor taps(DType::kInt64, {kPatchesAtOnce, tap_count});
  const Tensor patches(DType::kFloat64, {kPatchesAtOnce, depth});
  Dims position = Dims::filled(spatial.rank(), 0);
  for (int64_t first = 0; first < pixels; first += kPatchesAtOnce) {
    const int64_t count = std::min(kPatchesAtOnce, pixels - first);
    for (int64_t i = 0; i < count; ++i, advance(position, placement.output)) {
      find_taps(window, placement, spatial, position, transposed,
                {taps.data<int64_t>() + i * tap_count, static_cast<size_t>(tap_count)});
    }
    for (int64_t image = 0; image < shape[0]; ++image) {
      for (int64_t group = 0; group < groups; ++group) {
        const double* source = x.data<double>() + image * spatial.count() * in_channels + group * group_in;
        double* patch = patches.data<double>();
        for (int64_t i = 0; i < count; ++i) {
          const int64_t* tap = taps.data<int64_t>() + i * tap_count;
          for (int64_t channel = 0; channel < group_in; ++channel) {
            for (int64_t t = 0; t < tap_count; ++t) *patch++ = tap[t] < 0 ? 0 : source[tap[t] * in_channels + channel];
          }
        }
        multiply_transposed(
            count, group_out, depth, patches.data<double>(), w.data<double>() + group * group_out * depth,
            y.data<double>() + (image * pixels + first) * out_channels + group * group_out, out_channels);
      }
    }
  }
  return y;
}

void conv(const op::Conv& op, const Call& call) {
  const Tensor& x = call.inputs[op::kDataInput];
  const op::Placement placement = op::place(op.window, spatial_axes(x.shape()));
  finish(convolve(x, call.inputs[op::kWeightInput], op.window, placement, op.groups, false), op.activation, call);
}

void conv_transpose(const op::ConvTranspose& op, const Call& call) {
  const Tensor& x = call.inputs[op::kDataInput];
  const Tensor& weights = call.inputs[op::kWeightInput];
  const Shape grouped{op.groups, weights.shape()[0] / op.groups, weights.shape()[1], op.window.kernel.count()};
  const Tensor swapped = compute(op::Transpose{{0, 2, 1, 3}}, {weights.reshaped(grouped)})
                             .reshaped({op.groups * grouped[2], grouped[1], grouped[3]});
  finish(convolve(x, swapped, op.window, op.place(spatial_axes(x.shape())), op.groups, true), op.activation, call);
}

Tensor swap_last_axes(const Tensor& x) {
  Dims permutation;
  for (int axis = 0; axis < x.rank(); ++axis) permutation.push_back(axis);
  std::swap(permutation[x.rank() - 2], permutation.back());
  return compute(op::Transpose{permutation}, {x});
}

void multiply_integers(int64_t m, int64_t n, int64_t k, const int64_t* a, const int64_t* b, int64_t* c) {
  for (int64_t row = 0; row < m; ++row) {
    for (int64_t column = 0; column < n; ++column) {
      pace(k);
      int64_t total = 0;
      for (int64_t i = 0; i < k; ++i) total = add(total, multiply(a[row * k + i], b[column * k + i]));
      *c++ = total;
    }
  }
}

void matmul(const op::MatMul& op, const Call& call) {
  const DType wide = is_float(call.inputs[0].dtype()) ? DType::kFloat64 : DType::kInt64;
  const Tensor a = convert(op.transpose_a ? swap_last_axes(call.inputs[0]) : call.inputs[0], wide);
  const Tensor b = convert(op.transpose_b ? call.inputs[1] : swap_last_axes(call.inputs[1]), wide);
  const Shape a_batch = a.shape().slice(0, a.rank() - 2);
  const Shape b_batch = b.shape().slice(0, b.rank() - 2);
  const int64_t m = a.shape()[a.rank() - 2];
  const int64_t n = b.shape()[b.rank() - 2];
  const int64_t k = a.shape().back();

  Shape shape = broadcast(a_batch, b_batch);
  Rows batches(shape, {broadcast_strides(a_batch, shape), broadcast_strides(b_batch, shape)});
  shape.push_back(m);
  shape.push_back(n);
  const Tensor y(wide, shape);
  for (int64_t out = 0; !batches.done(); batches.next()) {
    for (int64_t i = 0; i < batches.length(); ++i, out += m * n) {
      const int64_t left = (batches.offset(0) + i * batches.step(0)) * m * k;
      const int64_t right = (batches.offset(1) + i * batches.step(1)) * n * k;
      if (wide == DType::kFloat64) {
        multiply_transposed(m, n, k, a.data<double>() + left, b.data<double>() + right, y.data<double>() + out, n);
      } else {
        multiply_integers(m, n, k, a.data<int64_t>() + left, b.data<int64_t>() + right, y.data<int64_t>() + out);
      }
    }
  }
  finish(y, op.activation, call);
}

void attention(const op::Attention& op, const Call& call) {
  const auto by_head = [&](const Tensor& x) { return op.heads_inner ? compute(op::Transpose{{0, 2, 1, 3}}, {x}) : x; };
  const auto input = [&](size_t index) { return to_double(by_head(call.inputs[index])); };
  Tensor scores = compute(op::MatMul{.transpose_b = true}, {input(0), input(1)});
  for (double& score : scores.values<double>()) score *= op.scale;
  if (call.optional(3)) scores = compute(op::Binary{}, {scores, to_double(call.inputs[3])});
  const Tensor highest = compute(op::Reduce{op::ReduceKind::kMax}, {scores, Tensor::from_ints(Dims{-1}.span())});
  const Tensor is_masked =
      compute(op::Binary{op::BinaryKind::kEqual}, {highest, Tensor::scalar(-std::numeric_limits<double>::infinity())});
  Tensor weights = compute(op::Softmax{}, {scores});
  if (op.clears_masked_rows) weights = compute(op::Where{}, {is_masked, Tensor::scalar(0.0), weights});
  convert_into(by_head(compute(op::MatMul{}, {weights, input(2)})), call.outputs[0]);
}

constexpr std::array kKernels = {
    kKernel<op::Conv, conv>,
    kKernel<op::ConvTranspose, conv_transpose>,
    kKernel<op::MatMul, matmul>,
    kKernel<op::Attention, attention>,
};

}  // namespace

std::span<const Kernel> linear_kernels() { return kKernels; }

}  // namespace oarlock::reference
