package org.oarlock;

/** What models, tensors and tokens share: closing is safe from any thread, at any time, any number of times. */
abstract class NativeObject {
  // Volatile, so that reading it again in release() keeps this object from being collected before retain() is done.
  volatile Handle handle;

  final long retain() {
    return handle.retain();
  }

  final void release() {
    handle.release();
  }
}
