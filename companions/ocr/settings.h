#pragma once

#include <paddle/ocr.h>

#include "companions/ocr/regions.h"

namespace oarlock::ocr {

// paddle_ocr_options, checked and with its defaults filled in.
struct Settings {
  explicit Settings(const paddle_ocr_options* given);

  paddle_model_options model = {};  // Borrows the caller's strings.
  int32_t max_side = 4000;
  int32_t min_side = 1;
  RegionRules rules = {.pixel_threshold = 0.3f, .box_threshold = 0.6f, .unclip_ratio = 1.5f};
  float min_score = 0.5f;
  int32_t line_height = 0;
  int32_t batch_size = 6;
};

constexpr int32_t kLeastLineHeight = 8;
constexpr int32_t kMostLineHeight = 256;

}  // namespace oarlock::ocr
