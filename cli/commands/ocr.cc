#include "cli/commands/ocr.h"

#include <algorithm>
#include <cmath>

#include "cli/files.h"
#include "cli/pictures.h"
#include "cli/report.h"

namespace oarlock::cli {
namespace {

using Ocr = Handle<paddle_ocr, paddle_ocr_destroy>;
using Lines = Handle<paddle_ocr_lines, paddle_ocr_lines_destroy>;

const char* if_given(const std::string& path) { return path.empty() ? nullptr : path.c_str(); }

Ocr load(const OcrOptions& options) {
  if (options.detection.empty() && !options.is_one_line) {
    throw Failure("name a detection model with --det, or pass --line if each picture is one line of text");
  }
  paddle_ocr_options settings = options.settings;
  settings.device = options.device.c_str();
  settings.precision = options.precision.c_str();
  Ocr loaded;
  throw_if_failed(paddle_ocr_load(options.is_one_line ? nullptr : options.detection.c_str(),
                                  if_given(options.orientation), options.recognition.c_str(),
                                  if_given(options.dictionary), &settings, loaded.put()));
  return loaded;
}

void draw_edge(Picture& picture, const int32_t* from, const int32_t* to) {
  constexpr uint8_t kRed[] = {255, 0, 0, 255};
  const int64_t reach = std::max(picture.width, picture.height) / 1000;  // So that it shows when the whole is in view.
  const int64_t steps = std::max({std::abs(to[0] - from[0]), std::abs(to[1] - from[1]), 1});
  for (int64_t step = 0; step <= steps; ++step) {
    const double share = static_cast<double>(step) / static_cast<double>(steps);
    const int64_t x = std::llround(from[0] + (to[0] - from[0]) * share);
    const int64_t y = std::llround(from[1] + (to[1] - from[1]) * share);
    for (int64_t row = std::max<int64_t>(y - reach, 0); row <= y + reach && row < picture.height; ++row) {
      for (int64_t column = std::max<int64_t>(x - reach, 0); column <= x + reach && column < picture.width; ++column) {
        std::copy_n(kRed, 4, &picture.rgba[static_cast<size_t>(4 * (row * picture.width + column))]);
      }
    }
  }
}

Report read(const paddle_ocr* reader, const std::string& path, const std::string& drawing) {
  Picture picture = read_picture(path);
  const paddle_image image = picture.image();
  paddle_ocr_lines* lines = nullptr;
  throw_if_failed(paddle_ocr_read(reader, &image, nullptr, &lines));
  const Lines owner(lines);

  Report report;
  report.json["lines"] = Json::array();
  for (uint32_t i = 0; i < paddle_ocr_lines_count(lines); ++i) {
    const int32_t* box = paddle_ocr_lines_box(lines, i);
    Json corners = Json::array();
    for (size_t k = 0; k < 8; k += 2) {
      corners.push_back({box[k], box[k + 1]});
      if (!drawing.empty()) draw_edge(picture, box + k, box + (k + 2) % 8);
    }
    report.text += printable(paddle_ocr_lines_text(lines, i)) + '\n';
    report.json["lines"].push_back({{"text", paddle_ocr_lines_text(lines, i)},
                                    {"score", paddle_ocr_lines_score(lines, i)},
                                    {"box", corners},
                                    {"box_score", paddle_ocr_lines_box_score(lines, i)},
                                    {"angle", paddle_ocr_lines_angle(lines, i)}});
  }
  if (!drawing.empty()) write_picture(drawing, picture);
  return report;
}

}  // namespace

Outcome ocr(const OcrOptions& options) {
  if (is_same_file(options.pictures, options.drawing)) throw Failure("--draw would overwrite the pictures");
  const Ocr reader = load(options);
  if (!is_folder(options.pictures)) {
    read(reader.get(), options.pictures, options.drawing).print(options.is_json);
    return Outcome::kSuccess;
  }
  const std::vector<std::string> files = pictures_in(options.pictures);
  if (!options.drawing.empty()) make_folder(options.drawing);
  // One file is decoded or written while another is read on the engine's threads.
  return report_on_each(files, options.is_json, options.settings.threads == 1 ? 1 : 2, [&](const std::string& file) {
    return read(reader.get(), file, options.drawing.empty() ? "" : options.drawing + '/' + name_of(file));
  });
}

}  // namespace oarlock::cli
