package org.oarlock;

/** Takes a point of a tensor, such as the corner of a detected box, back to the picture. */
public final class ImageMapping {
  public final float scaleX;
  public final float scaleY;
  public final float offsetX;
  public final float offsetY;

  ImageMapping(float scaleX, float scaleY, float offsetX, float offsetY) {
    this.scaleX = scaleX;
    this.scaleY = scaleY;
    this.offsetX = offsetX;
    this.offsetY = offsetY;
  }

  public float pictureX(float tensorX) {
    return tensorX * scaleX + offsetX;
  }

  public float pictureY(float tensorY) {
    return tensorY * scaleY + offsetY;
  }
}
