#include "companions/ocr/pipeline.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <string_view>
#include <utility>

namespace oarlock::ocr {
namespace {

template <class Stage>
std::optional<Stage> load_if_given(const std::optional<Source>& source, const Settings& settings) {
  return source ? std::optional<Stage>(std::in_place, *source, settings) : std::nullopt;
}

// Such a box holds a column of characters, or a line on its side.
bool is_tall(Size size) { return size.height >= 1.5 * size.width; }

Region whole_of(const Picture& picture) {
  const double right = picture.size().width - 1, bottom = picture.size().height - 1;
  return {{{{0, 0}, {right, 0}, {right, bottom}, {0, bottom}}}, 1};
}

Line unread_line(const Region& region) {
  Line line = {.box_score = region.score};
  for (size_t i = 0; i < 4; ++i) {
    line.box[2 * i] = static_cast<int32_t>(region.box[i].x);
    line.box[2 * i + 1] = static_cast<int32_t>(region.box[i].y);
  }
  return line;
}

}  // namespace

Pipeline::Pipeline(const Sources& sources, const Settings& settings)
    : detector_(load_if_given<Detector>(sources.detection, settings)),
      orienter_(load_if_given<Orienter>(sources.orientation, settings)),
      recogniser_(sources.recognition, sources.dictionary, settings),
      min_score_(settings.min_score),
      batch_size_(static_cast<size_t>(settings.batch_size)) {}

// One task, so that a timeout covers every run within it.
std::vector<Line> Pipeline::read(const Picture& picture, const paddle_run_options* options) const {
  std::vector<Line> lines;
  recogniser_.network().for_each(1, options, [&](size_t) { lines = find_and_read(picture); });
  std::erase_if(lines, [this](const Line& line) { return !(line.reading.score >= min_score_); });
  return lines;
}

void Pipeline::trim() const {
  if (detector_) paddle_model_trim(detector_->network().get());
  if (orienter_) paddle_model_trim(orienter_->network().get());
  paddle_model_trim(recogniser_.network().get());
}

std::vector<Line> Pipeline::find_and_read(const Picture& picture) const {
  const std::vector<Region> regions = detector_ ? detector_->detect(picture) : std::vector{whole_of(picture)};
  std::vector<Line> lines;
  std::vector<Size> sizes;
  for (const Region& region : regions) {
    lines.push_back(unread_line(region));
    sizes.push_back(detector_ ? crop_size(region.box) : picture.size());
    if (!detector_ || !is_tall(sizes.back())) continue;
    lines.back().angle = 90;
    std::swap(sizes.back().width, sizes.back().height);
  }
  std::vector<size_t> order(lines.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t line) { return sizes[line].proportion(); });
  const std::vector<Batch> batches = make_batches(order, sizes);

  const auto crop_and_read = [&](const Batch& batch) {
    std::vector<Picture> crops;
    for (const size_t line : batch.lines) {
      crops.push_back(detector_ ? picture.crop(regions[line].box) : picture);
      if (lines[line].angle != 0) crops.back() = crops.back().turned(1);
    }
    read_batch(batch, std::move(crops), lines);
  };
  // A line is too small to share well, so each thread takes whole ones, the widest first. One that would be left over
  // gets all the threads afterwards.
  const Network& network = recogniser_.network();
  const auto threads = static_cast<size_t>(paddle_model_threads(network.get()));
  const size_t left_over = batches.size() % threads == 1 ? 1 : 0;
  std::atomic<size_t> remaining = batches.size();
  network.for_each(batches.size() - left_over, nullptr, [&](size_t) { crop_and_read(batches[--remaining]); });
  if (left_over != 0) crop_and_read(batches[0]);
  return lines;
}

// Padding changes what a recogniser sees, so lines get the widths that PaddleOCR's batches would give them. The CPU
// then runs them singly, which keeps each in its cache.
std::vector<Pipeline::Batch> Pipeline::make_batches(std::span<const size_t> order, std::span<const Size> sizes) const {
  const bool runs_singly = std::string_view(paddle_model_device(recogniser_.network().get())).starts_with("cpu");
  std::vector<Batch> batches;
  for (size_t start = 0; start < order.size(); start += batch_size_) {
    const std::span<const size_t> group = order.subspan(start, std::min(batch_size_, order.size() - start));
    const int32_t width = recogniser_.width_for(sizes[group.back()]);
    const size_t step = runs_singly ? 1 : group.size();
    for (size_t i = 0; i < group.size(); i += step) batches.push_back({group.subspan(i, step), width});
  }
  return batches;
}

void Pipeline::read_batch(const Batch& batch, std::vector<Picture> crops, std::span<Line> lines) const {
  const std::vector<bool> is_upside_down = orienter_ ? orienter_->find_upside_down(crops) : std::vector<bool>();
  for (size_t i = 0; i < is_upside_down.size(); ++i) {
    if (!is_upside_down[i]) continue;
    crops[i] = crops[i].turned(2);
    lines[batch.lines[i]].angle += 180;
  }
  std::vector<Reading> readings = recogniser_.read(crops, batch.width);
  for (size_t i = 0; i < readings.size(); ++i) lines[batch.lines[i]].reading = std::move(readings[i]);
}

}  // namespace oarlock::ocr
