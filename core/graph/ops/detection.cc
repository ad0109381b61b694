#include "core/graph/ops/detection.h"

#include <cmath>

#include "core/base/limits.h"
#include "core/graph/ops/rules.h"

namespace oarlock::op {
namespace {

Shape float_shape(const Inference& inference, size_t index, int rank, std::string_view what) {
  typed_input(inference, index, DType::kFloat32);
  return ranked_input(inference, index, rank, what);
}

Shape box_shape(const Inference& inference, size_t index, int rank, std::string_view what) {
  Shape shape = float_shape(inference, index, rank, what);
  shape.back() = unify(shape.back(), 4, "coordinates of a box");
  return shape;
}

}  // namespace

std::vector<PriorBox::Size> ssd_box_sizes(const std::vector<float>& minimums, const std::vector<float>& maximums,
                                          const std::vector<float>& aspect_ratios, bool flip) {
  if (!maximums.empty() && maximums.size() != minimums.size()) {
    fail(ErrorCode::kInvalidModel, "there are ", minimums.size(), " minimum sizes but ", maximums.size(), " maximums");
  }
  count_nodes(uint64_t{minimums.size()} * aspect_ratios.size());
  std::vector<PriorBox::Size> sizes;
  for (size_t i = 0; i < minimums.size(); ++i) {
    const float side = minimums[i];
    sizes.push_back({side, side});
    if (!maximums.empty()) sizes.push_back({std::sqrt(side * maximums[i]), std::sqrt(side * maximums[i])});
    for (const float ratio : aspect_ratios) {
      if (std::abs(ratio - 1) < 1e-6F) continue;
      const float stretch = std::sqrt(ratio);
      sizes.push_back({side * stretch, side / stretch});
      if (flip) sizes.push_back({side / stretch, side * stretch});
    }
  }
  return sizes;
}

void PriorBox::infer(Inference& inference) const {
  for (size_t input : {0, 1}) unify(index_count(inference, input, "height and width"), 2, "numbers of sizes");
  Shape shape = {kUnknownDim, kUnknownDim};
  if (const Tensor* map = inference.value(0)) {
    shape = to_dims(*map);
    inference.require(shape[0] >= 0 && shape[1] >= 0, "the map's size is negative");
  }
  inference.set_output(0, {DType::kFloat32, Shape{shape[0], shape[1], static_cast<int64_t>(sizes.size()), 4}});
}

void DecodeBoxes::infer(Inference& inference) const {
  Shape shape = box_shape(inference, 1, 3, "predictions");
  shape[1] = unify(box_shape(inference, 0, 2, "boxes")[0], shape[1], "numbers of boxes and predictions");
  inference.set_output(0, {DType::kFloat32, shape});
}

void MulticlassNms::infer(Inference& inference) const {
  const Shape boxes = box_shape(inference, 0, 3, "boxes");
  const Shape scores = float_shape(inference, 1, 3, "scores");
  const int64_t images = unify(boxes[0], scores[0], "numbers of images");
  unify(boxes[1], scores[1], "numbers of boxes and scores");
  inference.set_output(0, {DType::kFloat32, Shape{kUnknownDim, 7}});
  inference.set_output(1, {DType::kInt64, Shape{images == kUnknownDim ? kUnknownDim : images + 1}});
  inference.set_output(2, {DType::kInt64, Shape{kUnknownDim}});
}

}  // namespace oarlock::op
