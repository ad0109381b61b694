package org.oarlock;

import static org.oarlock.Library.invalid;

import java.nio.ByteBuffer;

/** 8-bit pixels in the caller's array or buffer, which is not copied. */
public final class Image {
  /** The order of a pixel's bytes, in the order of the C API's. Alpha is ignored. */
  public enum Format {
    RGB(3),
    BGR(3),
    RGBA(4),
    BGRA(4),
    GRAY(1);

    private final int bytes;

    Format(int bytes) {
      this.bytes = bytes;
    }
  }

  // A primitive array or a direct buffer. Volatile, so that reading it after a call keeps it alive during the call.
  private volatile Object pixels;
  private final long topRow;
  private final Format format;
  private final int width;
  private final int height;
  private final int stride;

  private Image(Object pixels, long start, long available, Format format, int width, int height, int stride) {
    // The library checks the sizes against each other, but cannot know how long the array is.
    long rowBytes = (long) width * format.bytes;
    long lastRow = (stride == 0 ? Math.min(rowBytes, Integer.MAX_VALUE) : Math.abs((long) stride)) * (height - 1L);
    if (lastRow + rowBytes > available || (stride == 0 && rowBytes > Integer.MAX_VALUE)) {
      throw invalid(
          "a picture of " + width + " x " + height + " needs " + (lastRow + rowBytes) + " bytes, not " + available);
    }
    this.pixels = pixels;
    this.topRow = stride < 0 ? start + lastRow : start;
    this.format = format;
    this.width = width;
    this.height = height;
    this.stride = stride;
  }

  /** Rows with no gaps between them. */
  public static Image of(byte[] pixels, Format format, int width, int height) {
    return of(ByteBuffer.wrap(pixels), format, width, height, 0);
  }

  /**
   * The remaining bytes of a buffer, such as a camera's plane.
   *
   * @param stride the bytes from one row to the next: negative if the bottom row is first, or 0 for no gaps
   */
  public static Image of(ByteBuffer pixels, Format format, int width, int height, int stride) {
    if (pixels.isDirect())
      return new Image(pixels, pixels.position(), pixels.remaining(), format, width, height, stride);
    if (!pixels.hasArray()) throw invalid("a read-only buffer of pixels must be direct");
    return new Image(
        pixels.array(), pixels.arrayOffset() + pixels.position(), pixels.remaining(), format, width, height, stride);
  }

  /** Pixels packed as 0xAARRGGBB, as Android's Bitmap.getPixels and BufferedImage.getRGB give them. */
  public static Image ofArgb(int[] pixels, int width, int height) {
    return new Image(pixels, 0, 4L * pixels.length, Format.BGRA, width, height, 0);
  }

  void readWith(long ocr, long token, long[] lines) {
    Object held = pixels;
    boolean isDirect = held instanceof ByteBuffer;
    long offset = isDirect ? Capi.address_of(held) + topRow : topRow;
    long bytes = isDirect ? 0 : held instanceof int[] ? 4L * ((int[]) held).length : ((byte[]) held).length;
    int[] layout = {format.ordinal(), width, height, stride};
    long status = OcrJni.read(ocr, isDirect ? null : held, bytes, offset, layout, token, lines);
    if (pixels != null) Library.check(status);
  }

  ImageMapping writeTo(long batch, int slot, ImageOptions options) {
    boolean isDirect = pixels instanceof ByteBuffer;
    long offset = isDirect ? Capi.address_of(pixels) + topRow : topRow;
    float[] values = options.values.clone();
    long status = Capi.image_to_tensor(isDirect ? null : pixels, offset, format.ordinal(), width, height, stride,
        options.settings, values, batch, slot);
    if (pixels != null) Library.check(status);
    return new ImageMapping(values[0], values[1], values[2], values[3]);
  }
}
