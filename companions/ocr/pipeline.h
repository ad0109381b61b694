// Detect, crop, turn and recognise.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "companions/ocr/detector.h"
#include "companions/ocr/orienter.h"
#include "companions/ocr/recogniser.h"

namespace oarlock::ocr {

struct Sources {
  std::optional<Source> detection;
  std::optional<Source> orientation;
  Source recognition;
  std::optional<Source> dictionary;
};

struct Line {
  std::array<int32_t, 8> box = {};
  float box_score = 0;
  int32_t angle = 0;
  Reading reading;
};

class Pipeline {
 public:
  Pipeline(const Sources& sources, const Settings& settings);

  std::vector<Line> read(const Picture& picture, const paddle_run_options* options) const;
  void trim() const;

 private:
  // Lines that go through the models together.
  struct Batch {
    std::span<const size_t> lines;
    int32_t width;
  };

  std::vector<Line> find_and_read(const Picture& picture) const;
  std::vector<Batch> make_batches(std::span<const size_t> order, std::span<const Size> sizes) const;
  void read_batch(const Batch& batch, std::vector<Picture> crops, std::span<Line> lines) const;

  std::optional<Detector> detector_;
  std::optional<Orienter> orienter_;
  Recogniser recogniser_;
  float min_score_;
  size_t batch_size_;
};

}  // namespace oarlock::ocr
