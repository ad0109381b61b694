// The paddle_ocr library: from pixels to lines of text, with PP-OCR models.
#ifndef PADDLE_OCR_H
#define PADDLE_OCR_H

#include <paddle/image.h>
#include <paddle/model.h>

#ifdef __cplusplus
extern "C" {
#endif

// The models of one pipeline. It is immutable, and keeps no reference to the files or buffers that it came from.
typedef struct paddle_ocr paddle_ocr;

// The lines of one picture, from top to bottom and then from left to right.
typedef struct paddle_ocr_lines paddle_ocr_lines;

// A field that is 0 takes its default.
typedef struct paddle_ocr_options {
  uint32_t struct_size;
  int32_t threads;        // As in paddle_model_options.
  const char* device;     // As in paddle_model_options.
  const char* precision;  // As in paddle_model_options.
  int32_t max_side;       // The detector sees a picture with a longer side shrunk to this. The default is 4000.
  int32_t min_side;       // It sees one with a shorter side enlarged to this, within max_side. By default none is.
  float pixel_threshold;  // A pixel is text above this probability. The default is 0.3.
  float box_threshold;    // A box needs this mean probability. The default is 0.6.
  float unclip_ratio;     // A box grows on each side by this times its area over its perimeter. The default is 1.5.
  float min_score;        // Lines with a lower score are left out. The default is 0.5; a negative one keeps them all.
  int32_t line_height;    // The height of the recogniser's input. The default is what its files say, or else 48.
  int32_t batch_size;     // This many lines of similar proportions are padded to one width. The default is 6.
} paddle_ocr_options;

// Each model is a path as for paddle_model_load. Only `recognition` is required.
// - Without `detection`, each picture is read as one line.
// - Without `orientation`, no line is taken to be upside down.
// - `dictionary` is a UTF-8 file with one character on each line, or an inference.yml. Without it, the dictionary is
//   the "character" entry of an ONNX model's metadata, or that of the model's own inference.yml.
PD_API paddle_status* PD_CALL paddle_ocr_load(const char* detection, const char* orientation, const char* recognition,
                                              const char* dictionary, const paddle_ocr_options* options,
                                              paddle_ocr** ocr);

// Opens no file. Each model is the bytes of an ONNX file or of a merged model. A buffer's name is for messages.
PD_API paddle_status* PD_CALL paddle_ocr_load_from_memory(const paddle_named_buffer* detection,
                                                          const paddle_named_buffer* orientation,
                                                          const paddle_named_buffer* recognition,
                                                          const paddle_named_buffer* dictionary,
                                                          const paddle_ocr_options* options, paddle_ocr** ocr);

// No read on this handle may be in progress. Its lines stay valid.
PD_API void PD_CALL paddle_ocr_destroy(paddle_ocr* ocr);

// Frees the scratch memory that reads leave behind, which grows with the largest picture.
PD_API void PD_CALL paddle_ocr_trim(const paddle_ocr* ocr);

// Reads a picture. Any number of threads may do so at once. `options` may be NULL; only its ways to stop a run are
// used, and they apply to the whole call.
PD_API paddle_status* PD_CALL paddle_ocr_read(const paddle_ocr* ocr, const paddle_image* image,
                                              const paddle_run_options* options, paddle_ocr_lines** lines);

PD_API void PD_CALL paddle_ocr_lines_destroy(paddle_ocr_lines* lines);

// The calls below give NULL or 0 for an index from this count on. Their pointers last as long as the lines.
PD_API uint32_t PD_CALL paddle_ocr_lines_count(const paddle_ocr_lines* lines);

// In UTF-8.
PD_API const char* PD_CALL paddle_ocr_lines_text(const paddle_ocr_lines* lines, uint32_t index);

// The mean probability of the line's characters.
PD_API float PD_CALL paddle_ocr_lines_score(const paddle_ocr_lines* lines, uint32_t index);

// Eight numbers: the x and y of four pixels of the picture, clockwise from the box's top left corner.
PD_API const int32_t* PD_CALL paddle_ocr_lines_box(const paddle_ocr_lines* lines, uint32_t index);

// The mean probability of text in the box before it grew, or 1 without a detector.
PD_API float PD_CALL paddle_ocr_lines_box_score(const paddle_ocr_lines* lines, uint32_t index);

// How far the box was turned anticlockwise to be read: 0, 90, 180 or 270 degrees.
PD_API int32_t PD_CALL paddle_ocr_lines_angle(const paddle_ocr_lines* lines, uint32_t index);

#ifdef __cplusplus
}
#endif

#endif
