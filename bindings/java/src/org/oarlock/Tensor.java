package org.oarlock;

import static org.oarlock.Library.check;
import static org.oarlock.Library.invalid;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A contiguous row-major array outside the Java heap, or a list of them. Its type and shape never change. */
public final class Tensor extends NativeObject implements AutoCloseable {
  private final ElementType type;
  private final long length;
  private final boolean isList;
  // What buffer() duplicates. For elements that the engine owns it is made on demand.
  private ByteBuffer root;

  /** {@code lent} is the caller's buffer, and {@code shared} are retained tensors whose elements this one uses. */
  private Tensor(long tensor, ByteBuffer lent, Handle[] shared, ElementType type, boolean isList) {
    this.type = type;
    this.isList = isList;
    length = Capi.paddle_tensor_element_count(tensor);
    root = lent;
    handle = new TensorHandle(this, tensor, lent, shared, lent == null ? length * type.size() : 0);
  }

  Tensor(long tensor, ElementType type, boolean isList) {
    this(tensor, null, null, type, isList);
  }

  /** Makes a tensor of zeros. */
  public static Tensor allocate(ElementType type, long... shape) {
    Library.require();
    long[] tensor = {0};
    check(Capi.paddle_tensor_create(type.ordinal(), shape, shape.length, tensor));
    return new Tensor(tensor[0], type, false);
  }

  /** Makes a tensor that shares the remaining bytes of a direct buffer, whose order is the native one. */
  public static Tensor wrap(ByteBuffer elements, ElementType type, long... shape) {
    Library.require();
    if (!elements.isDirect() || (type.size() > 1 && elements.order() != ByteOrder.nativeOrder())) {
      throw invalid("a tensor needs a direct buffer in the native byte order");
    }
    ByteBuffer lent = elements.slice();
    long[] tensor = {0};
    long address = Capi.address_of(lent);
    check(Capi.paddle_tensor_wrap(
        type.ordinal(), shape, shape.length, address, lent.remaining(), Capi.PADDLE_MEMORY_HOST, tensor));
    return new Tensor(tensor[0], lent, null, type, false);
  }

  /** Makes a FLOAT32 tensor that holds a copy of {@code values}. */
  public static Tensor of(float[] values, long... shape) {
    return filled(ElementType.FLOAT32, values, values.length, shape);
  }

  /** Makes an INT32 tensor that holds a copy of {@code values}. */
  public static Tensor of(int[] values, long... shape) {
    return filled(ElementType.INT32, values, values.length, shape);
  }

  /** Makes an INT64 tensor that holds a copy of {@code values}. */
  public static Tensor of(long[] values, long... shape) {
    return filled(ElementType.INT64, values, values.length, shape);
  }

  /** Makes a UINT8 tensor that holds a copy of {@code values}. */
  public static Tensor of(byte[] values, long... shape) {
    return filled(ElementType.UINT8, values, values.length, shape);
  }

  /** Makes a list that shares the elements of {@code items}, which may then be closed. */
  public static Tensor list(ElementType type, Tensor... items) {
    Library.require();
    Handle[] shared = new Handle[items.length];
    try {
      long[] pointers = new long[items.length];
      for (int i = 0; i < items.length; i++) {
        Tensor item = items[i];
        pointers[i] = item.retain();
        shared[i] = item.handle;
      }
      long[] list = {0};
      check(Capi.paddle_tensor_create_list(type.ordinal(), pointers, pointers.length, list));
      return new Tensor(list[0], null, shared, type, true);
    } catch (RuntimeException error) {
      releaseAll(shared);
      throw error;
    }
  }

  /** The type of the elements, or of a list's items. */
  public ElementType type() {
    return type;
  }

  /** The number of elements. */
  public long length() {
    return length;
  }

  /** Whether this is a list of tensors, such as an ONNX sequence. */
  public boolean isList() {
    return isList;
  }

  /** The size of each axis. A scalar and a list have none. */
  public long[] shape() {
    long tensor = retain();
    try {
      return Library.readShape(Capi.paddle_tensor_shape(tensor), Capi.paddle_tensor_rank(tensor));
    } finally {
      release();
    }
  }

  /** New tensors that share the elements of a list's items. */
  public List<Tensor> items() {
    if (!isList) throw invalid("the tensor is not a list");
    long list = retain();
    try {
      List<Tensor> items = new ArrayList<>();
      for (int i = 0; i < Capi.paddle_tensor_list_size(list); i++) {
        long[] item = {0};
        retain(); // The list may be what holds the item's buffer.
        check(Capi.paddle_tensor_list_item(list, i, item));
        items.add(new Tensor(item[0], null, new Handle[] {handle}, type, false));
      }
      return items;
    } finally {
      release();
    }
  }

  /**
   * The elements, with no copy, in the native byte order. The buffer stays valid after {@link #close}: from this call
   * on, the memory is freed only when the buffer too has been collected.
   */
  public synchronized ByteBuffer buffer() {
    retain();
    try {
      if (root == null) root = viewOfElements();
      return (isReadOnly() ? root.asReadOnlyBuffer() : root.duplicate()).order(ByteOrder.nativeOrder());
    } finally {
      release();
    }
  }

  /** {@link #buffer}, for a FLOAT32 tensor. */
  public FloatBuffer floats() {
    checkType(ElementType.FLOAT32);
    return buffer().asFloatBuffer();
  }

  /** A copy of a FLOAT32 tensor's elements. */
  public float[] toFloatArray() {
    return copy(new float[checkType(ElementType.FLOAT32)], false);
  }

  /** A copy of an INT32 tensor's elements. */
  public int[] toIntArray() {
    return copy(new int[checkType(ElementType.INT32)], false);
  }

  /** A copy of an INT64 tensor's elements. */
  public long[] toLongArray() {
    return copy(new long[checkType(ElementType.INT64)], false);
  }

  /** Crops, resizes, pads, reorders and normalises a picture into entry {@code slot} of this batch. */
  public ImageMapping setImage(int slot, Image image, ImageOptions options) {
    checkWritable();
    long batch = retain();
    try {
      return image.writeTo(batch, slot, options);
    } finally {
      release();
    }
  }

  /** Frees the tensor once no run is using it. Any later use throws IllegalStateException. */
  @Override
  public synchronized void close() {
    handle.close();
    root = null;
  }

  @Override
  public String toString() {
    return isList ? "list of " + type : "tensor of " + length + " " + type;
  }

  void checkWritable() {
    if (isReadOnly()) throw invalid("a tensor over a read-only buffer cannot be written");
  }

  static void releaseAll(Handle[] handles) {
    for (Handle each : handles) {
      if (each != null) each.release();
    }
  }

  private static Tensor filled(ElementType type, Object values, int count, long[] shape) {
    Tensor tensor = allocate(type, shape);
    if (tensor.length != count) {
      tensor.close();
      throw invalid("shape " + Arrays.toString(shape) + " needs " + tensor.length + " values, not " + count);
    }
    tensor.copy(values, true);
    return tensor;
  }

  private boolean isReadOnly() {
    return ((TensorHandle) handle).isReadOnly;
  }

  private int checkType(ElementType wanted) {
    if (isList || type != wanted) throw invalid("a " + this + " cannot be read as " + wanted);
    if (length > Integer.MAX_VALUE) throw invalid("a " + this + " is too long for a Java array");
    return (int) length;
  }

  private <T> T copy(T array, boolean isInward) {
    long tensor = retain();
    try {
      Capi.copy_array(array, tensor, isInward ? 1 : 0);
      return array;
    } finally {
      release();
    }
  }

  private ByteBuffer viewOfElements() {
    long bytes = length * type.size();
    if (isList || bytes > Integer.MAX_VALUE) throw invalid("a " + this + " does not fit a ByteBuffer");
    ByteBuffer view = (ByteBuffer) Capi.view_memory(Capi.paddle_tensor_data(handle.pointer), bytes);
    new BufferHandle(view, handle);
    return view;
  }

  private static final class TensorHandle extends Handle {
    final boolean isReadOnly;
    private final Handle[] shared;
    private final long ownedBytes;
    private ByteBuffer lent;

    TensorHandle(Tensor owner, long tensor, ByteBuffer lent, Handle[] shared, long ownedBytes) {
      super(owner, "tensor", tensor);
      this.lent = lent;
      this.shared = shared;
      this.ownedBytes = ownedBytes;
      boolean readOnly = lent != null && lent.isReadOnly();
      for (int i = 0; shared != null && i < shared.length; i++) readOnly |= ((TensorHandle) shared[i]).isReadOnly;
      isReadOnly = readOnly;
      CollectorPressure.add(ownedBytes);
    }

    @Override
    void destroy() {
      Capi.paddle_tensor_destroy(pointer);
      CollectorPressure.remove(ownedBytes);
      lent = null;
      if (shared != null) releaseAll(shared);
    }
  }

  /** Keeps a tensor's elements for as long as a buffer shows them. Every view of a buffer refers to the first. */
  private static final class BufferHandle extends Handle {
    private final Handle tensor;

    BufferHandle(ByteBuffer owner, Handle tensor) {
      super(owner, "buffer", tensor.retain());
      this.tensor = tensor;
    }

    @Override
    void destroy() {
      tensor.release();
    }
  }
}
