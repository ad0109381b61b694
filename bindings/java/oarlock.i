// SWIG makes the JNI library and the package-private class Capi from this. Every pointer is a long.
%module Capi

%{
#include <paddle/capi.h>
#include <stdlib.h>
#include <string.h>

// Most arrays fit on the stack.
enum { kOnStack = 16 };

static void* room_for(JNIEnv* env, jsize count, size_t size, void* stack) {
  void* room = count <= kOnStack ? stack : calloc((size_t)count, size);
  if (!room) SWIG_JavaThrowException(env, SWIG_JavaOutOfMemoryError, "out of native memory");
  return room;
}
%}

%pragma(java) jniclassclassmodifiers = "final class"
%pragma(java) moduleclassmodifiers = "final class"
%typemap(javainterfacemodifiers) SWIGTYPE "interface"
%pragma(java) constantsmodifiers = "interface"
%javaconst(1);
%include <enumsimple.swg>
#define PD_API
#define PD_CALL

%apply int { int32_t, uint32_t };
%apply long long { int64_t, uint64_t };

%define JAVA_TYPE(pattern, jni_type, java_type)
%typemap(jni) pattern "jni_type"
%typemap(jtype) pattern "java_type"
%typemap(jstype) pattern "java_type"
%typemap(javain) pattern "$javainput"
%typemap(javaout) pattern { return $jnicall; }
%enddef

JAVA_TYPE(SWIGTYPE*, jlong, long)
%typemap(in) SWIGTYPE* "$1 = ($1_ltype)(intptr_t)$input;"
%typemap(out) SWIGTYPE* "$result = (jlong)(intptr_t)$1;"

// JNI's own strings are not UTF-8 beyond the basic plane, so text crosses as bytes.
%typemap(jni) const char* "jbyteArray"
%typemap(jtype) const char* "byte[]"
%typemap(javain) const char* "Library.encode($javainput)"
%typemap(javaout) const char* { return Library.decode($jnicall); }
%typemap(in) const char* {
  $1 = $input ? (char*)(*jenv)->GetByteArrayElements(jenv, $input, NULL) : NULL;
  if ($input && !$1) return $null;
}
%typemap(freearg) const char* "if ($1) (*jenv)->ReleaseByteArrayElements(jenv, $input, (jbyte*)$1, JNI_ABORT);"
%typemap(out) const char* {
  const jsize length = $1 ? (jsize)strlen($1) : 0;
  $result = (*jenv)->NewByteArray(jenv, length);
  if ($result) (*jenv)->SetByteArrayRegion(jenv, $result, 0, length, (const jbyte*)$1);
}

JAVA_TYPE(const int64_t* shape, jlongArray, long[])
%typemap(in) const int64_t* shape {
  $1 = (int64_t*)(*jenv)->GetLongArrayElements(jenv, $input, NULL);
  if (!$1) return $null;
}
%typemap(freearg) const int64_t* shape "(*jenv)->ReleaseLongArrayElements(jenv, $input, (jlong*)$1, JNI_ABORT);"

%apply const int64_t* shape { const int64_t* sizes, const int64_t* limits };

// An array of pointers, or an output pointer, is a long[]. Pointers are narrower than that on 32-bit platforms.
JAVA_TYPE(void** POINTERS, jlongArray, long[])
%typemap(in) void** POINTERS (jsize count, jlong* wide, jlong stack[2 * kOnStack]) {
  count = (*jenv)->GetArrayLength(jenv, $input);
  if (!(wide = room_for(jenv, count, 2 * sizeof(jlong), stack))) return $null;
  (*jenv)->GetLongArrayRegion(jenv, $input, 0, count, wide);
  $1 = ($1_ltype)(wide + count);
  for (jsize i = 0; i < count; ++i) $1[i] = (void*)(intptr_t)wide[i];
}
%typemap(freearg) void** POINTERS "if (wide$argnum != stack$argnum) free(wide$argnum);"
%apply void** POINTERS { const paddle_tensor* const*, const char* const*, const void* const* };
%typemap(argout) void** POINTERS {
  for (jsize i = 0; i < count$argnum; ++i) wide$argnum[i] = (jlong)(intptr_t)$1[i];
  (*jenv)->SetLongArrayRegion(jenv, $input, 0, count$argnum, wide$argnum);
}
%apply void** POINTERS { paddle_tensor**, paddle_model**, paddle_steps**, paddle_cancel_token** };

%typemap(in, numinputs = 0) JNIEnv* "$1 = jenv;"

// The calls that take structs are reached through flat.h.
%rename("$ignore", %$isclass) "";
%rename("$ignore", regextarget = 1) "^paddle_(session_.*|model_(load|run|find|for_each).*|image_to_tensor)$";

%include "paddle/version.h"
%include "paddle/status.h"
%include "paddle/tensor.h"
%include "paddle/steps.h"
%include "paddle/model.h"
%include "paddle/image.h"
%constant const char* PADDLE_VERSION = OARLOCK_VERSION;

%{
#include "callbacks.h"
#include "flat.h"
%}
%include "flat.h"
