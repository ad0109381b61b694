// The C API's structs as plain arguments, so that each costs Java one call. Only the SWIG wrapper includes this.
#pragma once

static jobject view_memory(JNIEnv* env, void* data, int64_t size) {
  return (*env)->NewDirectByteBuffer(env, data, size);
}

static void* address_of(JNIEnv* env, jobject direct_buffer) {
  return (*env)->GetDirectBufferAddress(env, direct_buffer);
}

static int64_t axis_at(const int64_t* axes, int32_t index) { return axes[index]; }

// `array` is a primitive array of the tensor's size.
static void copy_array(JNIEnv* env, jobject array, paddle_tensor* tensor, int32_t is_inward) {
  const size_t size = (size_t)paddle_tensor_element_count(tensor) * paddle_dtype_size(paddle_tensor_dtype(tensor));
  void* elements = (*env)->GetPrimitiveArrayCritical(env, array, NULL);
  if (!elements) return;
  is_inward ? memcpy(paddle_tensor_data(tensor), elements, size) : memcpy(elements, paddle_tensor_data(tensor), size);
  (*env)->ReleasePrimitiveArrayCritical(env, array, elements, is_inward ? JNI_ABORT : 0);
}

// Buffer 0 is the graph, 1 the weights, and the rest are named. With a path there are none. `limits` are in
// the order of paddle_model_options.
static paddle_status* load_model(JNIEnv* env, const char* path, const char* weights_path, const void* const* buffers,
                                 const int64_t* sizes, const char* const* names, uint32_t name_count, int32_t threads,
                                 const char* device, const char* precision, const char* const* outputs,
                                 uint32_t output_count, const char* const* inputs, uint32_t input_count,
                                 const char* const* fp32_layers, uint32_t fp32_layer_count, const int64_t* limits,
                                 const paddle_cancel_token* token, int32_t timeout_ms, paddle_model** model) {
  const paddle_model_options options = {sizeof options,
                                        threads,
                                        device,
                                        precision,
                                        outputs,
                                        output_count,
                                        inputs,
                                        input_count,
                                        fp32_layers,
                                        fp32_layer_count,
                                        (uint64_t)limits[0],
                                        (uint64_t)limits[1],
                                        (uint64_t)limits[2],
                                        (uint64_t)limits[3],
                                        (uint64_t)limits[4],
                                        token,
                                        is_thread_interrupted,
                                        env,
                                        timeout_ms};
  if (path) return paddle_model_load(path, weights_path, &options, model);
  paddle_named_buffer stack[kOnStack];
  paddle_named_buffer* named = room_for(env, (jsize)name_count, sizeof *named, stack);
  if (!named) return NULL;
  for (uint32_t i = 0; i < name_count; ++i)
    named[i] = (paddle_named_buffer){(uint64_t)sizes[i + 2], names[i], buffers[i + 2]};
  paddle_status* status = paddle_model_load_from_memory(buffers[0], (uint64_t)sizes[0], buffers[1], (uint64_t)sizes[1],
                                                        named, name_count, &options, model);
  if (named != stack) free(named);
  return status;
}

static paddle_status* forward_log(JNIEnv* env, int32_t is_wanted, int32_t least_level) {
  JavaVM* machine = NULL;
  (*env)->GetJavaVM(env, &machine);
  return paddle_set_log_callback(is_wanted && machine ? write_log : NULL, machine, least_level);
}

// Only its error is of use: Java knows the names.
static paddle_status* find_input(const paddle_model* model, const char* name) {
  uint32_t index;
  return paddle_model_find_input(model, name, &index);
}

// `tensors` holds the inputs, and then the outputs.
static paddle_status* run_model(JNIEnv* env, const paddle_model* model, paddle_tensor** tensors, uint32_t input_count,
                                uint32_t output_count, const paddle_cancel_token* token, int32_t timeout_ms,
                                paddle_steps* profile) {
  const paddle_run_options options = {
      sizeof options, PADDLE_MEMORY_HOST, token, profile, NULL, 0, is_thread_interrupted, env, timeout_ms};
  return paddle_model_run(model, (const paddle_tensor* const*)tensors, input_count, tensors + input_count, output_count,
                          &options);
}

// The top row is at `offset` in `array`, or at the address `offset` if that is null. `settings` and `values` hold the
// integer and the float fields of paddle_image_options, in order. The mapping is written to the start of `values`.
static paddle_status* image_to_tensor(JNIEnv* env, jobject array, int64_t offset, int32_t format, int32_t width,
                                      int32_t height, int32_t stride, jintArray settings, jfloatArray values,
                                      paddle_tensor* batch, uint32_t slot) {
  jint s[8];
  jfloat v[9];
  (*env)->GetIntArrayRegion(env, settings, 0, 8, s);
  (*env)->GetFloatArrayRegion(env, values, 0, 9, v);
  const paddle_image_options options = {
      sizeof options,    s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7], {v[0], v[1], v[2]}, {v[3], v[4], v[5]},
      {v[6], v[7], v[8]}};
  void* held = array ? (*env)->GetPrimitiveArrayCritical(env, array, NULL) : NULL;
  if (array && !held) return NULL;
  const paddle_image image = {sizeof image, format, (void*)((uintptr_t)held + (uintptr_t)offset),
                              width,        height, stride};
  paddle_image_mapping mapping = {sizeof mapping, 0, 0, 0, 0};
  paddle_status* status = paddle_image_to_tensor(&image, &options, batch, slot, &mapping);
  if (held) (*env)->ReleasePrimitiveArrayCritical(env, array, held, JNI_ABORT);
  const jfloat numbers[] = {mapping.scale_x, mapping.scale_y, mapping.offset_x, mapping.offset_y};
  (*env)->SetFloatArrayRegion(env, values, 0, 4, numbers);
  return status;
}
