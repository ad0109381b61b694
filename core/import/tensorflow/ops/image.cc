// Resampling, and the suppression of overlapping boxes.
#include "core/graph/ops/image.h"

#include "core/graph/ops/search.h"
#include "core/import/tensorflow/call.h"

namespace oarlock::tensorflow {
namespace {

using op::Coordinates;
using op::Interpolation;
using op::UnaryKind;

template <Interpolation kKind>
Term resize(Call& call) {
  constexpr bool kIsNearest = kKind == Interpolation::kNearest;
  op::Resize resize{{1, 2}, kKind, Coordinates::kAsymmetric, op::NearestRounding::kFloor};
  if (call.flag("align_corners")) {
    resize.coordinates = Coordinates::kAlignCorners;
    resize.rounding = op::NearestRounding::kHalfUp;
  }
  if (call.flag("half_pixel_centers")) {
    resize.coordinates = kIsNearest ? Coordinates::kHalfPixelForNearest : Coordinates::kHalfPixel;
    resize.cubic_coefficient = -0.5F;
    resize.exclude_outside = kKind == Interpolation::kCubic;
  }
  const Term x = kIsNearest ? call.input(0) : call.input(0).cast(DType::kFloat32);
  return (x.has_rank(4) ? x : x.reshape({0, 0, 0, 0})).apply(resize, {call.input(1)});
}

// Inputs: images, boxes [K, 4] as fractions (top, left, bottom, right), each box's image, and the size of a crop.
Term crop_and_resize(Call& call) {
  const Term x = call.input(0).cast(DType::kFloat32);
  const Term boxes = call.input(1);
  const bool is_nearest = call.choice("method", {"bilinear", "nearest"}) == 1;
  // Along each axis, shaped to broadcast to [K, height, width].
  Term low[2], high[2], fraction[2], is_inside[2];
  for (int axis = 0; axis < 2; ++axis) {
    const Term count = call.input(3).at(axis).cast(DType::kInt64);
    const Term last = (x.size(1 + axis) - 1).cast(DType::kFloat32);
    const Term from = boxes.slice(1, axis, axis + 1);
    const Term to = boxes.slice(1, axis + 2, axis + 3);
    const Term step = (to - from) * last / larger(count - 1, 1).cast(DType::kFloat32);
    const Term spread = from * last + count_to(count).cast(DType::kFloat32) * step;
    const Term wanted = where(equal(count, 1), (from + to) * 0.5 * last, spread).unsqueeze({2 - axis});
    is_inside[axis] = at_most(0, wanted).binary(op::BinaryKind::kAnd, at_most(wanted, last));
    const Term at = where(is_inside[axis], wanted, 0);
    const Term floor = (is_nearest ? at + 0.5 : at).unary(UnaryKind::kFloor);
    low[axis] = floor.cast(DType::kInt64);
    high[axis] = at.unary(UnaryKind::kCeil).cast(DType::kInt64);
    fraction[axis] = (at - floor).unsqueeze({3});
  }
  const Term pixels = x.reshape(x.ints({-1, x.size(3)}));
  const Term first_row = call.input(2).cast(DType::kInt64).flat().unsqueeze({1, 2}) * x.size(1);
  const auto blend = [](Term a, Term b, Term share) { return a + (b - a) * share; };
  const auto row = [&](Term index) {
    const Term start = (first_row + index) * x.size(2);
    const Term left = pixels.gather(start + low[1]);
    return is_nearest ? left : blend(left, pixels.gather(start + high[1]), fraction[1]);
  };
  const Term crops = is_nearest ? row(low[0]) : blend(row(low[0]), row(high[0]), fraction[0]);
  return where(is_inside[0].binary(op::BinaryKind::kAnd, is_inside[1]).unsqueeze({3}), crops,
               call.real("extrapolation_value", 0));
}

// Inputs: boxes, scores, the most to keep, then from V2 on the overlap, the lowest score and the softness.
Term suppress(Call& call) {
  const size_t inputs = call.input_count();
  support(inputs < 6 || call.input(5).number() == 0.0, "soft suppression");
  const auto real = [&](size_t input) { return call.input(input).cast(DType::kFloat32); };
  const Term overlap = inputs > 3 ? real(3) : real(0).scalar(call.real("iou_threshold", 0.5F));
  const Term most = call.input(2).cast(DType::kInt64);
  const Term rows = real(0).unsqueeze({0}).apply(
      op::NonMaxSuppression{}, {real(1).unsqueeze({0, 1}), most, overlap, inputs > 4 ? real(4) : Term()});
  const Term kept = rows.at(2, 1).cast(DType::kInt32);
  if (call.node().op != "NonMaxSuppressionV4" && inputs < 6) return kept;
  Terms outputs = {kept};
  if (inputs == 6) outputs.push_back(call.input(1).gather(kept));
  if (call.flag("pad_to_max_output_size")) {
    for (Term& output : outputs) output = output.pad(0, 0, most - kept.size(0));
  }
  outputs.push_back(kept.size(0).reshape(Dims()).cast(DType::kInt32));
  return call.set_outputs(outputs);
}

constexpr Conversion kConversions[] = {
    {"CropAndResize", crop_and_resize},
    {"NonMaxSuppression", suppress},
    {"NonMaxSuppressionV2", suppress},
    {"NonMaxSuppressionV3", suppress},
    {"NonMaxSuppressionV4", suppress, "selected_indices valid_outputs"},
    {"NonMaxSuppressionV5", suppress, "selected_indices selected_scores valid_outputs"},
    {"ResizeBicubic", resize<Interpolation::kCubic>},
    {"ResizeBilinear", resize<Interpolation::kLinear>},
    {"ResizeNearestNeighbor", resize<Interpolation::kNearest>},
};

}  // namespace

std::span<const Conversion> image_conversions() { return kConversions; }

}  // namespace oarlock::tensorflow
