#include "tests/support/library_layers.h"

#include <cmath>

#include "core/graph/ops/recurrent.h"

namespace oarlock::test {
namespace {

bool maybe(TestGraph& g) { return g.pick(0, 1) == 0; }

// Perhaps with a bias, an activation, and a residual that may have to be broadcast.
template <class Layer>
void finish(TestGraph& g, Layer layer, ValueId x, ValueId weights) {
  Shape shape = g.shape(g.add(layer, {x, weights}));
  const ValueId bias = maybe(g) ? g.weights({shape.back()}) : kNoValue;
  if (g.pick(0, 3) == 0) shape[shape.rank() - 2] = 1;
  const ValueId residual = maybe(g) ? g.input(shape) : kNoValue;
  if (maybe(g)) layer.activation = g.any_activation();
  const ValueId result = g.add(layer, {x, weights, bias, residual});
  // An output is float32 in every precision, and what another operator reads need not be.
  g.output(maybe(g) ? result : g.unary(op::UnaryKind::kNeg, result));
}

}  // namespace

void add_any_convolution(TestGraph& g, int rank, bool transposed) {
  const bool pointwise = g.pick(0, 4) == 0;
  const int64_t groups = g.pick({1, 1, 2, 3}), channels = g.pick({1, 3, 8}), outputs = g.pick({1, 5, 8});
  op::Window window = op::Window::dense(Dims::filled(rank, 1));
  Shape image = {g.pick(1, 2)};
  Shape filter = transposed ? Shape{groups * channels, outputs} : Shape{groups * outputs, channels};
  Dims output_padding;
  for (int axis = 0; axis < rank; ++axis) {
    if (!pointwise) {
      window.kernel[axis] = g.pick(1, 3);
      window.strides[axis] = g.pick(1, 2);
      window.dilations[axis] = g.pick({1, 1, 2});
      const int64_t most = transposed ? window.extent(axis) / 2 : 2;
      window.pads_begin[axis] = g.pick(0, most);
      window.pads_end[axis] = g.pick(0, 3) > 0 ? window.pads_begin[axis] : g.pick(0, most);
    }
    image.push_back((transposed ? 2 : window.extent(axis)) + g.pick(0, 2));
    filter.push_back(window.kernel[axis]);
    output_padding.push_back(g.pick(0, window.strides[axis] - 1));
  }
  image.push_back(groups * channels);
  const ValueId x = g.input(image);
  const ValueId weights = g.weights(filter, 1 / std::sqrt(static_cast<float>(channels * window.kernel.count())));
  transposed ? finish(g, op::ConvTranspose{window, groups, output_padding}, x, weights)
             : finish(g, op::Conv{window, groups}, x, weights);
}

void add_any_product(TestGraph& g) {
  const op::MatMul matmul = {maybe(g), maybe(g)};
  const int64_t rows = g.pick({1, 6, 17}), depth = g.pick({1, 7, 12, 32}), outputs = g.pick({1, 5, 6, 16});
  Shape a = matmul.transpose_a ? Shape{depth, rows} : Shape{rows, depth};
  Shape b = matmul.transpose_b ? Shape{outputs, depth} : Shape{depth, outputs};
  for (const int64_t size : {3, 2}) {
    a.insert(0, maybe(g) ? size : 1);
    if (g.pick(0, 2) == 0) b.insert(0, b.rank() == 2 ? 3 : size);
  }
  const ValueId x = g.input(a);
  finish(g, matmul, x, maybe(g) ? g.input(b) : g.weights(b));
}

void add_usual_recurrent(TestGraph& g, int64_t steps, int64_t batch, int64_t units) {
  op::Recurrent layer = {.cell = static_cast<op::Cell>(g.pick(0, 2)), .reverse = maybe(g), .reset_after = true};
  if (layer.cell == op::Cell::kPlain) layer.f = {op::UnaryKind::kTanh};
  const std::vector<ValueId> inputs = {
      g.input({steps, batch, layer.gates() * units}),
      g.weights({layer.gates() * units, units}, 1 / std::sqrt(static_cast<float>(units))),
      maybe(g) ? g.input({batch, units}) : kNoValue,
      maybe(g) ? g.input({batch, units}) : kNoValue,
      kNoValue,
      layer.cell == op::Cell::kGru && maybe(g) ? g.weights({units}) : kNoValue};
  // The ONNX importer asks every kind of cell for all three outputs.
  for (const ValueId output : g.add(layer, inputs, static_cast<size_t>(g.pick(1, 3)))) g.output(output);
}

}  // namespace oarlock::test
