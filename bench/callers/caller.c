#include "caller.h"

#include <paddle/capi.h>

static paddle_model* model;
static paddle_tensor *input, *kept, *batch;
static paddle_image image;

static paddle_model* open_model(void) {
  const paddle_model_options options = {.struct_size = sizeof options, .threads = 1};
  paddle_model* opened = NULL;
  require(!paddle_model_load(model_path, NULL, &options, &opened));
  return opened;
}

static paddle_tensor* wrap(float* array, const int64_t* shape) {
  paddle_tensor* tensor = NULL;
  const uint64_t bytes = sizeof(float) * (uint64_t)shape[1];
  require(!paddle_tensor_wrap(PADDLE_DTYPE_FLOAT32, shape, 2, array, bytes, PADDLE_MEMORY_HOST, &tensor));
  return tensor;
}

static void run(const paddle_tensor* x, paddle_tensor** y) { require(!paddle_model_run(model, &x, 1, y, 1, NULL)); }

static void run_same(void) { run(input, &kept); }

static void run_new(void) {
  paddle_tensor* output = NULL;
  run(input, &output);
  paddle_tensor_destroy(output);
}

static void run_arrays(void) {
  paddle_tensor* x = wrap(from, paddle_tensor_shape(input));
  paddle_tensor* y = wrap(to, paddle_tensor_shape(kept));
  run(x, &y);
  paddle_tensor_destroy(x);
  paddle_tensor_destroy(y);
}

static void load(void) { paddle_model_destroy(open_model()); }

static void picture(void) { require(!paddle_image_to_tensor(&image, NULL, batch, 0, NULL)); }

int main(int argc, char** argv) {
  read_arguments(argc, argv);
  model = open_model();
  input = wrap(from, (int64_t[]){1, width});
  run_same();
  const int height = picture_width * 3 / 4;
  image = (paddle_image){sizeof image,
                         PADDLE_PIXEL_FORMAT_RGB,
                         filled(3 * (size_t)picture_width * (size_t)height),
                         picture_width,
                         height,
                         0};
  require(!paddle_tensor_create(PADDLE_DTYPE_FLOAT32, (int64_t[]){1, 3, side, side}, 4, &batch));
  return serve((feature[]){
      {"same", run_same}, {"new", run_new}, {"arrays", run_arrays}, {"load", load}, {"picture", picture}, {0}});
}
