// A Caffe classifier on a phone, in two steps. On your computer:
//
//     oarlock merge mobilenet_deploy.prototxt mobilenet.caffemodel -o mobilenet.merged
//
// Then ship that one file, and hand classify() the pixels of a camera frame or a bitmap. This program reads them from
// a file of raw RGBA bytes instead:
//
//     phone mobilenet mobilenet.merged frame.rgba 640 480
#include <paddle/capi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// How a network wants its pictures. Caffe's files do not say; its authors do.
typedef struct {
  const char* name;
  int channels;
  int side;
  float mean[3];  // Blue, green, red.
  float scale;
} Recipe;

static const Recipe kRecipes[] = {
    {"mobilenet", 3, 224, {103.94f, 116.78f, 123.68f}, 0.017f},
    {"lenet", 1, 28, {0, 0, 0}, 1 / 256.0f},
};

static void stop(const char* what, const char* detail) {
  fprintf(stderr, "phone: %s%s\n", what, detail);
  exit(1);
}

static void check(paddle_error error) {
  if (error != kPD_NO_ERROR) stop(paddle_error_message(), "");
}

static void check_status(const paddle_status* status) {
  if (status != NULL) stop(paddle_status_message(status), "");
}

// Resizes and normalises the picture straight into a matrix of one row.
static paddle_matrix to_input(const Recipe* recipe, const void* rgba, int width, int height) {
  const int64_t shape[] = {1, recipe->channels, recipe->side, recipe->side};
  const uint64_t count = (uint64_t)(shape[1] * shape[2] * shape[3]);
  paddle_matrix input = paddle_matrix_create(1, count, false);
  paddle_real* row = NULL;
  check(paddle_matrix_get_row(input, 0, &row));

  const paddle_image image = {sizeof image, PADDLE_PIXEL_FORMAT_RGBA, rgba, width, height, 0};
  paddle_image_options options = {.struct_size = sizeof options, .channel_order = PADDLE_CHANNEL_ORDER_BGR};
  for (int channel = 0; channel < 3; ++channel) {
    options.mean[channel] = recipe->mean[channel];
    options.scale[channel] = recipe->scale;
  }
  paddle_tensor* view = NULL;
  check_status(paddle_tensor_wrap(PADDLE_DTYPE_FLOAT32, shape, 4, row, count * sizeof *row, PADDLE_MEMORY_HOST, &view));
  check_status(paddle_image_to_tensor(&image, &options, view, 0, NULL));
  paddle_tensor_destroy(view);
  return input;
}

// Prints the five likeliest classes, each with its probability.
static void classify(paddle_gradient_machine machine, const Recipe* recipe, const void* rgba, int width, int height) {
  paddle_matrix input = to_input(recipe, rgba, width, height);
  paddle_matrix output = paddle_matrix_create_none();
  paddle_arguments inputs = paddle_arguments_create_none();
  paddle_arguments outputs = paddle_arguments_create_none();
  check(paddle_arguments_resize(inputs, 1));
  check(paddle_arguments_set_value(inputs, 0, input));
  check(paddle_gradient_machine_forward(machine, inputs, outputs, false));
  check(paddle_arguments_get_value(outputs, 0, output));

  uint64_t classes = 0;
  paddle_real* probabilities = NULL;
  check(paddle_matrix_get_shape(output, NULL, &classes));
  check(paddle_matrix_get_row(output, 0, &probabilities));
  for (uint64_t place = 0; place < 5 && place < classes; ++place) {
    size_t best = 0;
    for (size_t i = 1; i < classes; ++i) best = probabilities[i] > probabilities[best] ? i : best;
    printf("%d %g\n", (int)best, probabilities[best]);
    probabilities[best] = -1;
  }
  paddle_arguments_destroy(outputs);
  paddle_arguments_destroy(inputs);
  paddle_matrix_destroy(output);
  paddle_matrix_destroy(input);
}

// An app would read its assets here.
static void* read_file(const char* path, size_t* size) {
  FILE* file = fopen(path, "rb");
  const long length = file != NULL && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
  if (length <= 0 || fseek(file, 0, SEEK_SET) != 0) stop("cannot read ", path);
  *size = (size_t)length;
  void* bytes = malloc(*size);
  if (bytes == NULL || fread(bytes, 1, *size, file) != *size) stop("cannot read ", path);
  fclose(file);
  return bytes;
}

int main(int argc, char** argv) {
  const Recipe* recipe = NULL;
  for (size_t i = 0; argc == 6 && i < sizeof kRecipes / sizeof *kRecipes; ++i) {
    if (strcmp(argv[1], kRecipes[i].name) == 0) recipe = &kRecipes[i];
  }
  if (recipe == NULL) stop("usage: phone mobilenet|lenet MODEL.merged PIXELS.rgba WIDTH HEIGHT", "");

  size_t size = 0;
  void* model = read_file(argv[2], &size);
  paddle_gradient_machine machine = NULL;
  check(paddle_gradient_machine_create_for_inference_with_parameters(&machine, model, size));
  free(model);

  void* rgba = read_file(argv[3], &size);
  const int width = (int)strtol(argv[4], NULL, 10);
  const int height = (int)strtol(argv[5], NULL, 10);
  if (width <= 0 || height <= 0 || (uint64_t)width * (uint64_t)height * 4 != size)
    stop("the size does not fit ", argv[3]);
  classify(machine, recipe, rgba, width, height);
  free(rgba);
  paddle_gradient_machine_destroy(machine);
  return 0;
}
