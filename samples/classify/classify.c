// Reads the digit in a PNG file, with a model that is compiled into the program:  classify PICTURE.png
#include <paddle/capi.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>

enum { kSide = 28, kDigits = 10 };

static unsigned char merged_model[] = {
#include "digits.inc"  // The bytes of digits.merged.
};

static void fail(const char* cause) {
  fprintf(stderr, "classify: %s\n", cause);
  exit(1);
}

// The legacy calls return a code, and the others a status.
static void check(paddle_error error) {
  if (error != kPD_NO_ERROR) fail(paddle_error_message());
}

static void check_status(paddle_status* status) {
  if (status != NULL) fail(paddle_status_message(status));
}

// Resizes the picture to kSide x kSide grey values from 0 to 1.
static void read_picture(const char* path, float* values) {
  png_image png = {.version = PNG_IMAGE_VERSION};
  if (!png_image_begin_read_from_file(&png, path)) fail(png.message);
  png.format = PNG_FORMAT_RGB;
  const png_color paper = {255, 255, 255};
  void* pixels = calloc(png.height, PNG_IMAGE_ROW_STRIDE(png));
  if (pixels == NULL) fail("the picture is too large");
  if (!png_image_finish_read(&png, &paper, pixels, 0, NULL)) fail(png.message);

  const paddle_image image = {sizeof image, PADDLE_PIXEL_FORMAT_RGB, pixels, (int32_t)png.width, (int32_t)png.height};
  const paddle_image_options options = {sizeof options, .filter = PADDLE_FILTER_ANTIALIAS, .scale = {1 / 255.0f}};
  const int64_t shape[] = {1, 1, kSide, kSide};
  paddle_tensor* tensor;
  check_status(paddle_tensor_wrap(PADDLE_DTYPE_FLOAT32, shape, 4, values, sizeof(float[kSide][kSide]),
                                  PADDLE_MEMORY_HOST, &tensor));
  check_status(paddle_image_to_tensor(&image, &options, tensor, 0, NULL));
  paddle_tensor_destroy(tensor);
  free(pixels);
}

int main(int argc, char** argv) {
  if (argc != 2) fail("give the path of one PNG file");
  paddle_gradient_machine machine;
  check(paddle_init(0, NULL));
  check(paddle_gradient_machine_create_for_inference_with_parameters(&machine, merged_model, sizeof merged_model));

  paddle_matrix matrix = paddle_matrix_create(1, kSide * kSide, false);
  paddle_arguments inputs = paddle_arguments_create_none();
  paddle_arguments outputs = paddle_arguments_create_none();
  float* row;
  check(paddle_matrix_get_row(matrix, 0, &row));
  read_picture(argv[1], row);
  check(paddle_arguments_resize(inputs, 1));
  check(paddle_arguments_set_value(inputs, 0, matrix));

  check(paddle_gradient_machine_forward(machine, inputs, outputs, false));

  check(paddle_arguments_get_value(outputs, 0, matrix));
  check(paddle_matrix_get_row(matrix, 0, &row));
  int best = 0;
  for (int digit = 1; digit < kDigits; ++digit) {
    if (row[digit] > row[best]) best = digit;
  }
  printf("%s shows a %d (probability %.3f)\n", argv[1], best, row[best]);

  paddle_matrix_destroy(matrix);
  paddle_arguments_destroy(inputs);
  paddle_arguments_destroy(outputs);
  paddle_gradient_machine_destroy(machine);
  return 0;
}
