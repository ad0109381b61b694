// The SSD fork's default boxes and final stage.
#include "core/graph/ops/detection.h"

#include "core/import/caffe/call.h"

namespace oarlock::caffe {
namespace {

std::vector<float> list_of(const google::protobuf::RepeatedField<float>& values) {
  return {values.begin(), values.end()};
}

// Gives [1, 2, 4 * boxes]: the boxes, then their variances.
Term prior_box(Call& call) {
  const proto::PriorBox& p = call.layer.prior_box_param();
  require(p.variance_size() <= 1 || p.variance_size() == 4, "it needs one variance or four");
  const Term map = call.bottom();
  Term image;
  if (p.has_img_h() || p.has_img_w()) {
    image = map.ints({p.img_h(), p.img_w()});
  } else {
    image = p.has_img_size() ? map.ints({p.img_size(), p.img_size()}) : call.bottom(1).sizes(2, 4);
  }
  const bool has_steps = p.has_step_h() || p.has_step_w();
  const op::PriorBox priors{
      op::ssd_box_sizes(list_of(p.min_size()), list_of(p.max_size()), list_of(p.aspect_ratio()), p.flip()),
      {has_steps ? p.step_w() : p.step(), has_steps ? p.step_h() : p.step()},
      p.offset(),
      p.clip()};
  const Term boxes = map.sizes(2, 4).apply(priors, {image});
  const std::vector<float> stated = p.variance().empty() ? std::vector{0.1F} : list_of(p.variance());
  const Term variances = map.make(Tensor::from<float>({static_cast<int64_t>(stated.size())}, stated));
  return join({boxes.reshape({1, 1, -1}), variances.expand(boxes.shape()).reshape({1, 1, -1})}, 1);
}

// Bottoms: the predicted offsets, the scores and the priors.
Term detection_output(Call& call) {
  const proto::DetectionOutput& p = call.layer.detection_output_param();
  support(p.share_location(), "share_location: false");
  support(call.bottoms().size() <= 3 || p.visualize(), "more than three bottoms");
  require(p.num_classes() > 0, "it needs num_classes");
  const Term priors = call.bottom(2).at(0).reshape({0, -1, 4});
  const Term anchors = priors.at(0);
  Term offsets = call.bottom(0).reshape({0, -1, 4});
  if (!p.variance_encoded_in_target()) offsets = offsets * priors.at(1);
  if (p.code_type() == proto::DetectionOutput::CORNER_SIZE) {
    const Term sizes = anchors.slice(1, 2, 4) - anchors.slice(1, 0, 2);
    offsets = offsets * join({sizes, sizes}, 1);
  }
  Term boxes = p.code_type() == proto::DetectionOutput::CENTER_SIZE ? anchors.apply(op::DecodeBoxes{}, {offsets})
                                                                    : offsets + anchors;
  if (p.clip()) boxes = boxes.unary(op::UnaryKind::kClip, 0, 1);
  const op::MulticlassNms suppression{.background = p.background_label_id(),
                                      .score_threshold = p.confidence_threshold(),
                                      .candidates = p.nms_param().top_k(),
                                      .overlap_threshold = p.nms_param().nms_threshold(),
                                      .eta = p.nms_param().eta(),
                                      .keep = p.keep_top_k()};
  return boxes.apply(suppression, {call.bottom(1).reshape({0, -1, p.num_classes()})}).unsqueeze({0, 1});
}

constexpr Conversion kLayers[] = {
    {"DetectionOutput", single<detection_output>},
    {"PriorBox", single<prior_box>},
};

}  // namespace

std::span<const Conversion> detection_layers() { return kLayers; }

}  // namespace oarlock::caffe
