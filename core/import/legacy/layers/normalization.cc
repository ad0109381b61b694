#include "core/graph/formulas.h"
#include "core/import/legacy/layer.h"

namespace oarlock::legacy {
namespace {

using op::UnaryKind;

// The layer names its one input three times, so as to have three weights.
Flow batch_norm(const Layer& layer) {
  const Term input = layer.values();
  const int64_t channels = layer.input_config().image_conf().channels();
  const bool has_channels = input.static_size(1) == channels;
  const Term x = has_channels ? input : input.reshape({0, channels, -1});
  Term mean;
  Term variance;
  if (layer.config().use_global_stats()) {
    mean = layer.weight(1, {channels});
    variance = larger(layer.weight(2, {channels}), 0);
  } else {
    Dims axes = axis_range(0, x.rank());
    axes.erase(1);
    const auto average = [&](Term term) { return term.reduce(op::ReduceKind::kMean, x.ints(axes.span()), false); };
    mean = average(x);
    const Term centred = x - mean.along(x, 1);
    variance = average(centred * centred);
  }
  const Term bias = layer.bias(channels);
  const Term y(x.builder(),
               x.builder().batch_norm(x.id(), 1, layer.weight(0, {channels}).id(), (bias ? bias : x.scalar(0)).id(),
                                      mean.id(), variance.id(), layer.config().epsilon()));
  Flow flow = layer.output(has_channels ? y : y.reshape(input.shape()));
  flow.has_frame = layer.input().has_frame;
  return layer.activated(flow);
}

Flow norm(const Layer& layer) {
  const proto::NormConfig& config = layer.input_config().norm_conf();
  const Term x = layer.image(0, config.channels(), image_size(config));
  if (config.norm_type() == "cross-channel-norm") {
    const Term scales = layer.weight(0, {config.channels()}).along(x, 1);
    return layer.image_output(x / ((x * x).sum(1, true) + 1e-6).unary(UnaryKind::kSqrt) * scales);
  }
  if (config.norm_type() != "cmrnorm-projection") {
    fail(ErrorCode::kUnsupported, "norm type ", quote(config.norm_type()), " is not supported");
  }
  // Only MKL-DNN's configs hold the scale of the mean; the others have divided it by the size.
  const bool is_mkldnn = layer.config().type() == "mkldnn_lrn";
  const int64_t size = config.size();
  require(size > 0, "its size must not be 0");
  const auto scale = static_cast<float>(config.scale() / (is_mkldnn ? config.size() : 1));
  const Term y =
      local_response(x.channels_last(4), (size - 1) / 2, 1, scale, static_cast<float>(config.pow()), size % 2 == 0);
  const Flow flow = layer.image_output(y.channels_first(4));
  return is_mkldnn ? layer.activated(flow) : flow;
}

// The weight's rows are the minimum, 1 / range, the mean, 1 / deviation and 1 / a power of ten.
Flow data_norm(const Layer& layer) {
  const Term x = layer.matrix(0, layer.size());
  const Term rows = layer.weight(0, {5, layer.size()});
  const std::string& strategy = layer.config().data_norm_strategy();
  if (strategy == "min-max") return layer.output((x - rows.at(0)) * rows.at(1));
  if (strategy == "z-score") return layer.output((x - rows.at(2)) * rows.at(3));
  require(strategy == "decimal-scaling", "its strategy ", quote(strategy), " is unknown");
  return layer.output(x * rows.at(4));
}

Flow sum_to_one(const Layer& layer) {
  const Term x = layer.matrix();
  return layer.output(x / x.sum(1, true));
}

Flow unit_length(const Layer& layer) {
  const Term x = layer.matrix();
  return layer.output(x / (x * x).sum(1, true).unary(UnaryKind::kSqrt));
}

constexpr LayerType kLayers[] = {
    {"batch_norm", batch_norm},
    {"cudnn_batch_norm", batch_norm},
    {"mkldnn_batch_norm", batch_norm},
    {"norm", norm},
    {"mkldnn_lrn", norm},
    {"data_norm", data_norm},
    {"sum_to_one_norm", sum_to_one},
    {"row_l2_norm", unit_length},
};

}  // namespace

std::span<const LayerType> normalization_layers() { return kLayers; }

}  // namespace oarlock::legacy
