package org.oarlock;

import java.util.ArrayList;
import java.util.List;

/** Reads the text in pictures, with PP-OCR models. Any number of threads may use it at once. */
public final class Ocr extends NativeObject implements AutoCloseable {
  Ocr(long ocr) {
    handle = new OcrHandle(this, ocr);
  }

  /** Starts to describe the models and their settings. */
  public static OcrLoader loader() {
    return new OcrLoader();
  }

  /** The lines of a picture, from top to bottom and then from left to right. */
  public List<TextLine> read(Image image) {
    return read(image, 0);
  }

  /** The same, unless the token is cancelled. */
  public List<TextLine> read(Image image, CancelToken token) {
    long pointer = token.retain();
    try {
      return read(image, pointer);
    } finally {
      token.release();
    }
  }

  /** Frees the scratch memory that reads leave behind, which grows with the largest picture. */
  public void trim() {
    OcrJni.trim(retain());
    release();
  }

  /** Frees the models once the reads in progress have ended. */
  @Override
  public void close() {
    handle.close();
  }

  private List<TextLine> read(Image image, long token) {
    Library.checkNotInterrupted();
    long ocr = retain();
    long[] lines = {0};
    try {
      image.readWith(ocr, token, lines);
      List<TextLine> copies = new ArrayList<>();
      for (int i = 0; i < OcrJni.count(lines[0]); i++) copies.add(new TextLine(lines[0], i));
      return copies;
    } finally {
      OcrJni.destroyLines(lines[0]);
      release();
    }
  }

  private static final class OcrHandle extends Handle {
    OcrHandle(Ocr owner, long ocr) {
      super(owner, "OCR pipeline", ocr);
    }

    @Override
    void destroy() {
      OcrJni.destroy(pointer);
    }
  }
}
