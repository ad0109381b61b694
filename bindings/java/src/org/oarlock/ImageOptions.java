package org.oarlock;

/** How a picture becomes a tensor. Each element is (pixel - mean) * scale, with pixels from 0 to 255. */
public final class ImageOptions {
  // The enumerations are in the order of the C API's.

  /** What happens when the picture's proportions are not the tensor's. */
  public enum Fit {
    STRETCH,
    /** Fill the tensor from the middle of the picture. */
    COVER,
    /** Centre the whole picture, and pad on both sides. */
    PAD,
    /** Put the whole picture at the top left, and pad the rest. */
    PAD_TOP_LEFT
  }

  /** How the picture is resized. */
  public enum Filter {
    /** Two samples along each axis, as OpenCV's INTER_LINEAR. */
    LINEAR,
    NEAREST,
    /** A triangle that widens when shrinking, as Pillow's BILINEAR. */
    ANTIALIAS
  }

  /** The tensor's axes. */
  public enum Layout { NCHW, NHWC }

  /** The tensor's colours. */
  public enum ChannelOrder { RGB, BGR }

  // The fields of paddle_image_options, in order.
  final int[] settings = new int[8];
  final float[] values = {0, 0, 0, 1, 1, 1, 0, 0, 0};

  /** The part of the picture to use. A width or height of 0 reaches the picture's edge. */
  public ImageOptions crop(int x, int y, int width, int height) {
    System.arraycopy(new int[] {x, y, width, height}, 0, settings, 0, 4);
    return this;
  }

  public ImageOptions fit(Fit fit) {
    return choose(4, fit);
  }

  public ImageOptions filter(Filter filter) {
    return choose(5, filter);
  }

  public ImageOptions layout(Layout layout) {
    return choose(6, layout);
  }

  public ImageOptions channelOrder(ChannelOrder order) {
    return choose(7, order);
  }

  /** One number, or three in the tensor's channel order. */
  public ImageOptions mean(float... mean) {
    return spread(0, mean);
  }

  /** One number, or three in the tensor's channel order. */
  public ImageOptions scale(float... scale) {
    return spread(3, scale);
  }

  /** The pixel value of the padding: one number, or three in the tensor's channel order. */
  public ImageOptions pad(float... pad) {
    return spread(6, pad);
  }

  private ImageOptions choose(int field, Enum<?> choice) {
    settings[field] = choice.ordinal();
    return this;
  }

  private ImageOptions spread(int first, float[] numbers) {
    if (numbers.length != 1 && numbers.length != 3)
      throw Library.invalid("give one number or three, not " + numbers.length);
    for (int c = 0; c < 3; c++) values[first + c] = numbers[c % numbers.length];
    return this;
  }
}
