#include "companions/ocr/settings.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "companions/ocr/error.h"

namespace oarlock::ocr {
namespace {

// From any version of the header. Fields that it lacks are zero.
paddle_ocr_options read_options(const paddle_ocr_options* given) {
  paddle_ocr_options known = {};
  if (given == nullptr) return known;
  constexpr uint32_t kLargestStruct = 4096;
  if (given->struct_size == 0 || given->struct_size > kLargestStruct || given->struct_size % sizeof(uint32_t) != 0) {
    throw Error(PADDLE_CODE_INVALID_ARGUMENT, "options.struct_size must be set to the size of the struct");
  }
  const size_t shared = std::min<size_t>(given->struct_size, sizeof known);
  const auto* bytes = reinterpret_cast<const char*>(given);
  if (std::any_of(bytes + shared, bytes + given->struct_size, [](char byte) { return byte != 0; })) {
    throw Error(PADDLE_CODE_UNSUPPORTED, "options has a field set that is newer than this library");
  }
  std::memcpy(&known, given, shared);
  return known;
}

template <class Number>
void take(Number& setting, Number given, const char* name, int least, int most) {
  if (given == 0) return;
  if (!(given >= static_cast<Number>(least) && given <= static_cast<Number>(most))) {
    throw Error(PADDLE_CODE_INVALID_ARGUMENT,
                std::string(name) + " must be from " + std::to_string(least) + " to " + std::to_string(most));
  }
  setting = given;
}

}  // namespace

Settings::Settings(const paddle_ocr_options* given) {
  const paddle_ocr_options options = read_options(given);
  model.struct_size = sizeof model;
  model.threads = options.threads;
  model.device = options.device;
  model.precision = options.precision;
  take(max_side, options.max_side, "max_side", 32, 1 << 15);
  take(min_side, options.min_side, "min_side", 1, max_side);
  take(rules.pixel_threshold, options.pixel_threshold, "pixel_threshold", 0, 1);
  take(rules.box_threshold, options.box_threshold, "box_threshold", 0, 1);
  take(rules.unclip_ratio, options.unclip_ratio, "unclip_ratio", 0, 100);
  take(min_score, std::max(options.min_score, -1.0f), "min_score", -1, 1);
  take(line_height, options.line_height, "line_height", kLeastLineHeight, kMostLineHeight);
  take(batch_size, options.batch_size, "batch_size", 1, 1024);
}

}  // namespace oarlock::ocr
