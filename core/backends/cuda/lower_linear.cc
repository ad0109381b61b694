// Convolutions, matrix products, attention and recurrent layers.
#include <algorithm>

#include "core/backends/cuda/lowering.h"
#include "core/base/checked.h"
#include "core/graph/ops/linear.h"
#include "core/graph/ops/recurrent.h"

namespace oarlock::cuda {
namespace {

Activation to_activation(const op::Unary& unary) { return {unary.kind, unary.alpha, unary.beta}; }

Window matrix_window(int rows) { return {1, kUnitAxis, {rows, rows, 1, 1, 1, 0, 0}}; }

// The view as matrix kernels read it: in the operand type, with the last axis in whole, aligned pieces.
View in_pieces(Lowering& lowering, const View& view) {
  const Math math = lowering.math();
  const int piece = piece_elements(math);
  bool ready =
      view.type == operand_type(math) && view.stride(-1) == 1 && view.size(-1) % piece == 0 && view.offset % piece == 0;
  for (int axis = 0; axis < view.rank() - 1; ++axis) {
    ready &= view.size(axis) == 1 || (view.stride(axis) > 0 && view.stride(axis) % piece == 0);
  }
  return ready ? view : pad_last_axis(lowering, view, round_up(view.size(-1), piece), operand_type(math));
}

// The distance between the rows of a [rows, ...] view. With one row the view's own stride means nothing.
int row_stride(const View& view) { return view.size(0) == 1 ? view.count(1, view.rank()) : view.stride(0); }

// `weights` is [groups, outer outputs, inner outputs, taps, channels].
View packed(Lowering& lowering, const View& weights, int padded_channels) {
  const Pack pack = {lowering.math(), weights.type,      weights.size(0),   weights.count(1, 3), weights.size(3),
                     weights.size(4), padded_channels,   weights.stride(0), weights.stride(3),   weights.stride(4),
                     weights.size(2), weights.stride(2), weights.stride(1)};
  return lowering.prepared(weights, {.kind = Step::kPack, .pack = pack}, operand_type(pack.math),
                           {pack.groups, pack.rows(), pack.row_length()});
}

View transposed_floats(Lowering& lowering, const View& matrix) {
  return lowering.stored(matrix.with_last_axes_swapped(), DType::kFloat32);
}

// Decides what a step can do of a node's epilogue, and leaves the rest to a Map.
class Epilogue {
 public:
  Epilogue(Lowering& lowering, const op::Unary& activation, const Shape& product, bool takes_residual)
      : lowering_(lowering), activation_(activation), product_(product), residual_(lowering.input(op::kResidualInput)) {
    fused_ = !residual_.defined() || (takes_residual && residual_.shape == product);
    if (fused_ && residual_.defined()) residual_ = lowering.dense(residual_, operand_type(lowering.math()));
  }

  Activation activation() const { return to_activation(fused_ ? activation_ : op::Unary()); }
  View residual() const { return fused_ ? residual_ : View(); }
  View allocate(DType type) const { return lowering_.temporary(type, product_); }
  View allocate() const { return allocate(fused_ ? lowering_.result_type(true) : operand_type(lowering_.math())); }
  void finish(const View& product) const {
    fused_ ? lowering_.set_output(product) : finish_product(lowering_, product, {}, residual_, activation_);
  }

 private:
  Lowering& lowering_;
  op::Unary activation_;
  Shape product_;
  View residual_;
  bool fused_;
};

// The groups of a convolution lie side by side in each pixel. `x` is [pixels, groups, channels].
Gemm grouped_gemm(Math math, const Window& window, const View& x, const View& weights, int outputs, DType result) {
  const int groups = x.size(1);
  return {math,    result,        window,           groups,      x.size(2),
          outputs, row_stride(x), groups * outputs, x.stride(1), weights.stride(0),
          outputs, outputs};
}

View pixels_in_groups(Lowering& lowering, int groups) {
  const View x = lowering.input(op::kDataInput);
  return in_pieces(lowering, lowering.reshaped(x, {x.count(0, x.rank() - 1), groups, x.size(-1) / groups}));
}

bool can_absorb(const PlannedStep* last, const Depthwise& depthwise) {
  if (last == nullptr || last->step.kind != Step::kGemm || !depthwise.is_common()) return false;
  const Gemm& gemm = last->step.gemm;
  // Expanding each patch's halo again pays only if the pointwise layer is shallow, and does widen.
  return gemm.window.is_pointwise() && gemm.groups == 1 && last->places[kResidual].buffer == kNoBuffer &&
         gemm.result == operand_type(gemm.math) && gemm.channels <= gemm.outputs &&
         gemm.channels <= ExpandDepthwise::kMaxChunks * chunk_elements(gemm.math);
}

void lower_depthwise(Lowering& lowering, const Window& window, const Epilogue& epilogue) {
  const int channels = static_cast<int>(lowering.input_shape(op::kDataInput).back());
  const View weights =
      transposed_floats(lowering, lowering.reshaped(lowering.input(op::kWeightInput), {channels, window.taps()}));
  const View bias = lowering.floats(op::kBiasInput);
  const View x = lowering.dense(lowering.input(op::kDataInput));
  const View result = epilogue.allocate(x.type);
  const Depthwise depthwise = {x.type, window, channels, epilogue.activation()};
  if (can_absorb(lowering.producer(op::kDataInput), depthwise)) {
    PlannedStep fused = lowering.take_last_step();
    const Gemm gemm = fused.step.gemm;
    fused.step = {.kind = Step::kExpandDepthwise,
                  .expand_depthwise = {gemm.math, gemm.channels, gemm.input_stride, gemm.activation, depthwise}};
    fused.places[kOutput] = result.place();
    fused.places[kSecondWeights] = weights.place();
    fused.places[kSecondBias] = bias.place();
    fused.label = "Conv+Conv";
    lowering.add(fused);
  } else {
    lowering.add({.kind = Step::kDepthwise, .depthwise = depthwise}, {result, x, weights, bias});
  }
  epilogue.finish(result);
}

bool is_stem(const Window& window, int channels) {
  const auto fits_axis = [](const WindowAxis& axis) {
    return axis.kernel <= Stem::kMaxKernel && axis.stride <= Stem::kMaxStride && axis.dilation == 1;
  };
  return channels <= Stem::kChannels && window.taps() > 1 && fits_axis(window.y) && fits_axis(window.x);
}

void lower_stem(Lowering& lowering, const Window& window, const View& weights, const Epilogue& epilogue) {
  const View x = lowering.reshaped(lowering.input(op::kDataInput),
                                   {window.images, window.y.input, window.x.input, weights.size(4)});
  const View result = epilogue.allocate();
  const Stem stem = {lowering.math(),
                     x.type,
                     result.type,
                     window,
                     x.size(3),
                     weights.size(2),
                     {x.stride(0), x.stride(1), x.stride(2), x.stride(3)},
                     epilogue.activation()};
  lowering.add({.kind = Step::kStem, .stem = stem},
               {result, x, packed(lowering, weights, Stem::kChannels), lowering.floats(op::kBiasInput)});
  epilogue.finish(result);
}

bool can_pair(const PlannedStep* last, const Gemm& gemm) {
  if (last == nullptr || last->step.kind != Step::kGemm || last->places[kResidual].buffer != kNoBuffer) return false;
  const Gemm& shortcut = last->step.gemm;
  return shortcut.activation.kind == op::UnaryKind::kIdentity && shortcut.window.taps() * gemm.window.taps() == 1 &&
         shortcut.groups * gemm.groups == 1 && shortcut.math == gemm.math && shortcut.result == operand_type(gemm.math);
}

void lower_conv(Lowering& lowering) {
  const op::Conv& conv = lowering.op<op::Conv>();
  const Shape& input = lowering.input_shape(op::kDataInput);
  const op::Placement placement = op::place(conv.window, spatial_axes(input));
  if (lower_to_library(lowering, {conv.window, placement, conv.groups, conv.activation, false})) return;
  if (!fits(conv.window)) return lowering.run_on_host();
  const Window window = to_window(conv.window, placement, input);
  const int groups = static_cast<int>(conv.groups);
  const int channels = static_cast<int>(input.back()) / groups;
  const int outputs = static_cast<int>(lowering.input_shape(op::kWeightInput)[0]) / groups;
  const bool depthwise = channels == 1 && outputs == 1;
  const bool stem = groups == 1 && is_stem(window, channels);
  const Epilogue epilogue(lowering, conv.activation, image_shape(input, placement.output, int64_t{groups} * outputs),
                          !depthwise && !stem && outputs % 2 == 0);
  if (depthwise) return lower_depthwise(lowering, window, epilogue);
  const View weights =
      lowering.reshaped(lowering.input(op::kWeightInput), {groups, 1, outputs, channels, window.taps()})
          .with_last_axes_swapped();
  if (stem) return lower_stem(lowering, window, weights, epilogue);

  const View x = pixels_in_groups(lowering, groups);
  const View matrix = packed(lowering, weights, x.size(2));
  const View result = epilogue.allocate();
  Gemm gemm = grouped_gemm(lowering.math(), window, x, matrix, outputs, result.type);
  gemm.activation = epilogue.activation();
  const View bias = lowering.floats(op::kBiasInput);
  if (epilogue.residual().defined() && can_pair(lowering.producer(op::kResidualInput), gemm)) {
    const PlannedStep shortcut = lowering.take_last_step();
    const auto& places = shortcut.places;
    lowering.add({{.kind = Step::kGemmPair, .gemm_pair = {gemm, shortcut.step.gemm}},
                  {result.place(), x.place(), matrix.place(), bias.place(), places[kOutput], places[kWeights],
                   places[kBias], places[kInput]},
                  0,
                  "Conv+Conv"});
  } else {
    lowering.add({.kind = Step::kGemm, .gemm = gemm}, {result, x, matrix, bias, epilogue.residual()});
  }
  epilogue.finish(result);
}

// Multiplies each input pixel by every tap, then adds up what overlaps.
void lower_conv_transpose(Lowering& lowering) {
  const op::ConvTranspose& conv = lowering.op<op::ConvTranspose>();
  const Shape& input = lowering.input_shape(op::kDataInput);
  const op::Placement placement = conv.place(spatial_axes(input));
  if (lower_to_library(lowering, {conv.window, placement, conv.groups, conv.activation, true})) return;
  if (!fits(conv.window)) return lowering.run_on_host();
  const Window window = to_window(conv.window, placement, input);
  const int groups = static_cast<int>(conv.groups);
  const int outputs = static_cast<int>(lowering.input_shape(op::kWeightInput)[1]);
  const Epilogue epilogue(lowering, conv.activation, image_shape(input, placement.output, int64_t{groups} * outputs),
                          false);
  const View weights =
      lowering.reshaped(lowering.input(op::kWeightInput), {groups, input.back() / groups, outputs, window.taps(), 1})
          .permuted({0, 3, 2, 4, 1});
  const View x = pixels_in_groups(lowering, groups);
  const View matrix = packed(lowering, weights, x.size(2));
  const View products = lowering.temporary(x.type, {x.size(0), groups, window.taps(), outputs});
  lowering.add(
      {.kind = Step::kGemm,
       .gemm = grouped_gemm(lowering.math(), matrix_window(x.size(0)), x, matrix, window.taps() * outputs, x.type)},
      {products, x, matrix});
  const View result = epilogue.allocate();
  lowering.add(
      {.kind = Step::kOverlap, .overlap = {x.type, result.type, window, groups, outputs, epilogue.activation()}},
      {result, products, {}, lowering.floats(op::kBiasInput)});
  epilogue.finish(result);
}

void lower_matmul(Lowering& lowering) {
  const op::MatMul& matmul = lowering.op<op::MatMul>();
  View a = lowering.input(op::kDataInput);
  View b = lowering.input(op::kWeightInput);
  if (matmul.transpose_a) a = a.with_last_axes_swapped();
  if (!matmul.transpose_b) b = b.with_last_axes_swapped();
  const int depth = a.size(-1);
  const int outputs = b.size(-2);
  const Shape batch = broadcast(a.shape.slice(0, a.rank() - 2), b.shape.slice(0, b.rank() - 2));
  const auto batched = [&](int64_t rows, int64_t columns) {
    Shape shape = batch;
    shape.push_back(rows);
    shape.push_back(columns);
    return shape;
  };
  const Shape shape = batched(a.size(-2), outputs);

  // With one matrix on the right, the whole batch is one tall product.
  const int groups = b.count(0, b.rank() - 2) == 1 ? 1 : static_cast<int>(batch.count());
  if (groups > 1) {
    a = a.broadcast_to(batched(a.size(-2), depth));
    b = b.broadcast_to(batched(outputs, depth));
  }
  if (lower_to_product(lowering, {a, b, groups, shape}, matmul.activation, 0, true)) return;
  const Epilogue epilogue(lowering, matmul.activation, shape, outputs % 2 == 0);
  const int rows = a.count(0, a.rank() - 1) / groups;
  a = in_pieces(lowering, lowering.reshaped(a, {groups, rows, depth}));
  const View matrix = packed(lowering, lowering.reshaped(b, {groups, 1, outputs, 1, depth}), a.size(2));
  const View result = epilogue.allocate();
  const Gemm gemm = {lowering.math(),
                     result.type,
                     matrix_window(rows),
                     groups,
                     a.size(2),
                     outputs,
                     rows == 1 ? a.size(2) : a.stride(1),
                     outputs,
                     a.stride(0),
                     matrix.stride(0),
                     0,
                     rows * outputs,
                     epilogue.activation()};
  lowering.add({.kind = Step::kGemm, .gemm = gemm},
               {result, a, matrix, lowering.floats(op::kBiasInput), epilogue.residual()});
  epilogue.finish(result);
}

void lower_attention(Lowering& lowering) {
  const op::Attention& attributes = lowering.op<op::Attention>();
  const Dims order = attributes.heads_inner ? Dims{0, 2, 1, 3} : Dims{0, 1, 2, 3};
  View views[5];
  for (size_t i = 0; i < 3; ++i) views[i + 1] = in_pieces(lowering, lowering.input(i)).permuted(order);
  const View& query = views[Attention::kQuery];
  const View& value = views[Attention::kValue];
  Shape shape = lowering.output_shape();
  shape.back() = value.size(3);
  const View result = lowering.temporary(query.type, shape);
  views[kOutput] = result.permuted(order);
  Attention step = {lowering.math(), result.size(0), views[kOutput].size(1), query.size(2),
                    value.size(2),   query.size(3),  value.size(3),          attributes.scale};
  step.clears_masked_rows = attributes.clears_masked_rows;
  for (View& view : std::span(views + 1, 3))
    view = view.broadcast_to({step.batch, step.heads, view.size(2), view.size(3)});
  if (lowering.has_input(3)) {
    const View mask = lowering.input(3);
    views[Attention::kMask] = (mask.type == DType::kFloat32 ? mask : lowering.floats(3))
                                  .broadcast_to({step.batch, step.heads, step.queries, step.keys});
    step.mask_key_stride = views[Attention::kMask].stride(3);
  }
  for (size_t i = 0; i < std::size(views) && views[i].defined(); ++i) {
    step.strides[i] = {views[i].stride(0), views[i].stride(1), views[i].stride(2)};
  }
  lowering.add({.kind = Step::kAttention, .attention = step}, {views[0], views[1], views[2], views[3], views[4]});
  lowering.set_output(result.sliced(3, 0, lowering.output_shape().back()));
}

bool accepts_recurrent(const Node& node, std::span<const Value> values) {
  const op::Recurrent& layer = *node.op.as<op::Recurrent>();
  const TensorType& weights = values[node.inputs[op::Recurrent::kWeightInput]].type;
  const auto is = [](const op::Unary& unary, op::UnaryKind kind) { return unary.kind == kind; };
  const bool is_usual = layer.cell == op::Cell::kPlain
                            ? is(layer.f, op::UnaryKind::kTanh)
                            : is(layer.f, op::UnaryKind::kSigmoid) && is(layer.g, op::UnaryKind::kTanh) &&
                                  (layer.cell == op::Cell::kGru ? layer.reset_after && !layer.update_takes_candidate
                                                                : is(layer.h, op::UnaryKind::kTanh));
  return is_usual && !layer.coupled && layer.clip <= 0 && weights.dtype == DType::kFloat32 &&
         node.input(op::Recurrent::kLengthsInput) == kNoValue &&
         node.input(op::Recurrent::kPeepholeInput) == kNoValue && node.input(op::Recurrent::kOffsetsInput) == kNoValue;
}

void lower_recurrent(Lowering& lowering) {
  const op::Recurrent& layer = lowering.op<op::Recurrent>();
  const Shape& shape = lowering.output_shape();
  const Recurrent recurrent = {static_cast<int>(layer.gates()), static_cast<int>(shape[0]), static_cast<int>(shape[1]),
                               static_cast<int>(shape[2]), layer.reverse};
  Request request = {{.kind = Step::kRecurrent, .recurrent = recurrent}, 0, recurrent.units <= Recurrent::kMaxUnits};
  const bool in_library = lowering.offer(request);
  if (!in_library && !request.has_kernel) return lowering.run_on_host();
  const View x = lowering.floats(op::Recurrent::kProjectedInput);
  const View matrix = lowering.input(op::Recurrent::kWeightInput);
  const View weights = in_library ? lowering.stored(matrix, DType::kFloat32) : transposed_floats(lowering, matrix);
  View results[3];
  for (size_t i = 0; i < lowering.node().outputs.size(); ++i)
    results[i] = lowering.temporary(DType::kFloat32, lowering.output_shape(i));
  lowering.add(request.step, {results[0], x, weights, lowering.floats(op::Recurrent::kResetBiasInput),
                              lowering.floats(op::Recurrent::kHiddenInput), lowering.floats(op::Recurrent::kCellInput),
                              results[1], results[2]});
  for (size_t i = 0; i < lowering.node().outputs.size(); ++i) lowering.set_output(results[i], i);
}

template <class T>
bool accepts_window(const Node& node, std::span<const Value> /*values*/) {
  return fits(node.op.as<T>()->window, Convolution::kMaxRank);
}

constexpr OperatorRule kRules[] = {
    {&kOpKind<op::Conv>, lower_conv, accepts_window<op::Conv>},
    {&kOpKind<op::ConvTranspose>, lower_conv_transpose, accepts_window<op::ConvTranspose>},
    {&kOpKind<op::MatMul>, lower_matmul, nullptr},
    {&kOpKind<op::Attention>, lower_attention, nullptr},
    {&kOpKind<op::Recurrent>, lower_recurrent, accepts_recurrent},
};

}  // namespace

std::span<const OperatorRule> linear_rules() { return kRules; }

bool fits(const op::Window& window, int max_rank) {
  constexpr int64_t kMaxReach = INT16_MAX;
  for (int axis = 0; axis < window.rank(); ++axis) {
    const bool pads_fit = window.padding != op::Padding::kExplicit ||
                          std::max(std::abs(window.pads_begin[axis]), std::abs(window.pads_end[axis])) <= kMaxReach;
    if (!pads_fit || std::max({window.extent(axis), window.strides[axis], window.dilations[axis]}) > kMaxReach)
      return false;
  }
  return window.rank() >= 1 && window.rank() <= max_rank;
}

WindowAxis to_axis(const op::Window& window, const op::Placement& placement, const Shape& input, int axis) {
  const auto at = [&](const Dims& dims) { return static_cast<int>(dims[axis]); };
  return {static_cast<int>(input[axis + 1]),
          at(placement.output),
          at(window.kernel),
          at(window.strides),
          at(window.dilations),
          at(placement.pads_begin),
          at(placement.pads_end)};
}

Window to_window(const op::Window& window, const op::Placement& placement, const Shape& input) {
  return {static_cast<int>(input[0]), window.rank() == 2 ? to_axis(window, placement, input, 0) : kUnitAxis,
          to_axis(window, placement, input, window.rank() - 1)};
}

Shape image_shape(const Shape& input, Dims spatial, int64_t channels) {
  spatial.insert(0, input[0]);
  spatial.push_back(channels);
  return spatial;
}

}  // namespace oarlock::cuda
