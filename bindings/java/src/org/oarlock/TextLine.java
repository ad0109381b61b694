package org.oarlock;

import java.util.Arrays;

/** One line of a picture. */
public final class TextLine {
  private final String text;
  private final int[] boxAndAngle = new int[9];
  private final float[] scores = new float[2];

  TextLine(long lines, int index) {
    text = Library.decode(OcrJni.line(lines, index, boxAndAngle, scores));
  }

  public String text() {
    return text;
  }

  /** The mean probability of its characters. */
  public float score() {
    return scores[0];
  }

  /** The x and y of four pixels, clockwise from the top left. */
  public int[] box() {
    return Arrays.copyOf(boxAndAngle, 8);
  }

  /** The mean probability of text in the box. */
  public float boxScore() {
    return scores[1];
  }

  /** How far the box was turned anticlockwise to be read: 0, 90, 180 or 270 degrees. */
  public int angle() {
    return boxAndAngle[8];
  }

  @Override
  public String toString() {
    return text;
  }
}
