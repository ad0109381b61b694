package org.oarlock;

/** The functions of ocr.c. They have a library of their own, so that a program without OCR need not carry it. */
final class OcrJni {
  private static boolean isLoaded;

  private OcrJni() {}

  static synchronized void require() {
    Library.require();
    if (!isLoaded) Library.load("paddle_ocr", "oarlock_ocr_jni");
    isLoaded = true;
  }

  static native long load(byte[][] arguments, boolean isInMemory, int[] sizes, float[] rules, long[] ocr);

  static native long read(long ocr, Object array, long arrayBytes, long offset, int[] layout, long token, long[] lines);

  static native int count(long lines);

  static native byte[] line(long lines, int index, int[] boxAndAngle, float[] scores);

  static native void destroyLines(long lines);

  static native void trim(long ocr);

  static native void destroy(long ocr);
}
