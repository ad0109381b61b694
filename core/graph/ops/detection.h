// The last stages of a detector. A box is four float32: left, top, right, bottom.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/graph/op.h"

namespace oarlock::op {

// The default boxes of every cell of a feature map, as fractions of the image.
// Inputs: the map's height and width, and the image's (each two integers). Output: [height, width, boxes, 4].
struct PriorBox {
  static constexpr std::string_view kName = "PriorBox";
  struct Size {
    float width;
    float height;
  };
  std::vector<Size> sizes;  // In pixels of the image.
  Size step = {0, 0};       // Between cells, in pixels; 0 means the image's size over the map's.
  float offset = 0.5F;      // Of a cell's centre, in steps.
  bool clip = false;        // To [0, 1].
  void infer(Inference& inference) const;
};

// SSD's list of sizes. For each minimum: its square; the square of the geometric mean with the matching maximum, if
// there are maximums; then a box of the same area for each aspect ratio but 1, and with `flip` for its inverse.
std::vector<PriorBox::Size> ssd_box_sizes(const std::vector<float>& minimums, const std::vector<float>& maximums,
                                          const std::vector<float>& aspect_ratios, bool flip);

// Moves and scales boxes by a network's predictions: x and y shift the centre in units of the box's size, and the size
// is multiplied by the exponentials of the other two.
// Inputs: boxes [M, 4]; predictions [N, M, 4], already multiplied by any variances. Output: [N, M, 4].
struct DecodeBoxes {
  static constexpr std::string_view kName = "DecodeBoxes";
  bool inclusive = false;  // Whether right and bottom are the last pixels inside, which adds 1 to every size.
  void infer(Inference& inference) const;
};

// Lowers each score by how much better boxes overlap its own, instead of dropping the box.
struct MatrixNms {
  float post_threshold = 0;  // Lowered scores must lie above it.
  bool gaussian = false;     // Otherwise the decay is linear.
  float sigma = 2;
};

// Greedy non-maximum suppression within each class, then a cut to each image's best.
// Inputs: boxes [N, M, 4], scores [N, M, classes].
// Outputs: rows of image, class, score and box [K, 7], ordered by image, class and falling score; the images' offsets
// among them; and each row's box, as an index into all N x M.
struct MulticlassNms {
  static constexpr std::string_view kName = "MulticlassNms";
  int64_t background = -1;    // A class to leave out.
  float score_threshold = 0;  // Scores must lie above it.
  int64_t candidates = -1;    // The most that one class starts with; negative means all.
  float overlap_threshold = 0.5F;
  float eta = 1;           // While the overlap threshold is above 0.5, each kept box multiplies it by this.
  int64_t keep = -1;       // The most for one image; negative means all.
  bool inclusive = false;  // As for DecodeBoxes.
  std::optional<MatrixNms> matrix = {};  // Replaces the greedy rule, and orders an image's rows by score alone.
  void infer(Inference& inference) const;
};

}  // namespace oarlock::op
