// The native methods of OcrJni.java. Every pointer is a long, and each call that can fail returns its status.
#include <jni.h>
#include <paddle/log.h>
#include <paddle/ocr.h>
#include <stdlib.h>
#include <string.h>

#include "callbacks.h"

#define METHOD(type, name) JNIEXPORT type JNICALL Java_org_oarlock_OcrJni_##name

enum { kSources = 4, kDevice = 4, kPrecision = 5, kArguments = 6 };

static void* pointer_of(jlong value) { return (void*)(intptr_t)value; }

static jlong hand_over(JNIEnv* env, paddle_status* status, void* made, jlongArray result) {
  const jlong value = (jlong)(intptr_t)made;
  (*env)->SetLongArrayRegion(env, result, 0, 1, &value);
  return (jlong)(intptr_t)status;
}

static paddle_status* load(const paddle_named_buffer* given, jboolean is_in_memory, const jint* sizes,
                           const jfloat* rules, paddle_ocr** ocr) {
  const paddle_ocr_options options = {.struct_size = sizeof options,
                                      .threads = sizes[0],
                                      .device = given[kDevice].data,
                                      .precision = given[kPrecision].data,
                                      .max_side = sizes[1],
                                      .min_side = sizes[2],
                                      .pixel_threshold = rules[0],
                                      .box_threshold = rules[1],
                                      .unclip_ratio = rules[2],
                                      .min_score = rules[3],
                                      .line_height = sizes[3],
                                      .batch_size = sizes[4]};
  if (!is_in_memory) return paddle_ocr_load(given[0].data, given[1].data, given[2].data, given[3].data, &options, ocr);
  const paddle_named_buffer* sources[kSources];
  for (int i = 0; i < kSources; ++i) sources[i] = given[i].data ? &given[i] : NULL;
  return paddle_ocr_load_from_memory(sources[0], sources[1], sources[2], sources[3], &options, ocr);
}

// `arguments` holds the three models, the dictionary, the device and the precision.
METHOD(jlong, load)
(JNIEnv* env, jclass type, jobjectArray arguments, jboolean is_in_memory, jintArray sizes, jfloatArray rules,
 jlongArray result) {
  jint integers[5];
  jfloat floats[4];
  (*env)->GetIntArrayRegion(env, sizes, 0, 5, integers);
  (*env)->GetFloatArrayRegion(env, rules, 0, 4, floats);
  jbyteArray arrays[kArguments] = {NULL};
  paddle_named_buffer given[kArguments] = {{0}};
  for (int i = 0; i < kArguments && !(*env)->ExceptionCheck(env); ++i) {
    arrays[i] = (*env)->GetObjectArrayElement(env, arguments, i);
    if (!arrays[i]) continue;
    given[i].size = (uint64_t)(*env)->GetArrayLength(env, arrays[i]);
    given[i].data = (*env)->GetByteArrayElements(env, arrays[i], NULL);
  }
  const jboolean has_thrown = (*env)->ExceptionCheck(env);
  paddle_ocr* ocr = NULL;
  paddle_status* status = has_thrown ? NULL : load(given, is_in_memory, integers, floats, &ocr);
  for (int i = 0; i < kArguments; ++i) {
    if (given[i].data) (*env)->ReleaseByteArrayElements(env, arrays[i], (jbyte*)given[i].data, JNI_ABORT);
  }
  return has_thrown ? 0 : hand_over(env, status, ocr, result);
}

// The top row is at `offset` in `array`, or at the address `offset` if that is null. `layout` holds the format, width,
// height and stride.
METHOD(jlong, read)
(JNIEnv* env, jclass type, jlong ocr, jobject array, jlong array_bytes, jlong offset, jintArray layout, jlong token,
 jlongArray result) {
  jint numbers[4];
  (*env)->GetIntArrayRegion(env, layout, 0, 4, numbers);
  // A copy, because holding the array for a whole read would stall the collector.
  void* copy = array ? malloc((size_t)array_bytes + 1) : NULL;
  if (array) {
    void* held = copy ? (*env)->GetPrimitiveArrayCritical(env, array, NULL) : NULL;
    if (!held) {
      free(copy);
      return (jlong)(intptr_t)paddle_status_create(PADDLE_CODE_OUT_OF_MEMORY, "out of memory");
    }
    memcpy(copy, held, (size_t)array_bytes);
    (*env)->ReleasePrimitiveArrayCritical(env, array, held, JNI_ABORT);
  }
  const void* top_row = pointer_of((jlong)(intptr_t)copy + offset);
  const paddle_image image = {sizeof image, numbers[0], top_row, numbers[1], numbers[2], numbers[3]};
  const paddle_run_options options = {.struct_size = sizeof options,
                                      .cancel_token = pointer_of(token),
                                      .should_stop = is_thread_interrupted,
                                      .should_stop_context = env};
  paddle_ocr_lines* lines = NULL;
  paddle_status* status = paddle_ocr_read(pointer_of(ocr), &image, &options, &lines);
  free(copy);
  return hand_over(env, status, lines, result);
}

METHOD(jint, count)(JNIEnv* env, jclass type, jlong lines) { return (jint)paddle_ocr_lines_count(pointer_of(lines)); }

// Returns the text as UTF-8.
METHOD(jbyteArray, line)
(JNIEnv* env, jclass type, jlong pointer, jint position, jintArray box_and_angle, jfloatArray scores) {
  const paddle_ocr_lines* lines = pointer_of(pointer);
  const uint32_t index = (uint32_t)position;
  const jint angle = paddle_ocr_lines_angle(lines, index);
  const jfloat both[] = {paddle_ocr_lines_score(lines, index), paddle_ocr_lines_box_score(lines, index)};
  (*env)->SetIntArrayRegion(env, box_and_angle, 0, 8, (const jint*)paddle_ocr_lines_box(lines, index));
  (*env)->SetIntArrayRegion(env, box_and_angle, 8, 1, &angle);
  (*env)->SetFloatArrayRegion(env, scores, 0, 2, both);
  const char* text = paddle_ocr_lines_text(lines, index);
  const jsize length = (jsize)strlen(text);
  jbyteArray bytes = (*env)->NewByteArray(env, length);
  if (bytes) (*env)->SetByteArrayRegion(env, bytes, 0, length, (const jbyte*)text);
  return bytes;
}

METHOD(void, destroyLines)(JNIEnv* env, jclass type, jlong lines) { paddle_ocr_lines_destroy(pointer_of(lines)); }

METHOD(void, trim)(JNIEnv* env, jclass type, jlong ocr) { paddle_ocr_trim(pointer_of(ocr)); }

METHOD(void, destroy)(JNIEnv* env, jclass type, jlong ocr) { paddle_ocr_destroy(pointer_of(ocr)); }
