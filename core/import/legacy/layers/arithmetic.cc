// Layers that are one formula.
#include "core/import/legacy/layer.h"

namespace oarlock::legacy {
namespace {

using op::BinaryKind;
using op::UnaryKind;

Term row_dot(Term a, Term b) { return as_matrix(combine_alike(BinaryKind::kMul, a, b)).sum(1, true); }

// Along the last axis, which it drops.
Term cosine(const Layer& layer, Term a, Term b) {
  const auto norm = [](Term x) { return (x * x).sum(-1).unary(UnaryKind::kSqrt); };
  return (a * b).sum(-1) * layer.config().cos_scale() / (norm(a) * norm(b));
}

Flow parametric_relu(const Layer& layer) {
  const Term x = layer.values();
  const Term slopes = layer.weight(0, {-1});
  const int64_t count = slopes.static_count();
  const int64_t shared = layer.config().partial_sum();
  if (count == 1 || count == x.static_size(1)) return layer.output(x.binary(BinaryKind::kPRelu, slopes.along(x, 1)));
  expect(shared > 0 && fixed_width(x) / shared == count, "it has ", count, " slopes for ", shared, " values each");
  return layer.output(combine_rows(BinaryKind::kPRelu, x, slopes.repeat(0, shared)));
}

Flow clip(const Layer& layer) {
  const proto::ClipConfig& config = layer.input_config().clip_conf();
  return layer.output(
      layer.values().unary(UnaryKind::kClip, static_cast<float>(config.min()), static_cast<float>(config.max())));
}

Flow slope_intercept(const Layer& layer) {
  return layer.output(layer.values() * layer.config().slope() + layer.config().intercept());
}

Flow scale_shift(const Layer& layer) {
  const Term scaled = layer.values() * layer.weight(0, {1});
  const Term shift = layer.bias(1);
  return layer.output(shift ? scaled + shift : scaled);
}

Flow scaling(const Layer& layer) { return layer.output(layer.matrix(1) * layer.matrix(0, 1)); }
Flow power(const Layer& layer) { return layer.output(layer.matrix(1).binary(BinaryKind::kPow, layer.matrix(0, 1))); }

Flow interpolation(const Layer& layer) {
  const Term weight = layer.matrix(0, 1);
  return layer.output(combine_alike(BinaryKind::kAdd, layer.matrix(1) * weight, layer.matrix(2) * (1 - weight)));
}

Flow linear_combination(const Layer& layer) {
  const Term weights = layer.matrix(0);
  const Term vectors = layer.matrix(1).reshape({0, fixed_width(weights), layer.size()});
  return layer.output((vectors * weights.unsqueeze({2})).sum(1));
}

Flow cosine_of_rows(const Layer& layer) {
  const Term a = layer.matrix(0);
  return layer.output(cosine(layer, a, layer.matrix(1, width_of(a))).unsqueeze({1}));
}

Flow cosine_with_each(const Layer& layer) {
  const Term vector = layer.matrix(0);
  return layer.output(
      cosine(layer, layer.matrix(1).reshape({0, layer.size(), fixed_width(vector)}), vector.unsqueeze({1})));
}

Flow dot_product(const Layer& layer) { return layer.output(row_dot(layer.values(0), layer.values(1))); }

Flow outer_product(const Layer& layer) {
  return layer.output((layer.matrix(0).unsqueeze({2}) * layer.matrix(1).unsqueeze({1})).reshape({0, layer.size()}));
}

Flow distance(const Layer& layer) {
  const Term difference = combine_alike(BinaryKind::kSub, layer.values(0), layer.values(1));
  return layer.output(row_dot(difference, difference).unary(UnaryKind::kSqrt));
}

// Input 0 says which of the others each row comes from.
Flow multiplex(const Layer& layer) {
  std::vector<Term> sources = {layer.matrix(1).unsqueeze({1})};
  for (int i = 2; i < layer.input_count(); ++i) sources.push_back(layer.matrix(i).unsqueeze({1}));
  const Term choices = layer.ids(0).flat();
  const Term count = sources[0].size(0);
  const Term is_valid = join({at_most(0, choices), less(choices, sources.size()), equal(choices.size(0), count)}, 0);
  const Term rows =
      count_to(count) * sources.size() + checked(choices, is_valid, "each row needs an id that names an input");
  return layer.activated(layer.output(lookup(join(sources, 1).reshape({-1, layer.size()}), rows)));
}

// A circular convolution of each row with its own kernel.
Flow convolve_circularly(const Layer& layer) {
  const Term x = layer.matrix(0);
  const Term kernels = layer.matrix(1);
  const int64_t taps = fixed_width(kernels);
  expect(taps % 2 == 1, "its kernel must have an odd width, not ", taps);
  const Term columns = (count_to(x.size(1)).unsqueeze({1}) + count_to(x.ints({taps})) - taps / 2) % x.size(1);
  return layer.output((x.gather(columns, 1) * kernels.unsqueeze({1})).sum(2));
}

// Input 1 has each image's first and last channel, row and column, counted from 1.
Flow scale_sub_region(const Layer& layer) {
  const proto::ScaleSubRegionConfig& config = layer.input_config().scale_sub_region_conf();
  const Term x = layer.image(0, config.image_conf());
  const Term bounds = layer.matrix(1, 6).reshape({0, 6, 1, 1});
  Term is_inside;
  for (int axis = 1; axis <= 3; ++axis) {
    const Term places = (count_to(x.size(axis)) + 1).cast(DType::kFloat32).along(x, axis);
    const Term along_axis = at_most(bounds.slice(1, 2 * axis - 2, 2 * axis - 1), places)
                                .binary(BinaryKind::kAnd, at_most(places, bounds.slice(1, 2 * axis - 1, 2 * axis)));
    is_inside = is_inside ? is_inside.binary(BinaryKind::kAnd, along_axis) : along_axis;
  }
  return layer.image_output(where(is_inside, x * config.value(), x));
}

constexpr LayerType kLayers[] = {
    {"prelu", parametric_relu},
    {"clip", clip},
    {"slope_intercept", slope_intercept},
    {"scale_shift", scale_shift},
    {"scaling", scaling},
    {"power", power},
    {"interpolation", interpolation},
    {"convex_comb", linear_combination},
    {"cos", cosine_of_rows},
    {"cos_vm", cosine_with_each},
    {"dot_prod", dot_product},
    {"out_prod", outer_product},
    {"l2_distance", distance},
    {"multiplex", multiplex},
    {"conv_shift", convolve_circularly},
    {"scale_sub_region", scale_sub_region},
};

}  // namespace

std::span<const LayerType> arithmetic_layers() { return kLayers; }

}  // namespace oarlock::legacy
