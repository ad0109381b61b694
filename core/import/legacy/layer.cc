#include "core/import/legacy/layer.h"

#include <cmath>

#include "core/import/legacy/scope.h"

namespace oarlock::legacy {
namespace {

using op::BinaryKind;
using op::UnaryKind;

constexpr std::pair<std::string_view, op::Unary> kSimpleActivations[] = {
    {"", {}},
    {"linear", {}},
    {"sigmoid", {UnaryKind::kSigmoid}},
    {"tanh", {UnaryKind::kTanh}},
    {"relu", {UnaryKind::kClip, 0, INFINITY}},
    {"brelu", {UnaryKind::kClip, 0, 24}},
    {"abs", {UnaryKind::kAbs}},
    {"sqrt", {UnaryKind::kSqrt}},
    {"exponential", {UnaryKind::kExp}},
    {"log", {UnaryKind::kLog}},
    {"reciprocal", {UnaryKind::kReciprocal}},
};

Shape row_shape(Term x) { return x.type().shape->slice(1, x.rank()); }

void expect_width(int64_t given, int64_t wanted) {
  expect(given == wanted || given == kUnknownDim || wanted == kUnknownDim, "it needs rows of ", wanted, " values, not ",
         given);
}

}  // namespace

int64_t to_size(uint64_t size) {
  require(size < uint64_t{1} << 48, "a size of ", size, " is too large");
  return static_cast<int64_t>(size);
}

const Request& Layer::request() const { return scope_.request(); }

const proto::LayerInputConfig& Layer::input_config(int index) const {
  require(index >= 0 && index < input_count(), "it has no input ", index);
  return config_.inputs(index);
}

const Flow& Layer::input(int index) const { return scope_.flow(input_config(index).input_layer_name()); }

Term Layer::values(int index) const {
  const Flow& flow = input(index);
  if (!flow.holds_ids()) return flow.dense();
  expect(static_cast<bool>(flow.value_beside_ids), "it needs a matrix from ",
         quote(input_config(index).input_layer_name()), ", not ids");
  return flow.value_beside_ids;
}

Term Layer::matrix(int index, int64_t width) const {
  const Term x = values(index);
  expect_width(width_of(x), width);
  return width == kUnknownDim || width_of(x) == width ? as_matrix(x) : x.reshape({0, width});
}

Term Layer::ids(int index) const {
  expect(input(index).holds_ids(), "it needs ids from ", quote(input_config(index).input_layer_name()),
         ", not a matrix");
  return input(index).rows;
}

Term Layer::image(int index, int64_t channels, const Dims& size) const {
  const Term x = values(index);
  Shape row = size;
  row.insert(0, channels);
  if (x.has_rank(size.rank() + 2)) {
    // Where upstream has lost the frame and would fail at any size but the configured one, we still have it.
    const bool has_free_size = width_of(x) == kUnknownDim && x.static_size(1) == channels;
    if (input(index).has_frame || has_free_size || row_shape(x) == row) return x;
  }
  require(size.count() > 0 && channels != 0, "the size of its input image is not known");
  expect_width(width_of(x), row.count());
  row.insert(0, 0);
  return x.reshape(row);
}

Term Layer::image(int index, const proto::ImageConfig& config) const {
  return image(index, config.channels(), image_size(config));
}

Term Layer::offsets(int index, size_t level) const {
  expect(input(index).levels.size() > level, "it needs ", level == 0 ? "sequence" : "sub-sequence", " starts with ",
         quote(input_config(index).input_layer_name()));
  return input(index).row_offsets(level);
}

Term Layer::innermost_offsets(int index) const {
  return offsets(index, std::max<size_t>(input(index).levels.size(), 1) - 1);
}

Term Layer::weight(int index, const Shape& shape) const {
  return scope_.parameter(input_config(index).input_parameter_name(), shape);
}

Term Layer::bias(int64_t size) const {
  return config_.has_bias_parameter_name() ? scope_.parameter(config_.bias_parameter_name(), {size}) : Term();
}

Flow Layer::output(Term rows) const {
  Flow flow(Sequences{rows, input().levels});
  flow.grid = input().grid;
  return flow;
}

Flow Layer::image_output(Term rows) const {
  Flow flow = output(rows);
  flow.has_frame = true;
  return flow;
}

Flow Layer::biased(Flow flow) const {
  if (const Term vector = bias()) flow.rows = combine_rows(BinaryKind::kAdd, flow.rows, vector);
  return flow;
}

Flow Layer::activated(Flow flow) const {
  if (config_.active_type() == "sequence_softmax") {
    expect(!flow.levels.empty() && width_of(flow.rows) == 1, "sequence_softmax needs sequences of single values");
    flow.rows = softmax_sequences(flow.rows, flow.levels.back());
  } else {
    flow.rows = activate(flow.rows, config_.active_type());
  }
  flow.rows = dropped(flow.rows);
  return flow;
}

Term Layer::dropped(Term x) const { return config_.drop_rate() > 0 ? x * (1 - config_.drop_rate()) : x; }

std::optional<op::Unary> simple_activation(std::string_view name) {
  for (const auto& [known, unary] : kSimpleActivations) {
    if (known == name) return unary;
  }
  return std::nullopt;
}

Term activate(Term x, const std::string& name) {
  if (const auto unary = simple_activation(name)) return unary->is_identity() ? x : x.apply(*unary);
  if (name == "stanh") return (x * (2.0 / 3)).unary(UnaryKind::kTanh) * 1.7159;
  if (name == "softrelu") return x.unary(UnaryKind::kClip, -40, 40).unary(UnaryKind::kSoftplus);
  if (name == "softsign") return x / (x.unary(UnaryKind::kAbs) + 1);
  if (name == "square") return x * x;
  if (name != "softmax") fail(ErrorCode::kUnsupported, "the activation ", quote(name), " is not supported here");
  const Term rows = as_matrix(x).apply(op::Softmax{});
  return x.has_rank(2) ? rows : rows.reshape(x.shape());
}

int64_t width_of(Term x) { return row_shape(x).count(); }

int64_t fixed_width(Term x) {
  if (width_of(x) == kUnknownDim) fail(ErrorCode::kUnsupported, "the width of its input must not vary");
  return width_of(x);
}

Term combine_alike(BinaryKind kind, Term a, Term b) {
  expect_width(width_of(b), width_of(a));
  return row_shape(a) == row_shape(b) ? combine(kind, a, b) : combine(kind, as_matrix(a), as_matrix(b));
}

Term combine_rows(BinaryKind kind, Term x, Term vector) {
  const int64_t width = vector.static_count();
  if (width_of(x) == kUnknownDim) return combine(kind, x.reshape({0, width}), vector.flat()).reshape(x.shape());
  expect_width(width_of(x), width);
  return combine(kind, x, vector.reshape(row_shape(x)));
}

Term project(const Layer& layer, int index, Term weights, bool transposed) {
  const int64_t width = weights.static_size(transposed ? 1 : 0);
  const std::optional<SparseRows>& sparse = layer.input(index).sparse;
  if (!sparse) return matmul(layer.matrix(index, width), weights, transposed);
  expect_width(sparse->width, width);
  const Term rows = lookup(transposed ? weights.transpose({1, 0}) : weights, sparse->columns);
  return reduce_sequences(op::SegmentKind::kSum, sparse->values ? rows * sparse->values.unsqueeze({1}) : rows,
                          sparse->offsets);
}

Conversion find_conversion(std::string_view type) {
  for (const auto family : {dense_layers, convolution_layers, normalization_layers, mixed_layers, arithmetic_layers,
                            shape_layers, detection_layers, sequence_layers, recurrent_layers, decoding_layers}) {
    for (const LayerType& entry : family()) {
      if (entry.name == type) return entry.convert;
    }
  }
  return nullptr;
}

}  // namespace oarlock::legacy
