// `oarlock ocr`.
#pragma once

#include <paddle/ocr.h>

#include <string>

#include "cli/outcome.h"

namespace oarlock::cli {

// An empty path is one that was not given.
struct OcrOptions {
  std::string pictures;  // A file or a folder.
  std::string detection;
  std::string orientation;
  std::string recognition;
  std::string dictionary;
  std::string drawing;  // A file for a file, and a folder for a folder.
  std::string device = "cpu";
  std::string precision = "fp32";
  paddle_ocr_options settings = {sizeof(paddle_ocr_options)};
  bool is_one_line = false;
  bool is_json = false;
};

Outcome ocr(const OcrOptions& options);

}  // namespace oarlock::cli
