// Operators that choose among a detector's boxes.
#include <cmath>
#include <limits>

#include "core/graph/ops/detection.h"
#include "core/graph/ops/search.h"
#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

using enum op::UnaryKind;

constexpr float kLowest = std::numeric_limits<float>::lowest();

Term column32(Term indices) { return indices.cast(DType::kInt32).unsqueeze({1}); }
Term counts32(Term offsets) { return lengths_of(offsets).cast(DType::kInt32); }

// Newer operators give each image's count in place of offsets.
void set_detections(Call& call, Term rows, Term offsets, Term indices, std::string_view counts) {
  call.set_sequences("Out", {rows, call.output_count(counts) > 0 ? Terms() : Terms{offsets}});
  call.set_optional("Index", column32(indices));
  call.set_optional(counts, counts32(offsets));
}

// Boxes [regions, classes, 4] and scores [regions, classes]. Each class of each image is suppressed as an image of its
// own, with the regions padded to the longest image's.
void suppress_own_boxes(Call& call, op::MulticlassNms nms) {
  const Term offsets = image_offsets(call, "BBoxes", "RoisNum");
  const Term images = offsets.size(0) - 1;
  const Term boxes = call.term("BBoxes");
  const Term classes = boxes.size(1);
  const Term scores = where(equal(count_to(classes), std::exchange(nms.background, -1)), kLowest, call.term("Scores"));
  const Term width = larger(longest_of(offsets), 1);
  const auto by_class = [&](Term x, int64_t fields, double fill) {
    return pad_sequences(x, offsets, width, fill)
        .transpose({0, 2, 1, 3})
        .reshape(x.ints({images * classes, width, fields}));
  };
  const Terms kept = by_class(boxes, 4, 0).apply(nms, {by_class(scores.unsqueeze({2}), 1, kLowest)}, 3);
  const Term groups = sequence_ids(kept[2], kept[1]);
  const Term best = best_of_each(kept[0].at(2, 1), groups / classes, images, nms.keep);
  // The result is in order of image, class and region.
  const Term chosen = lookup(best, sorting_order(lookup(kept[2], best)));
  const Term group = lookup(groups, chosen);
  const Term label = group % classes;
  const Term region = lookup(offsets, group / classes) + lookup(kept[2], chosen) - group * width;
  const Term rows = join({label.cast(DType::kFloat32).unsqueeze({1}), lookup(kept[0], chosen).slice(1, 2, 7)}, 1);
  set_detections(call, rows, offsets_of_ids(group / classes, images), region * classes + label, "NmsRoisNum");
}

void multiclass_nms(Call& call) {
  const op::MulticlassNms nms{.background = call.integer("background_label", 0),
                              .score_threshold = call.real32("score_threshold", 0),
                              .candidates = call.integer("nms_top_k", -1),
                              .overlap_threshold = call.real32("nms_threshold", 0.3F),
                              .eta = call.real32("nms_eta", 1),
                              .keep = call.integer("keep_top_k", -1),
                              .inclusive = !call.flag("normalized", true)};
  const Term scores = call.term("Scores");
  if (scores.rank() == 2) return suppress_own_boxes(call, nms);
  call.ignore({"RoisNum"});
  const Terms kept = call.term("BBoxes").apply(nms, {scores.transpose({0, 2, 1})}, 3);
  set_detections(call, kept[0].slice(1, 1, 7), kept[1], kept[2], "NmsRoisNum");
}

void matrix_nms(Call& call) {
  const op::MatrixNms decay{.post_threshold = call.real32("post_threshold", 0),
                            .gaussian = call.flag("use_gaussian"),
                            .sigma = call.real32("gaussian_sigma", 2)};
  const op::MulticlassNms nms{.background = call.integer("background_label", 0),
                              .score_threshold = call.real32("score_threshold", 0),
                              .candidates = call.integer("nms_top_k", -1),
                              .keep = call.integer("keep_top_k", -1),
                              .inclusive = !call.flag("normalized", true),
                              .matrix = decay};
  const Terms kept = call.term("BBoxes").apply(nms, {call.term("Scores").transpose({0, 2, 1})}, 3);
  set_detections(call, kept[0].slice(1, 1, 7), kept[1], kept[2], "RoisNum");
}

// The boxes are already in order of falling score.
void sorted_nms(Call& call) {
  const Term boxes = call.term("Boxes");
  const Term scores = (boxes.size(0) - count_to(boxes.size(0))).cast(DType::kFloat32).unsqueeze({0, 2});
  const op::MulticlassNms nms{.overlap_threshold = call.real32("iou_threshold", 1)};
  call.set_output("KeepBoxesIdxs", boxes.unsqueeze({0}).apply(nms, {scores}, 3)[2]);
}

void generate_proposals(Call& call) {
  const bool is_first_version = call.has_input("ImInfo");
  const bool inclusive = call.flag("pixel_offset", true);
  const double extra = inclusive ? 1 : 0;
  const Term info = call.term(is_first_version ? "ImInfo" : "ImShape");
  const Term image = info.gather(info.ints({1, 0}), 1).unsqueeze({1});

  const Term all_scores = call.term("Scores").channels_last(4).reshape({0, -1});
  const int64_t limit = call.integer("pre_nms_topN", 6000);
  const Term count = limit > 0 ? smaller(all_scores.size(1), limit) : all_scores.size(1);
  const Terms best = all_scores.apply(op::TopK{}, {count}, 2);
  const Term rows = best[1] + (count_to(all_scores.size(0)) * all_scores.size(1)).unsqueeze({1});
  const Term deltas = lookup(call.term("BboxDeltas").channels_last(4).reshape({-1, 4}), rows) *
                      lookup(call.term("Variances").reshape({-1, 4}), best[1]);
  const double largest_growth = std::log(1000.0 / 16);
  const Term bounded = smaller(deltas, call.floats({INFINITY, INFINITY, largest_growth, largest_growth}));
  const Term anchors = lookup(call.term("Anchors").reshape({-1, 4}), best[1]);
  const Term boxes = clip_boxes(decode_boxes(anchors, bounded, inclusive), image - extra);

  const Term spans = boxes.slice(2, 2, 4) - boxes.slice(2, 0, 2);
  const Term sizes = (is_first_version ? spans / info.slice(1, 2, 3).unsqueeze({1}) : spans) + extra;
  const Term is_large =
      at_most(std::max(call.real("min_size", 0.1), 1.0), sizes.reduce(op::ReduceKind::kMin, info.ints({2}), true));
  const float threshold = call.real32("nms_thresh", 0.5F);
  const int64_t keep = call.integer("post_nms_topN", 1000);
  const op::MulticlassNms nms{.score_threshold = kLowest,
                              .overlap_threshold = threshold > 0 ? threshold : INFINITY,
                              .eta = call.real32("eta", 1),
                              .keep = keep > 0 && threshold > 0 ? keep : -1,
                              .inclusive = inclusive};
  const Terms kept = boxes.apply(nms, {where(is_large, best[0].unsqueeze({2}), kLowest)}, 3);
  // An image with no proposal gets one of zeros.
  const Term offsets = offsets_of(larger(lengths_of(kept[1]), 1));
  const Term places = count_to(offsets.slice(0, -1, INT64_MAX));
  const Term images = sequence_ids(places, offsets);
  const Term sources = places + lookup(kept[1] - offsets, images);
  const Term proposals = lookup(kept[0], where(less(sources, lookup(ends_of(kept[1]), images)), sources, -1));
  call.set_sequences("RpnRois", {proposals.slice(1, 3, 7), {offsets}});
  call.set_sequences("RpnRoiProbs", {proposals.slice(1, 2, 3), {offsets}});
  call.set_optional("RpnRoisNum", counts32(offsets));
}

// The best of the whole batch, grouped by image.
void collect_proposals(Call& call) {
  const bool has_counts = call.has_input("MultiLevelRoIsNum");
  const std::vector<Sequences> levels = call.all_sequences("MultiLevelRois", has_counts ? 0 : 1);
  const Terms counts = has_counts ? call.terms("MultiLevelRoIsNum") : Terms(levels.size());
  Call::require(counts.size() == levels.size(), "it needs counts for each level");
  Terms ids;
  Term offsets;
  for (size_t i = 0; i < levels.size(); ++i) {
    offsets = has_counts ? offsets_of(counts[i].cast(DType::kInt64)) : levels[i].levels.back();
    ids.push_back(sequence_ids(levels[i].rows, offsets));
  }
  const Term scores = join(call.terms("MultiLevelScores"), 0).flat();
  const Term best = sorting_order(scores, true).slice(0, 0, call.integer("post_nms_topN", 0));
  const Term images = lookup(join(ids, 0), best);
  offsets = offsets_of_ids(images, offsets.size(0) - 1);
  const Term chosen = lookup(best, sorting_order(images));
  call.set_sequences("FpnRois", {lookup(join(call.terms("MultiLevelRois"), 0), chosen), {offsets}});
  call.set_optional("RoisNum", counts32(offsets));
}

void distribute_proposals(Call& call) {
  const Term boxes = call.term("FpnRois");
  const Term offsets = image_offsets(call, "FpnRois", "RoisNum");
  const Term images = sequence_ids(boxes, offsets);
  const Term spans = boxes.slice(1, 2, 4) - boxes.slice(1, 0, 2);
  const Term sizes = where(less(spans, 0), 0, spans + (call.flag("pixel_offset", true) ? 1 : 0));
  const Term side = (sizes.at(0, 1) * sizes.at(1, 1)).unary(kSqrt);
  const Term octaves = (side / call.real("refer_scale", 224) + 1e-6).cast(DType::kFloat64).unary(kLog) / std::log(2.0);
  const size_t count = call.output_count("MultiFpnRois");
  const double first = call.real("min_level", 2);
  Call::require(call.real("max_level", 5) - first + 1 == static_cast<double>(count),
                "it needs an output for each level");
  const Term level = smaller(larger(octaves.unary(kFloor) + (call.real("refer_level", 4) - first), 0), count - 1);
  Terms order;
  for (size_t i = 0; i < count; ++i) {
    order.push_back(positions_of(equal(level, i)));
    const Term own = offsets_of_ids(lookup(images, order[i]), offsets.size(0) - 1);
    call.set_sequences("MultiFpnRois", {lookup(boxes, order[i]), {own}}, i);
    call.set_optional("MultiLevelRoIsNum", counts32(own), i);
  }
  call.set_optional("RestoreIndex", column32(sorting_order(join(order, 0))));
}

constexpr Conversion kConversions[] = {
    {"multiclass_nms", multiclass_nms},
    {"multiclass_nms2", multiclass_nms},
    {"multiclass_nms3", multiclass_nms},
    {"matrix_nms", matrix_nms},
    {"nms", sorted_nms},
    {"generate_proposals", generate_proposals},
    {"generate_proposals_v2", generate_proposals},
    {"collect_fpn_proposals", collect_proposals},
    {"distribute_fpn_proposals", distribute_proposals},
};

}  // namespace

std::span<const Conversion> suppression_conversions() { return kConversions; }

}  // namespace oarlock::paddle
