// Convolution and pooling.
#include <cfloat>

#include "core/graph/ops/image.h"
#include "core/graph/ops/indexing.h"
#include "core/graph/ops/linear.h"
#include "core/graph/ops/search.h"
#include "core/import/legacy/layer.h"

namespace oarlock::legacy {
namespace {

using op::BinaryKind;
using op::ReduceKind;

bool is_3d(const Layer& layer) { return layer.config().type().ends_with("3d"); }

// The vertical and horizontal values, after the one in depth if the layer has that.
Dims per_axis(const Layer& layer, int64_t z, int64_t y, int64_t x) { return is_3d(layer) ? Dims{z, y, x} : Dims{y, x}; }

// Rounding the output size up is the same as padding the end by almost a stride more.
void pad_to_round_up(op::Window& window) {
  for (int axis = 0; axis < window.rank(); ++axis) window.pads_end[axis] += window.strides[axis] - 1;
  window.rounding = op::Rounding::kFloor;
}

struct Convolution {
  Convolution(const Layer& layer, const proto::ConvConfig& config, int64_t filters, bool is_transposed)
      : channels(config.channels()), groups(config.groups()), transposed(is_transposed) {
    require(groups > 0 && filters > 0 && channels % groups == 0 && filters % groups == 0, channels, " channels and ",
            filters, " filters cannot be in ", groups, " groups");
    const Dims pads = per_axis(layer, config.padding_z(), config.padding_y(), config.padding());
    window = {per_axis(layer, config.filter_size_z(), config.filter_size_y(), config.filter_size()),
              per_axis(layer, config.stride_z(), config.stride_y(), config.stride()),
              per_axis(layer, 1, config.dilation_y(), config.dilation()), pads, pads};
    if (!config.caffe_mode()) pad_to_round_up(window);
    // The config of a transposed convolution describes the ordinary one that it undoes.
    input_size = transposed ? per_axis(layer, config.output_z(),
                                       config.has_output_y() ? config.output_y() : config.output_x(), config.output_x())
                            : per_axis(layer, config.img_size_z(), image_size(config)[0], config.img_size());
    weight_shape = window.kernel;
    weight_shape.insert(0, (transposed ? filters : channels) / groups);
    weight_shape.insert(0, transposed ? channels : filters);
  }

  Term apply(Term x, Term weights) const {
    const Op op = transposed ? Op(op::ConvTranspose{window, groups}) : Op(op::Conv{window, groups});
    return x.channels_last(x.rank()).apply(op, {weights}).channels_first(x.rank());
  }

  int64_t channels;
  int64_t groups;
  bool transposed;
  op::Window window;
  Dims input_size;
  Shape weight_shape;
};

// deconv3d alone stores [filters, kernel..., channels of a group], and its configs leave room for more channels.
Term transposed_3d_weights(const Layer& layer, int index, const Convolution& convolution) {
  const Shape& shape = convolution.weight_shape;
  const Term stored = layer.weight(index, {convolution.groups, shape.count(1, 5), -1});
  return stored.slice(2, 0, convolution.channels / convolution.groups).transpose({0, 2, 1}).reshape(shape);
}

template <bool kTransposed>
Flow convolution(const Layer& layer) {
  const auto term = [&](int index) {
    return convolve(layer, index, layer.input_config(index).conv_conf(), layer.config().num_filters(), kTransposed);
  };
  Term sum = term(0);
  for (int i = 1; i < layer.input_count(); ++i) sum = sum + term(i);
  return layer.activated(with_filter_bias(layer, layer.image_output(sum)));
}

bool takes_maximum(const std::string& type) {
  const bool is_max = type.find("max") != type.npos;
  if (!is_max && type.find("avg") == type.npos)
    fail(ErrorCode::kUnsupported, "pool type ", quote(type), " is not supported");
  return is_max;
}

op::Window pool_window(const Layer& layer, const proto::PoolConfig& config) {
  op::Window window = op::Window::dense(
      per_axis(layer, config.size_z(), config.has_size_y() ? config.size_y() : config.size_x(), config.size_x()));
  window.strides =
      per_axis(layer, config.stride_z(), config.has_stride_y() ? config.stride_y() : config.stride(), config.stride());
  window.pads_begin = window.pads_end = per_axis(
      layer, config.padding_z(), config.has_padding_y() ? config.padding_y() : config.padding(), config.padding());
  window.rounding = op::Rounding::kCeil;
  return window;
}

Term pool_input(const Layer& layer, int index, const proto::PoolConfig& config) {
  return layer.image(index, config.channels(),
                     per_axis(layer, config.img_size_z(), image_size(config)[0], config.img_size()));
}

Flow pool(const Layer& layer) {
  const proto::PoolConfig& config = layer.input_config().pool_conf();
  Flow flow = layer.image_output(pool_image(layer, 0, config));
  if (config.pool_type() == "max-pool-with-mask") {
    const Term places = pool_input(layer, 0, config).channels_last(4).apply(op::PoolArgMax{pool_window(layer, config)});
    flow.extra = places.channels_first(4).cast(DType::kFloat32);
  }
  return flow;
}

Flow activated_pool(const Layer& layer) { return layer.activated(pool(layer)); }

// Reduces each of bins x bins equal tiles, after padding the image with `fill` to fit them.
Term reduce_tiles(Term x, int64_t bins, ReduceKind kind, double fill) {
  std::vector<Term> tile;
  for (const int axis : {2, 3}) {
    const Term side = tile.emplace_back((x.size(axis) + (bins - 1)) / bins);
    const Term padding = side * bins - x.size(axis);
    x = x.pad(axis, (padding + 1) / 2, padding / 2, x.scalar(fill));
  }
  return x.reshape(x.ints({x.sizes(0, 2), bins, tile[0], bins, tile[1]})).reduce(kind, x.ints({3, 5}), false);
}

Flow pyramid_pool(const Layer& layer) {
  constexpr uint32_t kMaxLevels = 15;
  const proto::SppConfig& config = layer.input_config().spp_conf();
  require(config.pyramid_height() <= kMaxLevels, "its pyramid is too high");
  const Term x = layer.image(0, config.image_conf());
  const Term ones = x.scalar(1).expand(x.ints({1, 1, x.sizes(2)}));
  std::vector<Term> levels;
  for (int64_t bins = 1; levels.size() < config.pyramid_height(); bins *= 2) {
    const Term pooled =
        takes_maximum(config.pool_type())
            ? reduce_tiles(x, bins, ReduceKind::kMax, -FLT_MAX)
            : reduce_tiles(x, bins, ReduceKind::kSum, 0) / larger(reduce_tiles(ones, bins, ReduceKind::kSum, 0), 1);
    levels.push_back(pooled.reshape({0, config.image_conf().channels() * bins * bins}));
  }
  return layer.output(join(levels, 1));
}

Flow maxout(const Layer& layer) {
  const proto::MaxOutConfig& config = layer.input_config().maxout_conf();
  require(config.groups() > 0, "it needs at least one group");
  const Term x = layer.image(0, config.image_conf()).channels_last(4).reshape({0, 0, 0, -1, config.groups()});
  return layer.image_output(x.reduce(ReduceKind::kMax, x.ints({4}), false).channels_first(4));
}

// Puts each value back where the pool that is input 1 found its maximum.
Flow unpool(const Layer& layer) {
  const proto::UpsampleConfig& config = layer.input_config().upsample_conf();
  const Term x = layer.image(0, config.image_conf());
  const Term mask = layer.input(1).extra;
  require(static_cast<bool>(mask), "its second input must be a pool with a mask");
  const int64_t scale_y = config.has_scale_y() ? config.scale_y() : config.scale();
  const Term size =
      config.upsample_size() > 0
          ? x.ints({config.has_upsample_size_y() ? config.upsample_size_y() : config.upsample_size(),
                    config.upsample_size()})
          : x.sizes(2) * x.ints({scale_y, config.scale()}) - x.ints({config.pad_out_y(), config.pad_out_x()});
  const Term planes = x.reshape({0, 0, -1});
  const Term zeros = x.scalar(0).expand(x.ints({x.sizes(0, 2), size.reduce(ReduceKind::kProduct, {}, true)}));
  const Term spread = zeros.apply(op::ScatterElements{2}, {mask.cast(DType::kInt64).reshape(planes.shape()), planes});
  return layer.output(spread.reshape(x.ints({x.sizes(0, 2), size})));
}

constexpr LayerType kLayers[] = {
    {"exconv", convolution<false>},
    {"cudnn_conv", convolution<false>},
    {"mkldnn_conv", convolution<false>},
    {"conv3d", convolution<false>},
    {"exconvt", convolution<true>},
    {"cudnn_convt", convolution<true>},
    {"deconv3d", convolution<true>},
    {"pool", pool},
    {"mkldnn_pool", activated_pool},
    {"pool3d", activated_pool},
    {"spp", pyramid_pool},
    {"maxout", maxout},
    {"upsample", unpool},
};

}  // namespace

Term convolve(const Layer& layer, int index, const proto::ConvConfig& config, int64_t filters, bool transposed) {
  const Convolution convolution(layer, config, filters, transposed);
  const Term weights = transposed && is_3d(layer) ? transposed_3d_weights(layer, index, convolution)
                                                  : layer.weight(index, convolution.weight_shape);
  return convolution.apply(layer.image(index, convolution.channels, convolution.input_size), weights);
}

// Each sample has filters of its own.
Term convolve_each(const Layer& layer, int index, Term filters, const proto::OperatorConfig& config) {
  const Convolution convolution(layer, config.conv_conf(), config.num_filters(), config.type() == "convt");
  const Term images = layer.image(index, convolution.channels, convolution.input_size);
  LoopBuilder loop(images.builder());
  const Term sample = loop.iteration().reshape({1});
  const Term result = convolution.apply(lookup(loop.capture(images), sample),
                                        lookup(loop.capture(filters), sample).reshape(convolution.weight_shape));
  loop.collect(result);
  loop.finish(images.size(0));
  return loop.joined(result);
}

Term pool_image(const Layer& layer, int index, const proto::PoolConfig& config) {
  const Term x = pool_input(layer, index, config);
  const int rank = x.rank();
  op::Window window = pool_window(layer, config);
  const bool is_max = takes_maximum(config.pool_type());
  if (x.type().shape->slice(2, rank) == window.kernel && window.pads_begin == Dims::filled(rank - 2, 0)) {
    return x.reduce(is_max ? ReduceKind::kMax : ReduceKind::kMean, x.ints(axis_range(2, rank).span()), true);
  }
  const bool counts_padding = !is_max && (!config.exclude_mode() || config.pool_type() == "cudnn-avg-incl-pad-pool");
  bool may_miss_image = false;
  for (int axis = 0; axis < window.rank(); ++axis) {
    may_miss_image |= window.pads_end[axis] + window.strides[axis] > window.kernel[axis];
  }
  // The divisor is then the whole window, even where it overhangs the padding.
  if (counts_padding) pad_to_round_up(window);
  const auto kind = is_max           ? op::PoolKind::kMax
                    : counts_padding ? op::PoolKind::kAveragePadded
                                     : op::PoolKind::kAverage;
  const Term pooled = x.channels_last(rank).apply(op::Pool{kind, window}).channels_first(rank);
  return is_max && may_miss_image ? larger(pooled, -FLT_MAX) : pooled;
}

Flow with_filter_bias(const Layer& layer, Flow flow) {
  const Term bias = layer.bias();
  if (!bias || !layer.config().shared_biases()) return layer.biased(flow);
  if (flow.rows.static_size(1) != bias.static_count()) {
    flow.rows = flow.rows.reshape({0, bias.static_count(), -1});
    flow.has_frame = false;
  }
  flow.rows = combine(BinaryKind::kAdd, flow.rows, bias.along(flow.rows, 1));
  return flow;
}

std::span<const LayerType> convolution_layers() { return kLayers; }

}  // namespace oarlock::legacy
