#include "core/backends/reference/box_index.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/backends/reference/pace.h"

namespace oarlock::reference {
namespace {

constexpr size_t kLeafBoxes = 16;

size_t root_of(size_t first_leaf, size_t leaves) { return 2 * first_leaf + leaves - 1; }
size_t lowest_bit(size_t number) { return size_t{1} << std::countr_zero(number); }

float area_of(const Box& box, float extra) { return (box[2] - box[0] + extra) * (box[3] - box[1] + extra); }

// Negative if the boxes lie apart.
inline float shared_area(const Box& a, const Box& b, float extra) {
  const float width = std::min(a[2], b[2]) - std::max(a[0], b[0]);
  const float height = std::min(a[3], b[3]) - std::max(a[1], b[1]);
  return std::min(width, height) < 0 ? -1 : (width + extra) * (height + extra);
}

}  // namespace

struct BoxIndex::Query {
  Box box;
  float area;
  float threshold;
  float least_shared;  // A box that shares less area than this cannot pass the threshold.
  Visit visit;
};

void BoxIndex::add(const Box& box) {
  entries_.push_back({box, entries_.size()});
  if (entries_.size() % kLeafBoxes != 0) return;
  const size_t leaves = entries_.size() / kLeafBoxes;
  bounds_.resize(2 * leaves);
  build(leaves - lowest_bit(leaves), lowest_bit(leaves));
}

// Splits on whichever edge varies most, which parts boxes by size as well as by place.
void BoxIndex::build(size_t first_leaf, size_t leaves) {
  Entry* first = entries_.data() + first_leaf * kLeafBoxes;
  Entry* end = first + leaves * kLeafBoxes;
  Box least = {INFINITY, INFINITY, INFINITY, INFINITY};
  Box most = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
  for (const Entry* entry = first; entry != end; ++entry) {
    for (size_t edge = 0; edge < least.size(); ++edge) {
      least[edge] = std::min(least[edge], entry->box[edge]);
      most[edge] = std::max(most[edge], entry->box[edge]);
    }
  }
  bounds_[root_of(first_leaf, leaves)] = {least[0], least[1], most[2], most[3]};
  if (leaves == 1) return;
  size_t widest = 0;
  for (size_t edge = 1; edge < least.size(); ++edge) {
    if (most[edge] - least[edge] > most[widest] - least[widest]) widest = edge;
  }
  const auto key = [widest](const Entry& entry) { return std::isnan(entry.box[widest]) ? 0 : entry.box[widest]; };
  std::ranges::nth_element(first, first + (end - first) / 2, end, {}, key);
  build(first_leaf, leaves / 2);
  build(first_leaf + leaves / 2, leaves / 2);
}

bool BoxIndex::search_entries(size_t first, size_t end, const Query& query) const {
  pace(kLeafBoxes);
  for (size_t i = first; i < end; ++i) {
    const float shared = shared_area(entries_[i].box, query.box, extra_);
    if (shared < query.least_shared) continue;
    const float overlap = shared < 0 ? 0 : shared / (area_of(entries_[i].box, extra_) + query.area - shared);
    if (overlap > query.threshold && query.visit(entries_[i].position, overlap)) return true;
  }
  return false;
}

bool BoxIndex::search_tree(size_t first_leaf, size_t leaves, const Query& query) const {
  if (shared_area(bounds_[root_of(first_leaf, leaves)], query.box, extra_) < query.least_shared) return false;
  if (leaves == 1) return search_entries(first_leaf * kLeafBoxes, (first_leaf + 1) * kLeafBoxes, query);
  return search_tree(first_leaf, leaves / 2, query) || search_tree(first_leaf + leaves / 2, leaves / 2, query);
}

bool BoxIndex::search(const Box& box, float threshold, Visit visit) const {
  constexpr float kRoundingMargin = 0.999F;
  const float area = area_of(box, extra_);
  if (threshold >= 0 && !(area > 0)) return false;
  // The union is at least the box itself. Below zero, even boxes that lie apart pass the threshold.
  const Query query{box, area, threshold, threshold < 0 ? -INFINITY : threshold * area * kRoundingMargin, visit};
  const size_t leaves = entries_.size() / kLeafBoxes;
  for (size_t first = 0; first < leaves; first += std::bit_floor(leaves - first)) {
    if (search_tree(first, std::bit_floor(leaves - first), query)) return true;
  }
  return search_entries(leaves * kLeafBoxes, entries_.size(), query);
}

bool BoxIndex::covers(const Box& box, float threshold) const {
  return search(box, threshold, [](size_t, float) { return true; });
}

}  // namespace oarlock::reference
