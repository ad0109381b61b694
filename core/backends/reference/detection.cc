#include "core/graph/ops/detection.h"

#include <array>
#include <cmath>

#include "core/backends/reference/kernel.h"
#include "core/graph/ops/rules.h"

namespace oarlock::reference {
namespace {

void prior_box(const op::PriorBox& op, const Call& call) {
  const Shape& shape = call.outputs[0].shape();
  const auto image_height = static_cast<double>(op::int_at(call.inputs[1], 0));
  const auto image_width = static_cast<double>(op::int_at(call.inputs[1], 1));
  const double down = op.step.height > 0 ? op.step.height : image_height / static_cast<double>(shape[0]);
  const double across = op.step.width > 0 ? op.step.width : image_width / static_cast<double>(shape[1]);
  float* out = call.outputs[0].data<float>();
  for (int64_t row = 0; row < shape[0]; ++row) {
    for (int64_t column = 0; column < shape[1]; ++column) {
      const double x = (static_cast<double>(column) + op.offset) * across;
      const double y = (static_cast<double>(row) + op.offset) * down;
      for (const auto [width, height] : op.sizes) {
        for (const double edge : {(x - width / 2) / image_width, (y - height / 2) / image_height,
                                  (x + width / 2) / image_width, (y + height / 2) / image_height}) {
          *out++ = static_cast<float>(op.clip ? std::clamp(edge, 0.0, 1.0) : edge);
        }
      }
    }
  }
}

void decode_boxes(const op::DecodeBoxes& op, const Call& call) {
  const float extra = op.inclusive ? 1 : 0;
  const std::span<const float> boxes = call.inputs[0].values<float>();
  const float* prediction = call.inputs[1].data<float>();
  float* out = call.outputs[0].data<float>();
  for (int64_t image = 0; image < call.outputs[0].shape()[0]; ++image) {
    for (size_t box = 0; box < boxes.size(); box += 4, prediction += 4, out += 4) {
      for (size_t axis = 0; axis < 2; ++axis) {
        const float size = boxes[box + axis + 2] - boxes[box + axis] + extra;
        const float centre = boxes[box + axis] + size / 2 + prediction[axis] * size;
        const float half = std::exp(prediction[axis + 2]) * size / 2;
        out[axis] = centre - half;
        out[axis + 2] = centre + half - extra;
      }
    }
  }
}

float overlap(const float* a, const float* b, float extra) {
  const float width = std::min(a[2], b[2]) - std::max(a[0], b[0]);
  const float height = std::min(a[3], b[3]) - std::max(a[1], b[1]);
  if (width < 0 || height < 0) return 0;
  const auto area = [extra](const float* box) { return (box[2] - box[0] + extra) * (box[3] - box[1] + extra); };
  const float shared = (width + extra) * (height + extra);
  return shared / (area(a) + area(b) - shared);
}

struct Detection {
  float score;
  int64_t label;
  int64_t box;
};

// Equal scores go by class and then by box.
constexpr auto kIsBetter = [](const Detection& a, const Detection& b) {
  return a.score != b.score ? a.score > b.score : std::pair(a.label, a.box) < std::pair(b.label, b.box);
};

// Takes each class's candidates and leaves its survivors, best first. Going through all classes together in order of
// score lets it stop as soon as the image has enough.
void suppress(const op::MulticlassNms& op, const float* boxes, std::vector<std::vector<Detection>>& classes) {
  std::vector<Detection> queue;
  for (std::vector<Detection>& candidates : classes) {
    auto end = candidates.end();
    if (op.candidates >= 0 && op.candidates < std::ssize(candidates)) {
      end = candidates.begin() + static_cast<ptrdiff_t>(op.candidates);
      std::nth_element(candidates.begin(), end, candidates.end(), kIsBetter);
    }
    queue.insert(queue.end(), candidates.begin(), end);
    candidates.clear();
  }
  const auto is_worse = [](const Detection& a, const Detection& b) { return kIsBetter(b, a); };
  std::make_heap(queue.begin(), queue.end(), is_worse);
  std::vector<float> thresholds(classes.size(), op.overlap_threshold);
  for (int64_t count = 0; !queue.empty() && count != op.keep; queue.pop_back()) {
    std::pop_heap(queue.begin(), queue.end(), is_worse);
    const Detection& candidate = queue.back();
    std::vector<Detection>& kept = classes[static_cast<size_t>(candidate.label)];
    float& threshold = thresholds[static_cast<size_t>(candidate.label)];
    const auto covers = [&](const Detection& better) {
      return overlap(boxes + better.box * 4, boxes + candidate.box * 4, op.inclusive ? 1 : 0) > threshold;
    };
    if (std::ranges::any_of(kept, covers)) continue;
    kept.push_back(candidate);
    ++count;
    if (op.eta < 1 && threshold > 0.5F) threshold *= op.eta;
  }
}

// Appends to `kept` the candidates of one class, with their scores lowered.
void decay(const op::MulticlassNms& op, const op::MatrixNms& rule, const float* boxes,
           std::span<const Detection> candidates, std::vector<Detection>& kept) {
  std::vector<float> covered(candidates.size());  // Each one's largest overlap with a better one.
  for (size_t i = 0; i < candidates.size(); ++i) {
    float least = rule.gaussian ? 0 : 1;  // The factor, or its logarithm.
    for (size_t j = 0; j < i; ++j) {
      const float shared = overlap(boxes + candidates[i].box * 4, boxes + candidates[j].box * 4, op.inclusive ? 1 : 0);
      covered[i] = std::max(covered[i], shared);
      least = std::min(least, rule.gaussian ? (covered[j] * covered[j] - shared * shared) * rule.sigma
                                            : (1 - shared) / (1 - covered[j]));
    }
    const float score = candidates[i].score * (rule.gaussian ? std::exp(least) : least);
    if (score > rule.post_threshold) kept.push_back({score, candidates[i].label, candidates[i].box});
  }
}

// Leaves the image's best in the first class's list, best first.
void decay_all(const op::MulticlassNms& op, const op::MatrixNms& rule, const float* boxes,
               std::vector<std::vector<Detection>>& classes) {
  const auto keep_best = [](std::vector<Detection>& detections, int64_t limit) {
    const auto count =
        static_cast<ptrdiff_t>(limit < 0 ? std::ssize(detections) : std::min<int64_t>(limit, std::ssize(detections)));
    std::partial_sort(detections.begin(), detections.begin() + count, detections.end(), kIsBetter);
    detections.resize(static_cast<size_t>(count));
  };
  std::vector<Detection> kept;
  for (std::vector<Detection>& candidates : classes) {
    keep_best(candidates, op.candidates);
    decay(op, rule, boxes, candidates, kept);
    candidates.clear();
  }
  keep_best(kept, op.keep);
  if (!classes.empty()) classes[0] = std::move(kept);
}

void multiclass_nms(const op::MulticlassNms& op, const Call& call) {
  const Shape& shape = call.inputs[1].shape();
  const float* boxes = call.inputs[0].data<float>();
  const float* score = call.inputs[1].data<float>();
  std::vector<float> rows;
  std::vector<int64_t> offsets = {0};
  std::vector<int64_t> indices;
  std::vector<std::vector<Detection>> classes(shape.count() == 0 ? 0 : static_cast<size_t>(shape[2]));
  for (int64_t image = 0; image < shape[0]; ++image) {
    for (int64_t box = image * shape[1]; box < (image + 1) * shape[1]; ++box) {
      for (int64_t label = 0; label < shape[2]; ++label, ++score) {
        if (!(*score > op.score_threshold) || label == op.background) continue;
        classes[static_cast<size_t>(label)].push_back({*score, label, box});
      }
    }
    op.matrix ? decay_all(op, *op.matrix, boxes, classes) : suppress(op, boxes, classes);
    for (std::vector<Detection>& kept : classes) {
      for (const Detection& detection : kept) {
        rows.insert(rows.end(), {static_cast<float>(image), static_cast<float>(detection.label), detection.score});
        rows.insert(rows.end(), boxes + detection.box * 4, boxes + detection.box * 4 + 4);
        indices.push_back(detection.box);
      }
      kept.clear();
    }
    offsets.push_back(std::ssize(indices));
  }
  call.set_output(0, Tensor::from<float>({std::ssize(indices), 7}, rows));
  call.set_output(1, Tensor::from_ints(offsets));
  call.set_output(2, Tensor::from_ints(indices));
}

constexpr std::array kKernels = {
    kKernel<op::PriorBox, prior_box>,
    kKernel<op::DecodeBoxes, decode_boxes>,
    kKernel<op::MulticlassNms, multiclass_nms>,
};

}  // namespace

std::span<const Kernel> detection_kernels() { return kKernels; }

}  // namespace oarlock::reference
