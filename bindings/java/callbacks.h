// What the library calls back.
#pragma once

// A paddle_stop_callback, whose context is the calling thread's JNIEnv.
static int32_t is_thread_interrupted(void* context) {
  JNIEnv* env = context;
  if ((*env)->PushLocalFrame(env, 2) != 0) return 1;
  const jclass type = (*env)->FindClass(env, "java/lang/Thread");
  const jmethodID current = type ? (*env)->GetStaticMethodID(env, type, "currentThread", "()Ljava/lang/Thread;") : NULL;
  const jmethodID ask = current ? (*env)->GetMethodID(env, type, "isInterrupted", "()Z") : NULL;
  const jobject thread = ask ? (*env)->CallStaticObjectMethod(env, type, current) : NULL;
  const int goes_on = !(*env)->ExceptionCheck(env) && !(*env)->CallBooleanMethod(env, thread, ask);
  const int has_thrown = (*env)->ExceptionCheck(env);
  (*env)->ExceptionClear(env);
  (*env)->PopLocalFrame(env, NULL);
  return has_thrown || !goes_on;
}

// A paddle_log_callback, whose context is the JavaVM. Messages from threads that are not Java's are dropped.
static void write_log(paddle_log_level level, const char* message, void* context) {
  JavaVM* machine = context;
  JNIEnv* env;
  if ((*machine)->GetEnv(machine, (void**)&env, JNI_VERSION_1_6) != JNI_OK) return;
  if ((*env)->PushLocalFrame(env, 2) == 0) {
    const jsize length = (jsize)strlen(message);
    const jclass type = (*env)->FindClass(env, "org/oarlock/EngineLog");
    const jmethodID write = type ? (*env)->GetStaticMethodID(env, type, "write", "(I[B)V") : NULL;
    const jbyteArray bytes = write ? (*env)->NewByteArray(env, length) : NULL;
    if (bytes) {
      (*env)->SetByteArrayRegion(env, bytes, 0, length, (const jbyte*)message);
      (*env)->CallStaticVoidMethod(env, type, write, (jint)level, bytes);
    }
    (*env)->PopLocalFrame(env, NULL);
  }
  (*env)->ExceptionClear(env);
}
