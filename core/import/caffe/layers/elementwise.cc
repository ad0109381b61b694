// Activations, arithmetic and normalisation.
#include <cmath>
#include <limits>

#include "core/graph/formulas.h"
#include "core/graph/ops/image.h"
#include "core/import/caffe/call.h"

namespace oarlock::caffe {
namespace {

using op::BinaryKind;
using op::ReduceKind;
using op::UnaryKind;

template <UnaryKind kKind>
Term unary(Call& call) {
  return call.bottom().unary(kKind);
}

Term rectify(Term x, float slope, float limit) {
  if (slope == 0) return x.unary(UnaryKind::kClip, 0, limit);
  const Term leaky = x.unary(UnaryKind::kLeakyRelu, slope);
  return std::isinf(limit) ? leaky : smaller(leaky, limit);
}

Term relu(Call& call) {
  return rectify(call.bottom(), call.layer.relu_param().negative_slope(), std::numeric_limits<float>::infinity());
}

Term relu6(Call& call) {
  const proto::Layer& layer = call.layer;
  return rectify(call.bottom(), (layer.has_relu6_param() ? layer.relu6_param() : layer.relu_param()).negative_slope(),
                 6);
}

// The layer's next blob, with one value for each channel or one for all.
Term channel_weight(Call& call, Term x, bool is_shared) {
  return is_shared ? call.weight({}) : call.weight({x.static_size(1)}).along(x, 1);
}

Term prelu(Call& call) {
  const Term x = call.bottom();
  return x.binary(BinaryKind::kPRelu, channel_weight(call, x, call.layer.prelu_param().channel_shared()));
}

Term elu(Call& call) { return exponential_unit(call.bottom(), call.layer.elu_param().alpha()); }
Term swish(Call& call) { return call.bottom().unary(UnaryKind::kSwish, call.layer.swish_param().beta()); }

Term clip(Call& call) {
  const proto::Clip& p = call.layer.clip_param();
  require(p.has_min() && p.has_max(), "it needs min and max");
  return call.bottom().unary(UnaryKind::kClip, (p.min)(), (p.max)());
}

Term threshold(Call& call) {
  return less(call.layer.threshold_param().threshold(), call.bottom()).cast(DType::kFloat32);
}

Term power(Call& call) {
  const proto::Power& p = call.layer.power_param();
  const Term base = call.bottom() * p.scale() + p.shift();
  return p.power() == 1 ? base : p.power() == 2 ? base * base : base.binary(BinaryKind::kPow, p.power());
}

double log_of_base(const proto::Exponential& p) {
  require(p.base() == -1 || p.base() > 0, "base must be positive, or -1 for e");
  return p.base() == -1 ? 1.0 : std::log(static_cast<double>(p.base()));
}

Term exponential(Call& call) {
  const proto::Exponential& p = call.layer.exp_param();
  return ((call.bottom() * p.scale() + p.shift()) * log_of_base(p)).unary(UnaryKind::kExp);
}

Term logarithm(Call& call) {
  const proto::Exponential& p = call.layer.log_param();
  return (call.bottom() * p.scale() + p.shift()).unary(UnaryKind::kLog) * (1 / log_of_base(p));
}

Term dropout(Call& call) {
  const proto::Dropout& p = call.layer.dropout_param();
  support(call.layer.phase() == proto::TEST, "phase TRAIN, which makes it random");
  return p.scale_train() ? call.bottom() : call.bottom() * (1 - p.dropout_ratio());
}

Term eltwise(Call& call) {
  const proto::Eltwise& p = call.layer.eltwise_param();
  const bool is_sum = p.operation() == proto::Eltwise::SUM;
  require(p.coeff().empty() || static_cast<size_t>(p.coeff_size()) == call.bottoms().size(),
          "it needs a coeff for each bottom");
  const BinaryKind kind = is_sum                                  ? BinaryKind::kAdd
                          : p.operation() == proto::Eltwise::PROD ? BinaryKind::kMul
                                                                  : BinaryKind::kMax;
  Term result;
  for (size_t i = 0; i < std::max<size_t>(call.bottoms().size(), 2); ++i) {
    const Term x = is_sum && !p.coeff().empty() ? call.bottom(i) * p.coeff(static_cast<int>(i)) : call.bottom(i);
    result = result ? result.binary(kind, x) : x;
  }
  return result;
}

// `operand`, with its axes placed from x's `axis` on.
Term aligned(Term operand, Term x, int axis) {
  if (operand.rank() == 0) return operand;
  const int end = normalize_axis(axis, x.rank()) + operand.rank();
  require(end <= x.rank(), "its second bottom has more axes than the first has from `axis` on");
  return end == x.rank() ? operand : operand.unsqueeze(axis_range(operand.rank(), operand.rank() + x.rank() - end));
}

// The second bottom, or else the layer's next blob.
Term affine_operand(Call& call, const proto::Affine& p) {
  if (call.bottoms().size() > 1) return call.bottom(1);
  const Term x = call.bottom();
  const int first = normalize_axis(p.axis(), x.rank());
  require(p.num_axes() >= -1 && p.num_axes() <= x.rank() - first, "num_axes goes past the last axis");
  return call.weight(x.type().shape->slice(first, p.num_axes() == -1 ? x.rank() : first + p.num_axes()));
}

Term scale(Call& call) {
  const proto::Affine& p = call.layer.scale_param();
  const Term x = call.bottom();
  const Term factor = affine_operand(call, p);
  const Term y = x * aligned(factor, x, p.axis());
  return p.bias_term() ? y + aligned(call.weight(*factor.type().shape), x, p.axis()) : y;
}

Term bias(Call& call) {
  const proto::Affine& p = call.layer.bias_param();
  support(!p.has_bias_term(), "bias_term");
  return call.bottom() + aligned(affine_operand(call, p), call.bottom(), p.axis());
}

Term axpy(Call& call) { return call.bottom(1) * aligned(call.bottom(0), call.bottom(1), 0) + call.bottom(2); }

Term mean(Term x, const Dims& axes) { return x.reduce(ReduceKind::kMean, x.ints(axes.span()), true); }

Term batch_norm(Call& call) {
  const proto::BatchNorm& p = call.layer.batch_norm_param();
  const Term x = call.bottom();
  const Term means = call.weight({x.static_size(1)});
  const Term variances = call.weight({means.static_size(0)});
  // The statistics are running sums, and this is their total weight.
  const double total = *call.weight({}).constant().data<float>();
  if (!(p.has_use_global_stats() ? p.use_global_stats() : call.layer.phase() == proto::TEST)) {
    Dims others = axis_range(0, x.rank());
    others.erase(1);
    const Term centred = x - mean(x, others);
    return centred / (mean(centred * centred, others) + p.eps()).unary(UnaryKind::kSqrt);
  }
  const double share = total == 0 ? 0 : 1 / total;
  const Term factor = 1 / (variances * share + p.eps()).unary(UnaryKind::kSqrt);
  return x * factor.along(x, 1) + (means * -share * factor).along(x, 1);
}

Term mvn(Call& call) {
  const proto::Mvn& p = call.layer.mvn_param();
  const Term x = call.bottom();
  const Dims axes = axis_range(p.across_channels() ? 1 : 2, x.rank());
  const Term centred = x - mean(x, axes);
  return p.normalize_variance() ? centred / (mean(centred * centred, axes).unary(UnaryKind::kSqrt) + p.eps()) : centred;
}

Term normalize(Call& call) {
  const proto::Normalize& p = call.layer.norm_param();
  const Term x = call.bottom();
  const Term axes = x.ints(axis_range(1, p.across_spatial() ? x.rank() : 2).span());
  const Term norm = ((x * x).reduce(ReduceKind::kSum, axes, true) + p.eps()).unary(UnaryKind::kSqrt);
  return x / norm * channel_weight(call, x, p.channel_shared());
}

Term lrn(Call& call) {
  const proto::Lrn& p = call.layer.lrn_param();
  const int64_t size = p.local_size();
  require(size % 2 == 1, "local_size must be odd");
  const Term x = call.bottom().channels_last(4);
  if (p.norm_region() == proto::Lrn::ACROSS_CHANNELS) {
    return local_response(x, size / 2, p.k(), p.alpha() / static_cast<float>(size), p.beta()).channels_first(4);
  }
  op::Window window = op::Window::dense({size, size});
  window.pads_begin = window.pads_end = {size / 2, size / 2};
  // Caffe does not use k here.
  const Term base = (x * x).apply(op::Pool{op::PoolKind::kAveragePadded, window}) * p.alpha() + 1;
  return (x * base.binary(BinaryKind::kPow, -p.beta())).channels_first(4);
}

Term softmax(Call& call) { return call.bottom().apply(op::Softmax{call.layer.softmax_param().axis()}); }

Term reduction(Call& call) {
  const proto::Reduction& p = call.layer.reduction_param();
  Term x = call.bottom();
  if (p.operation() == proto::Reduction::ASUM) x = x.unary(UnaryKind::kAbs);
  if (p.operation() == proto::Reduction::SUMSQ) x = x * x;
  const Term axes = x.ints(axis_range(normalize_axis(p.axis(), x.rank()), x.rank()).span());
  return x.reduce(p.operation() == proto::Reduction::MEAN ? ReduceKind::kMean : ReduceKind::kSum, axes, false) *
         p.coeff();
}

constexpr Conversion kLayers[] = {
    {"AbsVal", single<unary<UnaryKind::kAbs>>},
    {"Axpy", single<axpy>},
    {"BatchNorm", single<batch_norm>},
    {"Bias", single<bias>},
    {"BNLL", single<unary<UnaryKind::kSoftplus>>},
    {"Clip", single<clip>},
    {"Dropout", single<dropout>},
    {"Eltwise", single<eltwise>},
    {"ELU", single<elu>},
    {"Exp", single<exponential>},
    {"Log", single<logarithm>},
    {"LRN", single<lrn>},
    {"MVN", single<mvn>},
    {"Normalize", single<normalize>},
    {"Power", single<power>},
    {"PReLU", single<prelu>},
    {"Reduction", single<reduction>},
    {"ReLU", single<relu>},
    {"ReLU6", single<relu6>},
    {"Scale", single<scale>},
    {"Sigmoid", single<unary<UnaryKind::kSigmoid>>},
    {"Softmax", single<softmax>},
    {"Swish", single<swish>},
    {"TanH", single<unary<UnaryKind::kTanh>>},
    {"Threshold", single<threshold>},
};

}  // namespace

std::span<const Conversion> elementwise_layers() { return kLayers; }

}  // namespace oarlock::caffe
