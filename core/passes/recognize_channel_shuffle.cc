// ShuffleNet shuffles channels with a reshape, a transpose and a reshape back, which pin the image to channels-first.
// This spells the same thing channels-last, so that the transposes around it can cancel.
#include "core/graph/ops/movement.h"
#include "core/passes/optimize.h"

namespace oarlock::passes {

void recognize_channel_shuffle(Rewriter& rewriter, const Node& node) {
  if (!node.op.is<op::Reshape>()) return;
  const Node* swap = rewriter.sole_producer<op::Transpose>(node.inputs[0]);
  if (swap == nullptr || swap->op.as<op::Transpose>()->permutation != Dims{0, 2, 1, 3, 4}) return;
  const Node* split = rewriter.sole_producer<op::Reshape>(swap->inputs[0]);
  if (split == nullptr) return;
  const std::optional<Shape> before = rewriter.type(split->inputs[0]).shape;
  const std::optional<Shape> grouped = rewriter.type(split->outputs[0]).shape;
  const std::optional<Shape> after = rewriter.type(node.outputs[0]).shape;
  if (!before || !grouped || !after || before->rank() != 4 || after->rank() != 4 || grouped->count(1, 5) < 1) return;

  const Shape image = {grouped->count(1, 3), (*grouped)[3], (*grouped)[4]};
  if (after->slice(1, 4) != image || (*before)[1] != image[0]) return;
  // The model has fixed the image's size here. If that turns out to be wrong, the new reshape fails, where the old
  // one might have passed parts of one image off as a batch.
  const int64_t pixels = before->count(2, 4);
  if (pixels != kUnknownDim && pixels != image.count(1, 3)) return;

  ValueId x = rewriter.to_channels_last(split->inputs[0], 4);
  x = rewriter.reshape(x, {0, image[1], image[2], (*grouped)[1], (*grouped)[2]});
  x = rewriter.reshape(rewriter.transpose(x, {0, 1, 2, 4, 3}), {0, image[1], image[2], image[0]});
  rewriter.replace(node.outputs[0], rewriter.to_channels_first(x, 4));
}

}  // namespace oarlock::passes
