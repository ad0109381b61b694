// Answers the requests of cases.py through the C API. The table is small, so the limits are fixed.
#include <paddle/capi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kMost = 16 };

// Cuts `text` in place. Empty text has no parts.
static uint32_t split(char* text, char separator, char** parts) {
  uint32_t count = 0;
  for (char* next = *text ? text : NULL; next;) {
    parts[count++] = next;
    next = strchr(next, separator);
    if (next) *next++ = '\0';
  }
  return count;
}

static uint32_t read_numbers(char* text, double* numbers) {
  char* parts[kMost];
  const uint32_t count = split(text, ',', parts);
  for (uint32_t i = 0; i < count; ++i) numbers[i] = atof(parts[i]);
  return count;
}

// Decodes in place, and returns the size.
static size_t read_hex(char* text) {
  const size_t size = strlen(text) / 2;
  for (size_t i = 0; i < size; ++i) {
    const char digits[] = {text[2 * i], text[2 * i + 1], '\0'};
    text[i] = (char)strtol(digits, NULL, 16);
  }
  return size;
}

static void write_hex(const void* data, size_t size) {
  for (size_t i = 0; i < size; ++i) printf("%02x", ((const unsigned char*)data)[i]);
}

// Leaves the tensor's name in `text`.
static paddle_tensor* read_tensor(char* text) {
  char* parts[4];
  double axes[kMost];
  int64_t shape[kMost];
  paddle_tensor* tensor;
  split(text, '|', parts);
  const uint32_t rank = read_numbers(parts[2], axes);
  for (uint32_t i = 0; i < rank; ++i) shape[i] = (int64_t)axes[i];
  if (paddle_tensor_create(atoi(parts[1]), shape, rank, &tensor)) abort();
  memcpy(paddle_tensor_data(tensor), parts[3], read_hex(parts[3]));
  return tensor;
}

static void write_tensor(const char* name, const paddle_tensor* tensor) {
  const paddle_dtype dtype = paddle_tensor_dtype(tensor);
  printf("%s|%d|", name, dtype);
  for (uint32_t i = 0; i < paddle_tensor_rank(tensor); ++i) printf("%d,", (int)paddle_tensor_shape(tensor)[i]);
  printf("|");
  write_hex(paddle_tensor_data(tensor), (size_t)paddle_tensor_element_count(tensor) * paddle_dtype_size(dtype));
  printf(";");
}

static paddle_status* load(char** fields, paddle_model** model) {
  char* wanted[kMost];
  paddle_model_options options = {sizeof options};
  options.device = fields[3];
  options.outputs = (const char* const*)wanted;
  options.output_count = split(fields[4], ';', wanted);
  if (strcmp(fields[0], "path") == 0)
    return paddle_model_load(fields[1], *fields[2] ? fields[2] : NULL, &options, model);
  if (strcmp(fields[0], "merge") == 0) {
    paddle_status* status = paddle_model_merge(fields[1], NULL, fields[2]);
    return status ? status : paddle_model_load(fields[2], NULL, &options, model);
  }
  char* items[kMost];
  paddle_named_buffer named[kMost];
  const uint32_t count = split(fields[2], ';', items);
  for (uint32_t i = 0; i < count; ++i) {
    char* parts[2];
    split(items[i], '|', parts);
    named[i] = (paddle_named_buffer){read_hex(parts[1]), parts[0], parts[1]};
  }
  return paddle_model_load_from_memory(fields[1], read_hex(fields[1]), NULL, 0, named, count, &options, model);
}

static paddle_status* run(char** fields) {
  paddle_model* model = NULL;
  paddle_tensor* inputs[kMost] = {NULL};
  paddle_tensor* outputs[kMost] = {NULL};
  char* items[kMost];
  paddle_status* status = load(fields, &model);
  for (uint32_t i = 0, count = split(fields[5], ';', items); i < count && !status; ++i) {
    paddle_tensor* tensor = read_tensor(items[i]);
    uint32_t index = kMost - 1;
    status = paddle_model_find_input(model, items[i], &index);
    inputs[index] = tensor;
  }
  const uint32_t output_count = paddle_model_output_count(model);
  if (!status) {
    status = paddle_model_run(model, (const paddle_tensor* const*)inputs, paddle_model_input_count(model), outputs,
                              output_count, NULL);
  }
  if (!status) {
    printf("ok\t");
    for (uint32_t i = 0; i < output_count; ++i)
      write_tensor(paddle_tensor_info_name(paddle_model_output(model, i)), outputs[i]);
  }
  paddle_model_destroy(model);
  for (int i = 0; i < kMost; ++i) {
    paddle_tensor_destroy(inputs[i]);
    paddle_tensor_destroy(outputs[i]);
  }
  return status;
}

static paddle_status* convert_image(char** fields) {
  double p[kMost], s[kMost], values[kMost];
  read_hex(fields[1]);
  read_numbers(fields[2], p);
  read_numbers(fields[3], s);
  read_numbers(fields[4], values);
  const char* top_row = fields[1] + (p[3] < 0 ? (size_t)(-p[3] * (p[2] - 1)) : 0);
  const paddle_image image = {sizeof image, (int)p[0], top_row, (int)p[1], (int)p[2], (int)p[3]};
  paddle_image_options options = {sizeof options, (int)s[0], (int)s[1], (int)s[2], (int)s[3],
                                  (int)s[4],      (int)s[5], (int)s[6], (int)s[7]};
  for (int c = 0; c < 3; ++c) {
    options.mean[c] = (float)values[c];
    options.scale[c] = (float)values[3 + c];
    options.pad[c] = (float)values[6 + c];
  }
  paddle_tensor* batch = read_tensor(fields[5]);
  paddle_image_mapping mapping = {sizeof mapping};
  paddle_status* status = paddle_image_to_tensor(&image, &options, batch, (uint32_t)p[4], &mapping);
  if (!status) {
    const float numbers[] = {mapping.scale_x, mapping.scale_y, mapping.offset_x, mapping.offset_y};
    printf("ok\t");
    write_tensor("batch", batch);
    printf("mapping|0|4|");
    write_hex(numbers, sizeof numbers);
  }
  paddle_tensor_destroy(batch);
  return status;
}

int main(void) {
  static const char* const kCodes[] = {
      "",       "InvalidArgument", "Io",       "InvalidModel",    "Unsupported", "OutOfMemory",
      "Device", "Cancelled",       "Internal", "DeadlineExceeded"};
  static char line[1 << 16];
  while (fgets(line, sizeof line, stdin)) {
    char* fields[kMost];
    line[strcspn(line, "\n")] = '\0';
    split(line, '\t', fields);
    paddle_status* status = strcmp(fields[0], "image") == 0 ? convert_image(fields) : run(fields);
    if (status) {
      printf("error\t%s\t", kCodes[paddle_status_code(status)]);
      write_hex(paddle_status_message(status), strlen(paddle_status_message(status)));
      paddle_status_destroy(status);
    }
    printf("\n");
  }
  return 0;
}
