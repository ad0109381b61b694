// Layers that move or resample values.
#include "core/graph/ops/image.h"
#include "core/graph/ops/movement.h"
#include "core/import/legacy/layer.h"

namespace oarlock::legacy {
namespace {

Flow pad(const Layer& layer) {
  const proto::PadConfig& config = layer.input_config().pad_conf();
  require(config.pad_c_size() == 2 && config.pad_h_size() == 2 && config.pad_w_size() == 2, "each axis needs two pads");
  const Term x = layer.image(0, config.image_conf());
  const Term pads = x.ints(
      {0, config.pad_c(0), config.pad_h(0), config.pad_w(0), 0, config.pad_c(1), config.pad_h(1), config.pad_w(1)});
  return layer.image_output(x.apply(op::Pad{}, {pads}));
}

// The axes from `axis` on are cut to the sizes of input 1, or of the config.
Flow crop(const Layer& layer) {
  const proto::LayerConfig& config = layer.config();
  const int first = config.axis();
  require(first >= 0 && first < 4 && (config.offset_size() <= 1 || config.offset_size() == 4 - first),
          "it needs one offset, or one for each axis that it cuts");
  require(layer.input_count() == 2 || config.shape_size() == 4, "it needs a second input or a shape of four axes");
  Term x = layer.image(0, layer.input_config().image_conf());
  const Term like = layer.input_count() == 2 ? layer.image(1, layer.input_config(1).image_conf()) : Term();
  for (int axis = std::max(first, 1); axis < 4; ++axis) {
    const int64_t start = config.offset().empty() ? 0 : config.offset(config.offset_size() == 1 ? 0 : axis - first);
    const Term end = (like ? like.size(axis) : x.ints({config.shape(axis)})) + start;
    const Term inside = checked(end, at_most(end, x.size(axis)), "the part to keep lies outside its input");
    x = x.slice(axis, start, inside);
  }
  return layer.image_output(x);
}

Flow interpolate(const Layer& layer) {
  const proto::BilinearInterpConfig& config = layer.input_config().bilinear_interp_conf();
  const Term x = layer.image(0, config.image_conf());
  const op::Resize resize{{2, 3}, op::Interpolation::kLinear, op::Coordinates::kAlignCorners};
  return layer.image_output(x.apply(resize, {x.ints({config.out_size_y(), config.out_size_x()})}));
}

// Splits an axis into [patches, patch size]. The last patch may hang over the end.
Term cut_patches(Term x, int axis, int64_t size, int64_t stride, int64_t padding) {
  require(size > 0 && stride > 0, "its blocks and strides must not be 0");
  const Term count = (larger(x.size(axis) + (2 * padding - size), 0) + (stride - 1)) / stride + 1;
  const Term places = (count_to(count) * stride).unsqueeze({1}) + count_to(x.ints({size}));
  return x.pad(axis, padding, padding + std::max(size, stride)).gather(places, axis);
}

// Each image becomes a sequence of its patches.
Flow block_expand(const Layer& layer) {
  const proto::BlockExpandConfig& config = layer.input_config().block_expand_conf();
  Term x = layer.image(0, config.channels(), {config.img_size_y(), config.img_size_x()});
  x = cut_patches(x, 3, config.block_x(), config.stride_x(), config.padding_x());
  x = cut_patches(x, 2, config.block_y(), config.stride_y(), config.padding_y()).transpose({0, 2, 4, 1, 3, 5});
  const int64_t width = Dims{config.channels(), config.block_y(), config.block_x()}.count();
  Flow flow(Sequences{x.reshape({-1, width}), {count_to(x.size(0) + 1) * x.count(1, 3)}});
  flow.grid = x.sizes(1, 3);
  return flow;
}

Flow switch_order(const Layer& layer) {
  const proto::ImageConfig& image = layer.input_config().image_conf();
  const Dims size = image_size(image);
  const Term input = layer.values();
  const Term planar = input.has_rank(5)
                          ? input.reshape(input.ints({input.sizes(0, 2), input.count(2, 4), input.size(4)}))
                          : layer.image(0, kUnknownDim, {size[0] * image.img_size_z(), size[1]});
  const Term x = planar.channels_last(4);
  const auto& axes = layer.config().reshape_conf().width_axis();
  if (layer.config().reshape_conf().height_axis().empty()) return layer.activated(layer.output(as_matrix(x)));
  Term width = x.ints({1});
  for (const uint32_t axis : axes) width = width * x.size(axis);
  return layer.activated(layer.output(x.reshape(x.ints({-1, width}))));
}

// A quarter turn clockwise.
Flow rotate(const Layer& layer) {
  const Dims shape = {0, -1, to_size(layer.config().height()), to_size(layer.config().width())};
  require(shape[2] > 0 && shape[3] > 0, "it needs a height and a width");
  return layer.output(as_matrix(layer.matrix().reshape(shape).slice(2, -1, INT64_MIN, -1).transpose({0, 1, 3, 2})));
}

Flow transpose(const Layer& layer) { return layer.output(layer.matrix().transpose({1, 0})); }
Flow resize(const Layer& layer) { return layer.output(layer.values().reshape({-1, layer.size()})); }

Flow repeat(const Layer& layer) {
  const int64_t times = layer.config().num_filters();
  const Term x = layer.matrix();
  const bool repeats_elements = layer.config().user_arg() == "as_col_vec";
  return layer.activated(layer.output(as_matrix(repeats_elements ? x.unsqueeze({2}).expand(x.ints({times}))
                                                                 : x.unsqueeze({1}).expand(x.ints({times, 1})))));
}

constexpr LayerType kLayers[] = {
    {"pad", pad},
    {"crop", crop},
    {"bilinear_interp", interpolate},
    {"blockexpand", block_expand},
    {"switch_order", switch_order},
    {"rotate", rotate},
    {"trans", transpose},
    {"resize", resize},
    {"featmap_expand", repeat},
};

}  // namespace

std::span<const LayerType> shape_layers() { return kLayers; }

}  // namespace oarlock::legacy
