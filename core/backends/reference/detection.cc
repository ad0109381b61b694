#include "core/graph/ops/detection.h"

#include <array>
#include <cmath>

#include "core/backends/reference/box_index.h"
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

Box box_at(const float* boxes, int64_t index) {
  const float* box = boxes + index * 4;
  return {box[0], box[1], box[2], box[3]};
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

using Classes = std::vector<std::vector<Detection>>;

// The candidates of all classes, best first. Going through them together lets a search stop once the image has enough.
class Queue {
 public:
  // Empties the classes, and takes at most `limit` of each.
  Queue(Classes& classes, int64_t limit) {
    for (std::vector<Detection>& candidates : classes) {
      auto end = candidates.end();
      if (limit >= 0 && limit < std::ssize(candidates)) {
        end = candidates.begin() + static_cast<ptrdiff_t>(limit);
        std::nth_element(candidates.begin(), end, candidates.end(), kIsBetter);
      }
      heap_.insert(heap_.end(), candidates.begin(), end);
      candidates.clear();
    }
    std::make_heap(heap_.begin(), heap_.end(), kIsWorse);
  }

  bool empty() const { return heap_.empty(); }
  Detection take() {
    std::pop_heap(heap_.begin(), heap_.end(), kIsWorse);
    const Detection best = heap_.back();
    heap_.pop_back();
    return best;
  }

 private:
  static constexpr auto kIsWorse = [](const Detection& a, const Detection& b) { return kIsBetter(b, a); };

  std::vector<Detection> heap_;
};

// Takes each class's candidates and leaves its survivors, best first.
void suppress(const op::MulticlassNms& op, const float* boxes, Classes& classes) {
  std::vector<float> thresholds(classes.size(), op.overlap_threshold);
  std::vector<BoxIndex> kept(classes.size(), BoxIndex(op.inclusive));
  int64_t count = 0;
  for (Queue queue(classes, op.candidates); !queue.empty() && count != op.keep;) {
    const Detection candidate = queue.take();
    const auto label = static_cast<size_t>(candidate.label);
    const Box box = box_at(boxes, candidate.box);
    float& threshold = thresholds[label];
    if (kept[label].covers(box, threshold)) continue;
    kept[label].add(box);
    classes[label].push_back(candidate);
    ++count;
    if (op.eta < 1 && threshold > 0.5F) threshold *= op.eta;
  }
}

// The boxes of one class that matrix suppression has seen.
struct Decay {
  BoxIndex better;
  std::vector<float> covered = {};  // Each one's largest overlap with a better one.

  // Returns the factor that lowers the score of the next best box.
  float add(const op::MatrixNms& rule, const Box& box) {
    float largest = 0;
    float least = rule.gaussian ? 0 : 1;  // The factor, or its logarithm.
    // A box that lies apart lowers no score, unless the Gaussian is upside down.
    better.search(box, rule.gaussian && rule.sigma < 0 ? -1 : 0, [&](size_t j, float shared) {
      largest = std::max(largest, shared);
      least = std::min(least, rule.gaussian ? (covered[j] * covered[j] - shared * shared) * rule.sigma
                                            : (1 - shared) / (1 - covered[j]));
      return false;
    });
    better.add(box);
    covered.push_back(largest);
    return rule.gaussian ? std::exp(least) : least;
  }
};

// Leaves the image's best in the first class's list, best first.
void decay_all(const op::MulticlassNms& op, const op::MatrixNms& rule, const float* boxes, Classes& classes) {
  std::vector<Decay> decays(classes.size(), {BoxIndex(op.inclusive)});
  std::vector<Detection> kept;  // A heap, with the worst on top.
  for (Queue queue(classes, op.candidates); !queue.empty() && op.keep != 0;) {
    Detection candidate = queue.take();
    // Decay only moves a score towards zero, so none of the rest can end above this.
    const float bound = std::max(candidate.score, 0.0F);
    if (bound <= rule.post_threshold || (std::ssize(kept) == op.keep && bound < kept.front().score)) break;
    candidate.score *= decays[static_cast<size_t>(candidate.label)].add(rule, box_at(boxes, candidate.box));
    if (!(candidate.score > rule.post_threshold)) continue;
    kept.push_back(candidate);
    std::push_heap(kept.begin(), kept.end(), kIsBetter);
    if (op.keep < 0 || std::ssize(kept) <= op.keep) continue;
    std::pop_heap(kept.begin(), kept.end(), kIsBetter);
    kept.pop_back();
  }
  std::sort_heap(kept.begin(), kept.end(), kIsBetter);
  if (!classes.empty()) classes[0] = std::move(kept);
}

void multiclass_nms(const op::MulticlassNms& op, const Call& call) {
  const Shape& shape = call.inputs[1].shape();
  const float* boxes = call.inputs[0].data<float>();
  const float* score = call.inputs[1].data<float>();
  std::vector<float> rows;
  std::vector<int64_t> offsets = {0};
  std::vector<int64_t> indices;
  Classes classes(shape.count() == 0 ? 0 : static_cast<size_t>(shape[2]));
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
