package org.oarlock;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Loads a model with options. Start with {@link Model#loader}. The format is recognised by content. */
public final class ModelLoader {
  private int threads;
  private String device;
  private String precision;
  private String[] outputs = {};
  private String weightsPath;
  private ByteBuffer weights;
  private final Map<String, ByteBuffer> files = new LinkedHashMap<>();

  ModelLoader() {}

  /** The most that one run uses. The default, 0, means the cores that this process may use. */
  public ModelLoader threads(int count) {
    threads = count;
    return this;
  }

  /** "cpu" (the default), "cuda", "cuda:N", or "reference" for plain, unoptimised loops. */
  public ModelLoader device(String name) {
    device = name;
    return this;
  }

  /** "fp32" (the default), or a less exact one that the device offers. */
  public ModelLoader precision(String name) {
    precision = name;
    return this;
  }

  /** The tensors to return, inner ones included. None means the model's own outputs. */
  public ModelLoader outputs(String... names) {
    outputs = names.clone();
    return this;
  }

  /** For a model on disk: the weights' file or folder, unless it lies beside the model under a conventional name. */
  public ModelLoader weights(String path) {
    weightsPath = path;
    return this;
  }

  /** For a model in memory: the one file that holds all the weights. */
  public ModelLoader weights(ByteBuffer contents) {
    weights = contents;
    return this;
  }

  /** For a model in memory: a file that it refers to by name, such as ONNX external data. */
  public ModelLoader file(String name, ByteBuffer contents) {
    files.put(Objects.requireNonNull(name), Objects.requireNonNull(contents));
    return this;
  }

  /** Loads a model file, a folder that holds one, or a merged model. */
  public Model load(String path) {
    if (weights != null || !files.isEmpty()) throw Library.invalid("the weights of a model on disk must be a path");
    return load(Objects.requireNonNull(path), new ArrayList<ByteBuffer>());
  }

  /** Loads a model file or a merged model from memory, and keeps no reference to it. */
  public Model load(byte[] contents) {
    return load(ByteBuffer.wrap(contents));
  }

  /** The same for the remaining bytes of a buffer. A direct one, such as a mapped asset, is not copied. */
  public Model load(ByteBuffer contents) {
    if (weightsPath != null) throw Library.invalid("the weights of a model in memory must be a buffer");
    List<ByteBuffer> buffers = new ArrayList<>(Arrays.asList(Objects.requireNonNull(contents), weights));
    buffers.addAll(files.values());
    return load(null, buffers);
  }

  private Model load(String path, List<ByteBuffer> buffers) {
    Library.require();
    try (NativeBytes memory = new NativeBytes()) {
      long[] addresses = new long[buffers.size()];
      long[] sizes = new long[buffers.size()];
      for (int i = 0; i < sizes.length; i++) {
        if (buffers.get(i) == null) continue;
        addresses[i] = memory.addressOf(buffers.get(i));
        sizes[i] = buffers.get(i).remaining();
      }
      long[] names = memory.addressesOf(files.keySet().toArray(new String[0]));
      long[] model = {0};
      Library.check(Capi.load_model(path, weightsPath, addresses, sizes, names, names.length, threads, device,
          precision, memory.addressesOf(outputs), outputs.length, model));
      return new Model(model[0]);
    }
  }

  /** Gives bytes an address for the length of one call. */
  private static final class NativeBytes implements AutoCloseable {
    private final List<Tensor> tensors = new ArrayList<>();

    long addressOf(ByteBuffer bytes) {
      int size = bytes.remaining();
      Tensor tensor =
          bytes.isDirect() ? Tensor.wrap(bytes, ElementType.UINT8, size) : Tensor.allocate(ElementType.UINT8, size);
      tensors.add(tensor);
      long address = Capi.paddle_tensor_data(tensor.handle.pointer);
      if (!bytes.isDirect()) ((ByteBuffer) Capi.view_memory(address, size)).put(bytes.duplicate());
      return address;
    }

    long[] addressesOf(String[] texts) {
      long[] addresses = new long[texts.length];
      for (int i = 0; i < texts.length; i++) addresses[i] = addressOf(ByteBuffer.wrap(Library.encode(texts[i])));
      return addresses;
    }

    @Override
    public void close() {
      for (Tensor tensor : tensors) tensor.close();
    }
  }
}
