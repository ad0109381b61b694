#include "companions/ocr/orienter.h"

#include <algorithm>

#include "companions/ocr/config.h"

namespace oarlock::ocr {
namespace {

constexpr Size kPictureClassifierSize = {160, 80};
constexpr float kSure = 0.9f;

}  // namespace

Orienter::Orienter(const Source& source, const Settings& settings) : network_("orientation", source, settings.model) {
  const Config config = Config::beside(source);
  const Size configured = {config.number("size", 0), config.number("size", 1)};
  const auto [shorter, longer] = std::minmax(configured.width, configured.height);
  const bool is_configured = shorter > 0 && longer <= 4 * kMostLineHeight;
  is_picture_classifier_ = is_configured || network_.declared_size() == kPictureClassifierSize;
  if (is_picture_classifier_) size_ = is_configured ? configured : kPictureClassifierSize;
  const Size declared = network_.declared_size();
  if (declared.width != 0 && declared.height != 0 && !network_.accepts(size_)) size_ = declared;
  run(Floats(1, size_));  // A model of another kind is refused now, not at the first picture.
}

Floats Orienter::run(const Floats& batch) const {
  Floats scores = network_.run(batch);
  const int64_t expected[] = {batch.shape()[0], 2};
  if (!std::ranges::equal(scores.shape(), expected)) network_.refuse(scores, "[lines, 2] for 0 and 180 degrees");
  return scores;
}

std::vector<bool> Orienter::find_upside_down(std::span<const Picture> lines) const {
  const Floats batch(lines.size(), size_);
  for (size_t i = 0; i < lines.size(); ++i) {
    if (is_picture_classifier_) {
      batch.fill(i, lines[i], imagenet_colours(/*is_blue_first=*/false));
    } else {
      batch.fill_with_line(i, lines[i]);
    }
  }
  const Floats scores = run(batch);
  std::vector<bool> answers(lines.size());
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::span<const float> pair = scores.part(i, lines.size());
    answers[i] = pair[1] > (is_picture_classifier_ ? pair[0] : kSure);
  }
  return answers;
}

}  // namespace oarlock::ocr
