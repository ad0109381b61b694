package org.oarlock;

import java.util.Arrays;

/** An input or output of a model. */
public final class TensorInfo {
  private final String name;
  private final ElementType type;
  private final long[] shape;
  private final boolean isList;

  TensorInfo(long info) {
    name = Capi.paddle_tensor_info_name(info);
    type = ElementType.of(Capi.paddle_tensor_info_dtype(info));
    int rank = Capi.paddle_tensor_info_rank(info);
    shape = rank < 0 ? null : Library.readShape(Capi.paddle_tensor_info_shape(info), rank);
    isList = Capi.paddle_tensor_info_is_list(info) != 0;
  }

  public String name() {
    return name;
  }

  public ElementType type() {
    return type;
  }

  /** Its axes, with -1 for a free one; null if even their number is free. */
  public long[] shape() {
    return shape == null ? null : shape.clone();
  }

  public boolean isList() {
    return isList;
  }

  @Override
  public String toString() {
    return name + ": " + (isList ? "list of " : "") + type + (shape == null ? "" : Arrays.toString(shape));
  }
}
