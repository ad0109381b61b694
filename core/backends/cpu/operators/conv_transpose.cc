// Transposed convolution. An input row times one row of the kernel gives, for each input pixel, what it adds to a
// run of pixels in one output row.
#include <vector>

#include "core/backends/cpu/kernels/elementwise.h"
#include "core/backends/cpu/kernels/movement.h"
#include "core/backends/cpu/matrix.h"
#include "core/backends/cpu/operators/image_window.h"
#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/operators/product.h"
#include "core/backends/cpu/steps.h"

namespace oarlock::cpu {
namespace {

struct Weights {
  // For each row of the kernel and each group: [input channels, taps across x output channels].
  PackedMatrices matrices;
  Tensor bias;
  size_t groups;
  // Whether the runs lie side by side and fill the output, so that the products are the output as they stand.
  // The bias is then in the matrices.
  bool runs_abut;
  Tensor filters = {};  // If it is depthwise: a row of channels for each tap, in place of any matrices.
};

class ConvTransposeStage : public ProductStage {
 public:
  ConvTransposeStage(const ProductRequest& request, const ImageWindow& window, const Weights& weights)
      : ProductStage(request, window.in, window.out), down_(window.down), across_(window.across), weights_(weights) {
    info_.flops = 2.0 * static_cast<double>(window.in.floats()) * static_cast<double>(down_.kernel) *
                  static_cast<double>(weights.matrices.layout().columns());
    info_.weight_bytes = weights.matrices.bytes();
    info_.needs_dense_output = weights.runs_abut;
    info_.needs_dense_input = weights.runs_abut && has_residual();
  }

  bool may_overwrite(ValueId /*value*/) const override { return false; }

  Range input_rows(Range rows) const override {
    const Range first = sources(down_, static_cast<ptrdiff_t>(rows.begin) - down_.extent() + 1, 0);
    const Range last = sources(down_, 0, static_cast<ptrdiff_t>(rows.end));
    return {first.begin, std::max(first.begin, last.end)};
  }

  size_t prepare(size_t /*max_rows*/, bool /*is_input_streamed*/) override {
    const size_t run = weights_.filters.defined() ? in().channels : weights_.matrices.layout().columns();
    return weights_.runs_abut ? 0 : checked_product(in().width, run, sizeof(float));
  }

  void run(const StageCall& call) const override {
    for (size_t row = call.rows.begin; row < call.rows.end; ++row) {
      weights_.runs_abut ? write_row(call, row) : accumulate_row(call, row);
    }
    if (!weights_.runs_abut) finish(call);
  }

 private:
  // The inputs whose first tap lands on an output in [low, high).
  static Range sources(const WindowAxis& axis, ptrdiff_t low, ptrdiff_t high) {
    const auto first_from = [&](ptrdiff_t output) {
      const ptrdiff_t padded = std::max<ptrdiff_t>(0, output + axis.pad_begin);
      return static_cast<size_t>(std::min(axis.input, ceil_div(padded, axis.stride)));
    };
    return {first_from(low), first_from(high)};
  }

  void write_row(const StageCall& call, size_t row) const {
    const auto stride = static_cast<size_t>(down_.stride);
    const size_t run = weights_.matrices.layout().columns();
    const InRows addend = residual(call).from((row - call.rows.begin) * info_.out.width);
    weights_.matrices.multiply(row % stride, {{call.inputs[0].pixels(row / stride)},
                                              in().width,
                                              {call.output.pixels(row).data, run},
                                              {addend.data, run},
                                              activation()});
  }

  void accumulate_row(const StageCall& call, size_t row) const {
    const MatrixLayout& layout = weights_.matrices.layout();
    const OutRows output = call.output.pixels(row);
    const OutRows runs{floats_at(call.scratch, 0), layout.columns()};
    const bool is_depthwise = weights_.filters.defined();
    const size_t groups = is_depthwise ? 1 : weights_.groups;
    const size_t channels = info_.out.channels / groups;
    movement_kernels().copy({weights_.bias.data<float>(), 0}, output, info_.out.width, info_.out.channels);
    for (ptrdiff_t y = 0; y < down_.kernel; ++y) {
      const ptrdiff_t landing = static_cast<ptrdiff_t>(row) - y * down_.dilation;
      const Range source = sources(down_, landing, landing + 1);
      for (size_t group = 0; source.size() > 0 && in().width > 0 && group < groups; ++group) {
        const InRows input = call.inputs[0].pixels(source.begin).from(0, group * layout.depth());
        if (!is_depthwise)
          weights_.matrices.multiply(static_cast<size_t>(y) * groups + group, {{input}, in().width, runs});
        for (ptrdiff_t x = 0; x < across_.kernel; ++x) {
          const ptrdiff_t shift = x * across_.dilation;
          const Range pixels = sources(across_, -shift, across_.output - shift);
          if (pixels.size() == 0) continue;
          const auto first = static_cast<size_t>(across_.origin(static_cast<ptrdiff_t>(pixels.begin)) + shift);
          const OutRows targets{output.row(first) + group * channels,
                                output.stride * static_cast<size_t>(across_.stride)};
          OutRows products{runs.data, channels};
          if (is_depthwise) {
            const float* filter =
                weights_.filters.data<float>() + static_cast<size_t>(y * across_.kernel + x) * channels;
            elementwise_.binary(op::BinaryKind::kMul, {input.from(pixels.begin)}, {{filter, 0}}, products,
                                pixels.size(), channels);
          } else {
            products = runs.from(pixels.begin, static_cast<size_t>(x) * channels);
          }
          elementwise_.binary(op::BinaryKind::kAdd, {targets}, {products}, targets, pixels.size(), channels);
        }
      }
    }
  }

  const ElementwiseKernels& elementwise_ = elementwise_kernels();
  WindowAxis down_;
  WindowAxis across_;
  const Weights& weights_;
};

bool do_runs_abut(const op::ConvTranspose& conv) {
  const op::Window& window = conv.window;
  const auto is_all = [](const Dims& dims, int64_t value) {
    return std::count(dims.begin(), dims.end(), value) == dims.rank();
  };
  const bool is_unpadded =
      window.padding != op::Padding::kExplicit || (is_all(window.pads_begin, 0) && is_all(window.pads_end, 0));
  return conv.groups == 1 && window.kernel == window.strides && is_all(window.dilations, 1) && is_unpadded &&
         is_all(conv.output_padding, 0) && conv.output_size.empty();
}

Weights pack_weights(const op::ConvTranspose& conv, const ConstantWeights& constants) {
  const Shape& shape = constants.weights.shape();
  const auto groups = static_cast<size_t>(conv.groups);
  const size_t depth = size_at(shape, 0) / groups;
  const size_t channels = size_at(shape, 1);
  const size_t width = size_at(shape, shape.rank() - 1);
  const size_t height = size_between(shape, 2, shape.rank() - 1);
  const size_t columns = width * channels;
  const bool is_depthwise = groups > 1 && depth == 1 && channels == 1;
  Weights weights{{{depth, columns, depth}, is_depthwise ? 0 : height * groups},
                  constants.bias.defined() ? constants.bias : Tensor::zeros(DType::kFloat32, {shape[1] * conv.groups}),
                  groups,
                  do_runs_abut(conv)};

  const MovementKernels& movement = movement_kernels();
  if (is_depthwise) {
    weights.filters = make_floats(constants.weights.size());
    movement.transpose(constants.as_matrix(false).rows, {weights.filters.data<float>(), groups}, groups,
                       height * width);
    return weights;
  }
  std::vector<float> run_bias(columns);
  movement.copy({weights.bias.data<float>(), 0}, {run_bias.data(), channels}, width, channels);
  std::vector<float> matrix(depth * columns);
  for (size_t index = 0; index < height * groups; ++index) {
    for (size_t input = 0; input < depth; ++input) {
      const float* taps = constants.weights.data<float>() + (index % groups * depth + input) * height * columns;
      movement.transpose({taps + index / groups * width, height * width}, {&matrix[input * columns], channels},
                         channels, width);
    }
    weights.matrices.pack(index, {{matrix.data(), columns}}, weights.runs_abut ? run_bias.data() : nullptr);
  }
  return weights;
}

class ConvTranspose : public ProductKernel {
 public:
  ConvTranspose(const op::ConvTranspose& conv, const ConstantWeights& constants)
      : ProductKernel(conv.activation, true), conv_(conv), weights_(pack_weights(conv, constants)) {}

 private:
  std::unique_ptr<Step> plan_product(const ProductRequest& request) const override {
    const ImageWindow window(conv_.window, conv_.place(spatial_axes(request.data_shape)), request.data_shape,
                             request.output_shape, ImageWindow::Line::kRow);
    return make_pipeline(std::make_unique<ConvTransposeStage>(request, window, weights_), request.threads);
  }

  op::ConvTranspose conv_;
  Weights weights_;
};

}  // namespace

std::unique_ptr<Kernel> make_conv_transpose(const Node& node, const Graph& graph) {
  const op::ConvTranspose& conv = *node.op.as<op::ConvTranspose>();
  const std::optional<ConstantWeights> constants = ConstantWeights::of(node, graph);
  // It skips products with padding, which are NaN if the weight is not finite.
  if (!constants || conv.window.rank() > 2 || !constants->are_finite()) return nullptr;
  return std::make_unique<ConvTranspose>(conv, *constants);
}

}  // namespace oarlock::cpu
