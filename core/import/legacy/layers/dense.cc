// Products with weights, sums and joins.
#include <cmath>

#include "core/import/legacy/layer.h"

namespace oarlock::legacy {
namespace {

using op::BinaryKind;

Term sum_of_products(const Layer& layer, int inputs, bool transposed) {
  const Shape shape = transposed ? Shape{layer.size(), -1} : Shape{-1, layer.size()};
  Term sum = project(layer, 0, layer.weight(0, shape), transposed);
  for (int i = 1; i < inputs; ++i) sum = sum + project(layer, i, layer.weight(i, shape), transposed);
  return sum;
}

Flow fully_connected(const Layer& layer) {
  return layer.finished(layer.output(sum_of_products(layer, layer.input_count(), false)));
}

// The last input marks the columns that are wanted. The others are zeros, and take no part in a softmax.
Flow selective(const Layer& layer) {
  const bool selects = layer.config().has_selected_colums();
  const int inputs = layer.input_count() - (selects ? 1 : 0);
  Flow flow = layer.biased(layer.output(sum_of_products(layer, inputs, true)));
  if (!selects) return layer.activated(flow);
  const Term is_left_out = equal(layer.matrix(inputs, layer.size()), 0);
  if (layer.config().active_type() == "softmax") flow.rows = where(is_left_out, -HUGE_VAL, flow.rows);
  return layer.output(where(is_left_out, 0, layer.activated(flow).rows));
}

// Output i is a W_i b'.
Flow bilinear_product(const Layer& layer) {
  const Term a = layer.matrix(0);
  const Term b = layer.matrix(1);
  const Term weights = layer.weight(0, {layer.size(), fixed_width(a), fixed_width(b)});
  const Term halves = matmul(a, as_matrix(weights.transpose({1, 0, 2}))).reshape({0, layer.size(), fixed_width(b)});
  return layer.finished(layer.output((halves * b.unsqueeze({1})).sum(2)));
}

Flow factorization_machine(const Layer& layer) {
  const Term factors = layer.weight(0, {-1, layer.config().factor_size()});
  const Term products = project(layer, 0, factors);
  const std::optional<SparseRows>& sparse = layer.input().sparse;
  const Term norms = (factors * factors).sum(1, true);
  Term squares;
  if (sparse) {
    squares = lookup(norms, sparse->columns);
    if (sparse->values) squares = squares * (sparse->values * sparse->values).unsqueeze({1});
    squares = reduce_sequences(op::SegmentKind::kSum, squares, sparse->offsets);
  } else {
    squares = matmul(layer.matrix() * layer.matrix(), norms);
  }
  return layer.activated(layer.output(((products * products).sum(1, true) - squares) * 0.5));
}

Flow add(const Layer& layer) {
  Term sum = layer.values(0);
  for (int i = 1; i < layer.input_count(); ++i) sum = combine_alike(BinaryKind::kAdd, sum, layer.values(i));
  return layer.finished(layer.output(sum));
}

Flow concatenate(const Layer& layer) {
  std::vector<Term> parts = {layer.values(0)};
  for (int i = 1; i < layer.input_count(); ++i) parts.push_back(layer.values(i));
  // The config has a height only if its writer made sure that the images are of one size.
  return layer.activated(layer.output(join_rows(parts, layer.config().height() > 0)));
}

Flow pass_on(const Layer& layer) { return layer.input(); }

constexpr LayerType kLayers[] = {
    {"fc", fully_connected},
    {"mkldnn_fc", fully_connected},
    {"selective_fc", selective},
    {"tensor", bilinear_product},
    {"factorization_machine", factorization_machine},
    {"addto", add},
    {"mkldnn_addto", add},
    {"concat", concatenate},
    {"mkldnn_concat", concatenate},
    {"print", pass_on},
};

}  // namespace

Term join_rows(std::vector<Term> parts, bool has_one_frame) {
  const auto frame = [](Term x) { return x.type().shape->slice(2, x.rank()); };
  const bool joins_channels = (has_one_frame || frame(parts[0]).is_known()) &&
                              std::ranges::all_of(parts, [&](Term x) { return frame(x) == frame(parts[0]); });
  if (!joins_channels) std::ranges::transform(parts, parts.begin(), as_matrix);
  return join(parts, 1);
}

std::span<const LayerType> dense_layers() { return kLayers; }

}  // namespace oarlock::legacy
