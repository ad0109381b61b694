// Operators that make and move a detector's boxes, and pool features over them.
#include <cmath>

#include "core/base/limits.h"
#include "core/graph/ops/detection.h"
#include "core/graph/ops/sampling.h"
#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

using Size = op::PriorBox::Size;
using enum op::UnaryKind;

constexpr int64_t kMaxDensity = 64;

std::vector<float> read_floats(Call& call, std::string_view name) {
  std::vector<float> values;
  for (const double value : call.reals(name)) values.push_back(static_cast<float>(value));
  return values;
}

Term read_variances(Call& call) {
  const std::vector<double> listed = call.reals("variances");
  return call.floats(listed.empty() ? std::vector{0.1, 0.1, 0.2, 0.2} : listed);
}

void set_priors(Call& call, std::string_view slot, Term boxes) {
  call.set_sequences(slot, {boxes});
  call.set_optional("Variances", read_variances(call).expand(boxes.shape()));
}

// The distinct ratios other than 1, each followed by its inverse if they are flipped.
std::vector<float> read_ratios(Call& call) {
  const bool flip = call.flag("flip", true);
  std::vector<float> ratios = {1};
  for (const float ratio : read_floats(call, "aspect_ratios")) {
    if (std::ranges::any_of(ratios, [&](float seen) { return std::abs(ratio - seen) < 1e-6F; })) continue;
    ratios.push_back(ratio);
    if (flip) ratios.push_back(1 / ratio);
  }
  return {ratios.begin() + 1, ratios.end()};
}

void prior_box(Call& call) {
  const std::vector<float> maximums = read_floats(call, "max_sizes");
  const std::vector<float> ratios = read_ratios(call);
  op::PriorBox priors{op::ssd_box_sizes(read_floats(call, "min_sizes"), maximums, ratios, false),
                      {call.real32("step_w", 0), call.real32("step_h", 0)},
                      call.real32("offset", 0.5F),
                      call.flag("clip", true)};
  if (priors.step.width == 0 || priors.step.height == 0) priors.step = {0, 0};
  if (!call.flag("min_max_aspect_ratios_order") && !maximums.empty()) {
    // The larger square comes last.
    const auto group = std::ssize(ratios) + 2;
    for (auto first = priors.sizes.begin(); first != priors.sizes.end(); first += group) {
      std::rotate(first + 1, first + 2, first + group);
    }
  }
  set_priors(call, "Boxes", call.term("Input").sizes(2).apply(priors, {call.term("Image").sizes(2)}));
}

// The column and row of each cell of an NCHW map, as float32 [H, W, 1, 2].
Term cells_of(Term map) {
  const Term shape = map.ints({map.sizes(2), 1, 1});
  const Term columns = count_to(map.size(3)).reshape({-1, 1, 1}).expand(shape);
  const Term rows = count_to(map.size(2)).reshape({-1, 1, 1, 1}).expand(shape);
  return join({columns, rows}, 3).cast(DType::kFloat32);
}

Term width_and_height(Term map) { return map.ints({map.size(3), map.size(2)}).cast(DType::kFloat32); }
Term twice(Term points) { return join({points, points}, -1); }

void density_prior_box(Call& call) {
  const Term map = call.term("Input");
  const Term image = width_and_height(call.term("Image"));
  const std::vector<double> given = {call.real("step_w", 0), call.real("step_h", 0)};
  const Term step = given[0] == 0 || given[1] == 0 ? image / width_and_height(map) : call.floats(given);
  const std::vector<double> sizes = call.reals("fixed_sizes");
  const std::vector<int64_t> densities = call.integers("densities");
  Call::require(sizes.size() == densities.size(), "it needs a density for each size");
  // For each box: its density, its place in the cell's finer grid, and its corners about its centre.
  std::vector<double> box_densities, places, corners;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (densities[i] > kMaxDensity) Call::unsupported("a density above ", kMaxDensity);
    for (const double ratio : call.reals("fixed_ratios")) {
      const double half_width = sizes[i] * std::sqrt(ratio) / 2;
      const double half_height = sizes[i] / std::sqrt(ratio) / 2;
      for (int64_t row = 0; row < densities[i]; ++row) {
        count_nodes(static_cast<uint64_t>(densities[i]));
        for (int64_t column = 0; column < densities[i]; ++column) {
          box_densities.push_back(static_cast<double>(densities[i]));
          places.insert(places.end(), {static_cast<double>(column) + 0.5, static_cast<double>(row) + 0.5});
          corners.insert(corners.end(), {-half_width, -half_height, half_width, half_height});
        }
      }
    }
  }
  const Term average = (step.sum(0) / 2).unary(kFloor);
  const Term shift = (average / call.floats(box_densities).reshape({-1, 1})).unary(kFloor);
  const Term centres =
      (cells_of(map) + call.real("offset", 0.5)) * step - average / 2 + call.floats(places).reshape({-1, 2}) * shift;
  Term boxes = (twice(centres) + call.floats(corners).reshape({-1, 4})) / twice(image);
  boxes = smaller(larger(boxes, call.floats({0, 0, -INFINITY, -INFINITY})), call.floats({INFINITY, INFINITY, 1, 1}));
  if (call.flag("clip", true)) boxes = boxes.unary(kClip, 0, 1);
  set_priors(call, "Boxes", call.flag("flatten_to_2d") ? boxes.reshape({-1, 4}) : boxes);
}

void anchor_generator(Call& call) {
  const std::vector<double> stride = call.reals("stride");
  Call::require(stride.size() == 2, "its stride must have two entries");
  std::vector<double> corners;
  for (const double ratio : call.reals("aspect_ratios")) {
    const double width = std::round(std::sqrt(stride[0] * stride[1] / ratio));
    const double height = std::round(width * ratio);
    for (const double size : call.reals("anchor_sizes")) {
      const double across = (size / stride[0] * width - 1) / 2;
      const double down = (size / stride[1] * height - 1) / 2;
      corners.insert(corners.end(), {-across, -down, across, down});
    }
  }
  const Term step = call.floats(stride);
  const Term centres = cells_of(call.term("Input")) * step + (step - 1) * call.real("offset", 0.5);
  set_priors(call, "Anchors", twice(centres) + call.floats(corners).reshape({-1, 4}));
}

Term lower_corners(Term boxes) { return boxes.slice(-1, 0, 2); }
Term upper_corners(Term boxes) { return boxes.slice(-1, 2, 4); }

void box_coder(Call& call) {
  const bool inclusive = !call.flag("box_normalized", true);
  const bool is_by_row = call.integer("axis", 0) == 1;
  const std::vector<double> listed = call.reals("variance");
  Term variances = call.has_input("PriorBoxVar") ? call.term("PriorBoxVar")
                                                 : call.floats(listed.empty() ? std::vector(4, 1.0) : listed);
  Term priors = call.term("PriorBox");
  Sequences boxes = call.sequences("TargetBox", 0);
  if (call.choice("code_type", {"encode_center_size", "decode_center_size"}) == 0) {
    const Term targets = boxes.rows.unsqueeze({1});
    const Term sizes = upper_corners(priors) - lower_corners(priors) + (inclusive ? 1 : 0);
    const Term shifts =
        ((lower_corners(targets) + upper_corners(targets)) / 2 - lower_corners(priors) - sizes / 2) / sizes;
    const Term ratios = (upper_corners(targets) - lower_corners(targets) + (inclusive ? 1 : 0)) / sizes;
    boxes.rows = join({shifts, ratios.unary(kAbs).unary(kLog)}, 2) / variances;
  } else if (is_by_row) {
    if (variances.has_rank(2)) variances = variances.unsqueeze({1});
    boxes = {decode_boxes(priors.unsqueeze({1}), boxes.rows * variances, inclusive),
             call.sequences("PriorBox", 0).levels};
  } else {
    boxes.rows = priors.apply(op::DecodeBoxes{inclusive}, {boxes.rows * variances});
  }
  call.set_sequences("OutputBox", boxes);
}

// Caffe's decoding, as Paddle-Lite has it. The priors are followed by their variances.
void decode_ssd_boxes(Call& call) {
  call.ignore({"batch_num", "num_priors", "num_loc_classes", "background_label_id"});
  if (!call.flag("share_location", true)) Call::unsupported("locations for each class");
  const Term both = call.term("Prior").reshape({2, -1, 4});
  const Term priors = both.at(0);
  Term deltas = call.term("Loc").reshape({0, -1, 4});
  if (!call.flag("variance_encoded_in_target")) deltas = deltas * both.at(1);
  const size_t code = call.choice("code_type", {"corner", "corner_size", "center_size"});
  if (code == 1) deltas = deltas * twice(upper_corners(priors) - lower_corners(priors));
  call.set_output("Bbox", (code == 2 ? priors.apply(op::DecodeBoxes{}, {deltas}) : priors + deltas).reshape({0, -1}));
}

void box_clip(Call& call) {
  const Sequences boxes = call.sequences("Input");
  const Term info = call.term("ImInfo");
  const Term limits = (info.gather(info.ints({1, 0}), 1) / info.slice(1, 2, 3) + 0.5).unary(kFloor) - 1;
  const Term own = spread_rows(limits, boxes.rows, boxes.levels.back()).unsqueeze({1});
  const Term grouped = boxes.rows.reshape(info.ints({boxes.rows.size(0), boxes.rows.count(1) / 4, 4}));
  call.set_output("Output", clip_boxes(grouped, own).reshape(boxes.rows.shape()));
}

void yolo_box(Call& call) {
  const Term map = call.term("X");
  const Term anchors = call.floats(call.reals("anchors")).reshape({-1, 1, 2});
  const int64_t count = anchors.static_size(0);
  const int64_t classes = call.integer("class_num", 0);
  Call::require(classes > 0 && classes < INT32_MAX, "its class_num is out of range");
  const bool has_overlaps = call.flag("iou_aware");
  const double overlap_share = call.real("iou_aware_factor", 0.5);
  // [N, anchors, cells, fields]
  const Term fields =
      map.slice(1, has_overlaps ? count : 0, INT64_MAX).reshape({0, count, 5 + classes, -1}).transpose({0, 1, 3, 2});
  Term confidence = fields.slice(3, 4, 5).unary(kSigmoid);
  if (has_overlaps) {
    const Term overlap = map.slice(1, 0, count).reshape({0, count, -1, 1}).unary(kSigmoid);
    confidence = confidence.binary(op::BinaryKind::kPow, 1 - overlap_share) *
                 overlap.binary(op::BinaryKind::kPow, overlap_share);
  }
  const Term is_kept = at_most(call.real("conf_thresh", 0.01), confidence);

  const Term image = call.term("ImgSize").gather(map.ints({1, 0}), 1).cast(DType::kFloat32).reshape({0, 1, 1, 2});
  const Term cell = image / width_and_height(map);
  const double stretch = call.real("scale_x_y", 1);
  const Term centres =
      (fields.slice(3, 0, 2).unary(kSigmoid) * stretch - (stretch - 1) / 2 + cells_of(map).reshape({-1, 2})) * cell;
  const Term halves = fields.slice(3, 2, 4).unary(kExp) * anchors * cell / (2 * call.real("downsample_ratio", 32));
  Term lower = centres - halves;
  Term upper = centres + halves;
  if (call.flag("clip_bbox", true)) {
    lower = larger(lower, 0);
    upper = smaller(upper, image - 1);
  }
  call.set_output("Boxes", where(is_kept, join({lower, upper}, 3), 0).reshape({0, -1, 4}));
  const Term scores = fields.slice(3, 5, INT64_MAX).unary(kSigmoid) * where(is_kept, confidence, 0);
  call.set_output("Scores", scores.reshape({0, -1, classes}));
}

void pool_regions(Call& call) {
  const bool is_max = call.type() == "roi_pool";
  const op::RegionPool pool{is_max ? op::RegionPooling::kMax : op::RegionPooling::kAlignedAverage,
                            call.integer("pooled_height", 1),
                            call.integer("pooled_width", 1),
                            call.real32("spatial_scale", 1),
                            std::max<int64_t>(call.integer("sampling_ratio", -1), 0),
                            call.flag("aligned")};
  Sequences regions = call.sequences("ROIs", 0);
  const Term images = sequence_ids(regions.rows, image_offsets(call, "ROIs", "RoisNum"));
  regions.rows = call.term("X").channels_last(4).apply(pool, {regions.rows, images}).channels_first(4);
  call.set_sequences("Out", regions);
}

constexpr Conversion kConversions[] = {
    {"prior_box", prior_box},
    {"density_prior_box", density_prior_box},
    {"anchor_generator", anchor_generator},
    {"box_coder", box_coder},
    {"decode_bboxes", decode_ssd_boxes},
    {"box_clip", box_clip},
    {"yolo_box", yolo_box},
    {"roi_align", pool_regions},
    {"roi_pool", pool_regions},
};

}  // namespace

std::span<const Conversion> box_conversions() { return kConversions; }

}  // namespace oarlock::paddle
