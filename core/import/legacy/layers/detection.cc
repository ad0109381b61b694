#include "core/graph/ops/detection.h"

#include "core/graph/ops/sampling.h"
#include "core/import/legacy/layer.h"

namespace oarlock::legacy {
namespace {

// A prior is a box and then its four variances.
constexpr int64_t kPriorWidth = 8;

Term frame_of(const Layer& layer, int index) {
  const Term x = layer.values(index);
  expect(x.has_rank(4), "it needs the height and width of ", quote(layer.input_config(index).input_layer_name()));
  return x.sizes(2);
}

// One row, whatever the batch size.
Flow prior_box(const Layer& layer) {
  const proto::PriorBoxConfig& config = layer.input_config().priorbox_conf();
  require(config.variance_size() == 4, "it needs four variances");
  const auto floats = [](const auto& field) {
    std::vector<float> values;
    for (const auto value : field) values.push_back(static_cast<float>(value));
    return values;
  };
  const op::PriorBox op{.sizes = op::ssd_box_sizes(floats(config.min_size()), floats(config.max_size()),
                                                   floats(config.aspect_ratio()), true),
                        .clip = true};
  const Term boxes = frame_of(layer, 0).apply(op, {frame_of(layer, 1)});
  const Term variances = boxes.make(Tensor::from<float>({4}, floats(config.variance()))).expand(boxes.shape());
  return Sequences{join({boxes, variances}, 3).reshape({1, -1})};
}

// [N, priors, width], from `input_num` feature maps.
Term predictions(const Layer& layer, int first, int64_t width) {
  const proto::DetectionOutputConfig& config = layer.input_config().detection_output_conf();
  std::vector<Term> maps;
  for (int i = first; maps.size() < config.input_num(); ++i) {
    maps.push_back(
        layer.image(i, kUnknownDim, {config.height(), config.width()}).channels_last(4).reshape({0, -1, width}));
  }
  return join(maps, 1);
}

Flow detection_output(const Layer& layer) {
  const proto::DetectionOutputConfig& config = layer.input_config().detection_output_conf();
  const Term priors = layer.matrix(0).at(0).reshape({-1, kPriorWidth});
  const Term shifts = predictions(layer, 1, 4) * priors.slice(1, 4, kPriorWidth);
  const Term boxes = priors.slice(1, 0, 4).apply(op::DecodeBoxes{}, {shifts});
  const Term scores =
      predictions(layer, 1 + static_cast<int>(config.input_num()), config.num_classes()).apply(op::Softmax{});
  const auto limit = [](int64_t count) { return count > 0 ? count : -1; };
  const Term rows = boxes.apply(op::MulticlassNms{.background = config.background_id(),
                                                  .score_threshold = config.confidence_threshold(),
                                                  .candidates = limit(config.nms_top_k()),
                                                  .overlap_threshold = config.nms_threshold(),
                                                  .keep = limit(config.keep_top_k())},
                                {scores});
  return Sequences{join({rows.slice(1, 0, 3), rows.slice(1, 3, 7).unary(op::UnaryKind::kClip, 0, 1)}, 1)};
}

// A region starts with the index of its image and its box.
Flow roi_pool(const Layer& layer) {
  const proto::RoiPoolConfig& config = layer.input_config().roi_pool_conf();
  const Term x = layer.image(0, kUnknownDim, {config.height(), config.width()}).channels_last(4);
  const Term regions = layer.matrix(1);
  const Term images = regions.at(0, 1).cast(DType::kInt64);
  const op::RegionPool op{op::RegionPooling::kMax, config.pooled_height(), config.pooled_width(),
                          config.spatial_scale()};
  const Term valid_images = checked(images, at_most(0, images), "a region names a negative image");
  return Sequences{x.apply(op, {regions.slice(1, 1, 5), valid_images}).channels_first(4)};
}

constexpr LayerType kLayers[] = {

    {"priorbox", prior_box},
    {"detection_output", detection_output},
    {"roi_pool", roi_pool},
};

}  // namespace

std::span<const LayerType> detection_layers() { return kLayers; }

}  // namespace oarlock::legacy
