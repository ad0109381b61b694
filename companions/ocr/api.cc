// The functions of paddle/ocr.h. No exception leaves them.
#include <paddle/ocr.h>

#include <new>
#include <stdexcept>

#include "companions/ocr/error.h"
#include "companions/ocr/pipeline.h"

using namespace oarlock::ocr;
using oarlock::Error;

struct paddle_ocr {
  Pipeline pipeline;
};

struct paddle_ocr_lines {
  std::vector<Line> lines;
};

namespace {

template <class T>
T* not_null(T* pointer, const char* name) {
  if (pointer == nullptr) throw Error(PADDLE_CODE_INVALID_ARGUMENT, std::string(name) + " is NULL");
  return pointer;
}

// Sets `*result` to what `make` returns, or to NULL if that fails.
template <class Handle, class Make>
paddle_status* create(Handle** result, const char* name, const Make& make) noexcept {
  try {
    *not_null(result, name) = nullptr;
    *result = make();
    return nullptr;
  } catch (const Error& error) {
    return paddle_status_create(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return paddle_status_create(PADDLE_CODE_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return paddle_status_create(PADDLE_CODE_INTERNAL, error.what());
  }
}

std::optional<Source> source_of(const char* path) { return path ? std::optional(Source{path}) : std::nullopt; }

std::optional<Source> source_of(const paddle_named_buffer* buffer) {
  if (buffer == nullptr) return std::nullopt;
  if (buffer->size > PTRDIFF_MAX) throw std::bad_alloc();
  const auto* data = static_cast<const char*>(not_null(buffer->data, "a buffer's data"));
  return Source{buffer->name ? buffer->name : "in memory", std::string_view(data, static_cast<size_t>(buffer->size))};
}

template <class Where>
paddle_status* load(const Where* detection, const Where* orientation, const Where* recognition, const Where* dictionary,
                    const paddle_ocr_options* options, paddle_ocr** ocr) {
  return create(ocr, "ocr", [&] {
    const Sources sources = {source_of(detection), source_of(orientation),
                             source_of(not_null(recognition, "recognition")).value(), source_of(dictionary)};
    return new paddle_ocr{Pipeline(sources, Settings(options))};
  });
}

const Line* line_at(const paddle_ocr_lines* lines, uint32_t index) {
  return index < paddle_ocr_lines_count(lines) ? &lines->lines[index] : nullptr;
}

}  // namespace

paddle_status* paddle_ocr_load(const char* detection, const char* orientation, const char* recognition,
                               const char* dictionary, const paddle_ocr_options* options, paddle_ocr** ocr) {
  return load(detection, orientation, recognition, dictionary, options, ocr);
}

paddle_status* paddle_ocr_load_from_memory(const paddle_named_buffer* detection, const paddle_named_buffer* orientation,
                                           const paddle_named_buffer* recognition,
                                           const paddle_named_buffer* dictionary, const paddle_ocr_options* options,
                                           paddle_ocr** ocr) {
  return load(detection, orientation, recognition, dictionary, options, ocr);
}

void paddle_ocr_destroy(paddle_ocr* ocr) { delete ocr; }

void paddle_ocr_trim(const paddle_ocr* ocr) {
  if (ocr != nullptr) ocr->pipeline.trim();
}

paddle_status* paddle_ocr_read(const paddle_ocr* ocr, const paddle_image* image, const paddle_run_options* options,
                               paddle_ocr_lines** lines) {
  return create(lines, "lines",
                [&] { return new paddle_ocr_lines{not_null(ocr, "ocr")->pipeline.read(Picture(image), options)}; });
}

void paddle_ocr_lines_destroy(paddle_ocr_lines* lines) { delete lines; }

uint32_t paddle_ocr_lines_count(const paddle_ocr_lines* lines) {
  return lines ? static_cast<uint32_t>(lines->lines.size()) : 0;
}

const char* paddle_ocr_lines_text(const paddle_ocr_lines* lines, uint32_t index) {
  const Line* line = line_at(lines, index);
  return line ? line->reading.text.c_str() : nullptr;
}

float paddle_ocr_lines_score(const paddle_ocr_lines* lines, uint32_t index) {
  const Line* line = line_at(lines, index);
  return line ? line->reading.score : 0;
}

const int32_t* paddle_ocr_lines_box(const paddle_ocr_lines* lines, uint32_t index) {
  const Line* line = line_at(lines, index);
  return line ? line->box.data() : nullptr;
}

float paddle_ocr_lines_box_score(const paddle_ocr_lines* lines, uint32_t index) {
  const Line* line = line_at(lines, index);
  return line ? line->box_score : 0;
}

int32_t paddle_ocr_lines_angle(const paddle_ocr_lines* lines, uint32_t index) {
  const Line* line = line_at(lines, index);
  return line ? line->angle : 0;
}
