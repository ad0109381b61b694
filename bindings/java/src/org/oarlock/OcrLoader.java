package org.oarlock;

import static org.oarlock.Library.encode;

/** The settings of an {@link Ocr}. A number that is 0 takes its default. */
public final class OcrLoader {
  // The integer and the float fields of paddle_ocr_options, in order.
  private final int[] sizes = new int[5];
  private final float[] rules = new float[4];
  private String device = "cpu";
  private String precision = "fp32";

  OcrLoader() {}

  /** The most that one read uses. The default is the cores that this process may use. */
  public OcrLoader threads(int threads) {
    sizes[0] = threads;
    return this;
  }

  /** As for a model. */
  public OcrLoader device(String device) {
    this.device = device;
    return this;
  }

  /** As for a model. */
  public OcrLoader precision(String precision) {
    this.precision = precision;
    return this;
  }

  /** The detector sees a picture with a longer side shrunk to this. The default is 4000. */
  public OcrLoader maxSide(int maxSide) {
    sizes[1] = maxSide;
    return this;
  }

  /** It sees one with a shorter side enlarged to this. By default none is. */
  public OcrLoader minSide(int minSide) {
    sizes[2] = minSide;
    return this;
  }

  /** A pixel is text above this probability. The default is 0.3. */
  public OcrLoader pixelThreshold(float pixelThreshold) {
    rules[0] = pixelThreshold;
    return this;
  }

  /** A box needs this mean probability. The default is 0.6. */
  public OcrLoader boxThreshold(float boxThreshold) {
    rules[1] = boxThreshold;
    return this;
  }

  /** A box grows on each side by this times its area over its perimeter. The default is 1.5. */
  public OcrLoader unclipRatio(float unclipRatio) {
    rules[2] = unclipRatio;
    return this;
  }

  /** Lines with a lower score are left out; here 0 keeps them all. The default is 0.5. */
  public OcrLoader minScore(float minScore) {
    rules[3] = minScore == 0 ? -1 : minScore;
    return this;
  }

  /** The height of the recogniser's input. The default is what its files say, or else 48. */
  public OcrLoader lineHeight(int lineHeight) {
    sizes[3] = lineHeight;
    return this;
  }

  /** This many lines of similar proportions are padded to one width. The default is 6. */
  public OcrLoader batchSize(int batchSize) {
    sizes[4] = batchSize;
    return this;
  }

  /**
   * Loads each model from its file or folder.
   *
   * @param detection if it is null, each picture is read as one line
   * @param orientation if it is null, no line is taken to be upside down
   * @param dictionary a file with one character on each line, or an inference.yml; if it is null, the one in the
   *     recogniser's ONNX metadata or in its own inference.yml
   */
  public Ocr load(String detection, String orientation, String recognition, String dictionary) {
    return load(false, encode(detection), encode(orientation), encode(recognition), encode(dictionary));
  }

  /** The same from the bytes of ONNX files or merged models, and of a dictionary, such as Android's assets. */
  public Ocr load(byte[] detection, byte[] orientation, byte[] recognition, byte[] dictionary) {
    return load(true, detection, orientation, recognition, dictionary);
  }

  private Ocr load(boolean isInMemory, byte[] detection, byte[] orientation, byte[] recognition, byte[] dictionary) {
    OcrJni.require();
    byte[][] arguments = {detection, orientation, recognition, dictionary, encode(device), encode(precision)};
    long[] ocr = {0};
    Library.check(OcrJni.load(arguments, isInMemory, sizes, rules, ocr));
    return new Ocr(ocr[0]);
  }
}
