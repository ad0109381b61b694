package org.oarlock;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

/** Loads a model with options. Start with {@link Model#loader}. The format is recognised by content. */
public final class ModelLoader {
  private int threads;
  private String device;
  private String precision;
  private String[] outputs = {};
  private String[] inputs = {};
  private String[] fp32Layers = {};
  private final long[] limits = new long[5]; // In the order of paddle_model_options.
  private CancelToken token;
  private int timeoutMs;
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

  /** TensorFlow only: inner tensors that become inputs, in place of what computes them. */
  public ModelLoader inputs(String... names) {
    inputs = names.clone();
    return this;
  }

  /** The layers that stay in fp32 whatever the precision, as {@code oarlock check} lists them. */
  public ModelLoader fp32Layers(String... names) {
    fp32Layers = names.clone();
    return this;
  }

  /** The most for weights, scratch memory and runs in progress. For each limit, 0 is the default. */
  public ModelLoader maxMemoryBytes(long most) {
    return limit(0, most);
  }

  /** The most for any one tensor. */
  public ModelLoader maxTensorBytes(long most) {
    return limit(1, most);
  }

  /** The most nodes that the graph may have, with functions inlined. */
  public ModelLoader maxNodes(long most) {
    return limit(2, most);
  }

  /** How deep subgraphs and function calls may go. */
  public ModelLoader maxNesting(long most) {
    return limit(3, most);
  }

  /** The most for all the loops of one run together. */
  public ModelLoader maxLoopIterations(long most) {
    return limit(4, most);
  }

  /** A token that can stop the load, as interrupting its thread does. */
  public ModelLoader cancelToken(CancelToken token) {
    this.token = token;
    return this;
  }

  /** The load fails with {@link OarlockException.Code#DEADLINE_EXCEEDED} after this long. Runs have their own. */
  public ModelLoader timeout(long timeout, TimeUnit unit) {
    timeoutMs = Library.toTimeoutMs(timeout, unit);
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

  private ModelLoader limit(int index, long most) {
    if (most < 0) throw Library.invalid("a limit must be 0 or more, not " + most);
    limits[index] = most;
    return this;
  }

  private Model load(String path, List<ByteBuffer> buffers) {
    Library.require();
    Library.checkNotInterrupted();
    CancelToken held = token;
    long nativeToken = held == null ? 0 : held.retain();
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
          precision, memory.addressesOf(outputs), outputs.length, memory.addressesOf(inputs), inputs.length,
          memory.addressesOf(fp32Layers), fp32Layers.length, limits, nativeToken, timeoutMs, model));
      return new Model(model[0]);
    } finally {
      if (held != null) held.release();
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
