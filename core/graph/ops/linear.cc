#include "core/graph/ops/linear.h"

#include "core/base/checked.h"
#include "core/graph/ops/rules.h"

namespace oarlock::op {
namespace {

void set_output_after_epilogue(Inference& inference, const Unary& activation, std::optional<Shape> product) {
  const DType dtype = inference.input(kDataInput).dtype;
  typed_input(inference, kWeightInput, dtype);
  inference.require(activation.is_activation(), name_of(activation.kind), " cannot be fused as an activation");
  require_vector(inference, kBiasInput, dtype, product ? product->back() : kUnknownDim, "bias");
  if (inference.has_input(kResidualInput)) {
    product = broadcast(product, typed_input(inference, kResidualInput, dtype).shape);
  }
  inference.set_output(0, {dtype, product});
}

struct ConvShapes {
  Shape x;
  Shape weights;
  Dims spatial() const { return x.slice(1, x.rank() - 1); }

  Shape output(Dims size, int64_t channels) const {
    size.insert(0, x[0]);
    size.push_back(channels);
    return size;
  }
};

// The weights' first axis is the one that is split into groups, whichever way the convolution goes.
ConvShapes conv_shapes(const Inference& inference, const Window& window, int64_t groups) {
  float_input(inference, kDataInput);
  const ConvShapes shapes{ranked_input(inference, kDataInput, window.rank() + 2, "input"),
                          ranked_input(inference, kWeightInput, window.rank() + 2, "weights")};
  for (int axis = 0; axis < window.rank(); ++axis) {
    unify(window.kernel[axis], shapes.weights[axis + 2], "sizes of the kernel and the weights");
  }
  inference.require(groups >= 1 && (shapes.weights[0] == kUnknownDim || shapes.weights[0] % groups == 0),
                    "weights of shape ", shapes.weights, " cannot be split into ", groups, " groups");
  return shapes;
}

int64_t all_groups(int64_t channels, int64_t groups) {
  return channels == kUnknownDim ? kUnknownDim : checked_mul(channels, groups);
}

}  // namespace

void Conv::infer(Inference& inference) const {
  const ConvShapes shapes = conv_shapes(inference, window, groups);
  unify(shapes.x.back(), all_groups(shapes.weights[1], groups), "channels of the input and the weights");
  set_output_after_epilogue(inference, activation,
                            shapes.output(place(window, shapes.spatial()).output, shapes.weights[0]));
}

Placement ConvTranspose::place(const Dims& input) const {
  const int rank = input.rank();
  check(window, rank);
  for (const Dims* sizes : {&output_padding, &output_size}) {
    if (!sizes->empty() && (sizes->rank() != rank || !sizes->is_known())) {
      fail(ErrorCode::kInvalidArgument, "the output size and padding need ", rank, " sizes, not ", *sizes);
    }
  }
  const bool is_explicit = window.padding == Padding::kExplicit && output_size.empty();
  const Dims zeros = Dims::filled(rank, 0);
  Placement result{is_explicit ? window.pads_begin : zeros, is_explicit ? window.pads_end : zeros,
                   output_size.empty() ? input : output_size};
  for (int axis = 0; axis < rank; ++axis) {
    if (input[axis] == kUnknownDim) continue;
    const int64_t stretched = checked_mul(input[axis], window.strides[axis]);
    const int64_t full = checked_add(checked_add(stretched, window.extent(axis) - window.strides[axis]),
                                     output_padding.empty() ? 0 : output_padding[axis]);
    int64_t& output = result.output[axis];
    if (is_explicit) {
      output = full - result.pads_begin[axis] - result.pads_end[axis];
      if (output < 0) fail(ErrorCode::kInvalidArgument, "an input of spatial size ", input, " is too small");
      continue;
    }
    if (output_size.empty()) output = stretched;
    const int64_t total = checked_add(full, -output);
    const int64_t cut = std::max<int64_t>(total, 0);  // A result is only ever extended at its end.
    result.pads_begin[axis] = window.padding == Padding::kSameUpper ? cut / 2 : cut - cut / 2;
    result.pads_end[axis] = total - result.pads_begin[axis];
  }
  return result;
}

void ConvTranspose::infer(Inference& inference) const {
  const ConvShapes shapes = conv_shapes(inference, window, groups);
  unify(shapes.x.back(), shapes.weights[0], "channels of the input and the weights");
  set_output_after_epilogue(inference, activation,
                            shapes.output(place(shapes.spatial()).output, all_groups(shapes.weights[1], groups)));
}

void MatMul::infer(Inference& inference) const {
  const std::optional<Shape>& a = inference.input(kDataInput).shape;
  const std::optional<Shape>& b = inference.input(kWeightInput).shape;
  inference.require((!a || a->rank() >= 2) && (!b || b->rank() >= 2), "both inputs need at least two axes");
  std::optional<Shape> product;
  if (a && b) {
    const int a_lead = a->rank() - 2;
    const int b_lead = b->rank() - 2;
    const int64_t a_inner = (*a)[a_lead + (transpose_a ? 0 : 1)];
    const int64_t b_inner = (*b)[b_lead + (transpose_b ? 1 : 0)];
    inference.require(a_inner == b_inner || a_inner == kUnknownDim || b_inner == kUnknownDim, "shapes ", *a, " and ",
                      *b, " cannot be multiplied: the inner sizes are ", a_inner, " and ", b_inner);
    product = oarlock::broadcast(a->slice(0, a_lead), b->slice(0, b_lead));
    product->push_back((*a)[a_lead + (transpose_a ? 1 : 0)]);
    product->push_back((*b)[b_lead + (transpose_b ? 0 : 1)]);
  }
  set_output_after_epilogue(inference, activation, product);
}

void Attention::infer(Inference& inference) const {
  const DType dtype = float_input(inference, 0).dtype;
  typed_input(inference, 1, dtype);
  typed_input(inference, 2, dtype);
  const Shape k = ranked_input(inference, 1, 4, "keys");
  const Shape v = ranked_input(inference, 2, 4, "values");
  Shape shape = ranked_input(inference, 0, 4, "queries");
  const int heads = heads_inner ? 2 : 1;
  const int length = heads_inner ? 1 : 2;
  for (const int axis : {0, heads}) {
    shape[axis] = broadcast(Shape{shape[axis]}, broadcast(Shape{k[axis]}, Shape{v[axis]}))[0];
  }
  unify(shape[3], k[3], "head sizes of the queries and the keys");
  const Shape scores{shape[0], shape[heads], shape[length], unify(k[length], v[length], "numbers of keys and values")};
  if (inference.has_input(3)) {
    const std::optional<Shape> both = broadcast(typed_input(inference, 3, dtype).shape, std::optional(scores));
    inference.require(!both || (both->rank() == 4 && (!scores.is_known() || !both->is_known() || *both == scores)),
                      "the mask, ", inference.input(3), ", does not broadcast to ", scores);
  }
  shape[3] = v[3];
  inference.set_output(0, {dtype, shape});
}

}  // namespace oarlock::op
