package org.oarlock;

/** The type of a tensor's elements, in the order of the C API's. */
public enum ElementType {
  FLOAT32(4),
  FLOAT64(8),
  FLOAT16(2),
  BFLOAT16(2),
  INT8(1),
  INT16(2),
  INT32(4),
  INT64(8),
  UINT8(1),
  UINT16(2),
  UINT32(4),
  UINT64(8),
  /** One byte, 0 or 1. */
  BOOL(1);

  private static final ElementType[] BY_CODE = values();
  private final int size;

  ElementType(int size) {
    this.size = size;
  }

  /** The bytes in one element. */
  public int size() {
    return size;
  }

  static ElementType of(int code) {
    return BY_CODE[code];
  }
}
