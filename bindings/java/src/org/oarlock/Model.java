package org.oarlock;

import static org.oarlock.Library.check;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

/** A loaded model. Any number of threads may use it at once, and interrupting one stops its run. */
public final class Model extends NativeObject implements AutoCloseable {
  private final String format;
  private final String device;
  private final int threads;
  private final long parameterCount;
  private final List<TensorInfo> inputInfos = new ArrayList<>();
  private final List<TensorInfo> outputInfos = new ArrayList<>();

  Model(long model) {
    format = Capi.paddle_model_format(model);
    device = Capi.paddle_model_device(model);
    threads = Capi.paddle_model_threads(model);
    parameterCount = Capi.paddle_model_parameter_count(model);
    for (long info; (info = Capi.paddle_model_input(model, inputInfos.size())) != 0;)
      inputInfos.add(new TensorInfo(info));
    for (long info; (info = Capi.paddle_model_output(model, outputInfos.size())) != 0;)
      outputInfos.add(new TensorInfo(info));
    handle = new ModelHandle(this, model);
  }

  /** Loads a model file, a folder that holds one, or a merged model, with the default options. */
  public static Model load(String path) {
    return loader().load(path);
  }

  /** Loads a model file or a merged model from memory, with the default options. */
  public static Model load(byte[] contents) {
    return loader().load(contents);
  }

  /** Starts a load with options. */
  public static ModelLoader loader() {
    return new ModelLoader();
  }

  /** Writes a model's files into one, which loads like any other. {@code weightsPath} may be null. */
  public static void merge(String path, String weightsPath, String outputPath) {
    Library.require();
    check(Capi.paddle_model_merge(path, weightsPath, outputPath));
  }

  /** Such as "ONNX". */
  public String format() {
    return format;
  }

  /** With the instruction set or the card, such as "cpu (avx2)". */
  public String device() {
    return device;
  }

  /** The most that one run uses. */
  public int threads() {
    return threads;
  }

  public long parameterCount() {
    return parameterCount;
  }

  /** What a run takes, in order. */
  public List<TensorInfo> inputs() {
    return Collections.unmodifiableList(inputInfos);
  }

  /** What a run gives, in order. */
  public List<TensorInfo> outputs() {
    return Collections.unmodifiableList(outputInfos);
  }

  /** Runs the model on one tensor for each of {@link #inputs}, in order. */
  public Outputs run(Tensor... inputs) {
    return run(inputs, null, 0, 0);
  }

  /** Runs the model on tensors given by name. */
  public Outputs run(Map<String, Tensor> inputs) {
    return run(inputs, null);
  }

  /** The same, with a token that can stop the run, or null. */
  public Outputs run(Map<String, Tensor> inputs, CancelToken token) {
    return run(inOrder(inputs), token, 0, 0);
  }

  /** The same, failing with {@link OarlockException.Code#DEADLINE_EXCEEDED} after {@code timeout}. */
  public Outputs run(Map<String, Tensor> inputs, CancelToken token, long timeout, TimeUnit unit) {
    return run(inOrder(inputs), token, Library.toTimeoutMs(timeout, unit), 0);
  }

  /** Runs the model on sequences given by name. See {@link Outputs#sequences}. */
  public Outputs runSequences(Map<String, Sequences> inputs) {
    return runSequences(inputs, null, 0);
  }

  /** The same, with a token that can stop the run, or null, and a timeout. */
  public Outputs runSequences(Map<String, Sequences> inputs, CancelToken token, long timeout, TimeUnit unit) {
    return runSequences(inputs, token, Library.toTimeoutMs(timeout, unit));
  }

  /**
   * Runs the model into the caller's tensors, which must have the results' types and shapes. A null entry of {@code
   * outputs} is set to a new tensor, so passing the same array again makes none.
   */
  public void runInto(Tensor[] inputs, Tensor[] outputs) {
    runInto(inputs, outputs, null, 0, 0);
  }

  /** The same, with a token that can stop the run, or null. */
  public void runInto(Tensor[] inputs, Tensor[] outputs, CancelToken token) {
    runInto(inputs, outputs, token, 0, 0);
  }

  /** The same, failing with {@link OarlockException.Code#DEADLINE_EXCEEDED} after {@code timeout}. */
  public void runInto(Tensor[] inputs, Tensor[] outputs, CancelToken token, long timeout, TimeUnit unit) {
    runInto(inputs, outputs, token, Library.toTimeoutMs(timeout, unit), 0);
  }

  /** Frees the scratch memory that the model keeps between runs. */
  public void trim() {
    Capi.paddle_model_trim(retain());
    release();
  }

  /** What the model was compiled to. */
  public List<Step> steps() {
    return collectSteps(null);
  }

  /** Runs the model once, and returns what each step cost. */
  public List<Step> profile(Tensor... inputs) {
    return collectSteps(Objects.requireNonNull(inputs));
  }

  /** Frees the model once the runs in progress have ended. Any later run throws IllegalStateException. */
  @Override
  public void close() {
    handle.close();
  }

  static int indexOf(String name, List<TensorInfo> infos) {
    for (int i = 0; i < infos.size(); i++) {
      if (infos.get(i).name().equals(name)) return i;
    }
    return -1;
  }

  private int indexOfInput(String name) {
    int index = indexOf(name, inputInfos);
    if (index >= 0) return index;
    long model = retain();
    try {
      check(Capi.find_input(model, name)); // The library words the error.
      throw Library.invalid("the model has no input named '" + name + "'");
    } finally {
      release();
    }
  }

  private Tensor[] inOrder(Map<String, Tensor> inputs) {
    Tensor[] ordered = new Tensor[inputInfos.size()];
    for (Map.Entry<String, Tensor> input : inputs.entrySet()) ordered[indexOfInput(input.getKey())] = input.getValue();
    return ordered;
  }

  private Outputs runSequences(Map<String, Sequences> inputs, CancelToken token, int timeoutMs) {
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    List<Tensor> levels = new ArrayList<>();
    try {
      for (Map.Entry<String, Sequences> input : inputs.entrySet()) {
        tensors.put(input.getKey(), input.getValue().values());
        for (int level = 0; level < input.getValue().levels(); level++) {
          long[] offsets = input.getValue().offsets(level);
          levels.add(Tensor.of(offsets, offsets.length));
          tensors.put(Sequences.levelName(input.getKey(), level), levels.get(levels.size() - 1));
        }
      }
      return run(inOrder(tensors), token, timeoutMs, 0);
    } finally {
      for (Tensor level : levels) level.close();
    }
  }

  private List<Step> collectSteps(Tensor[] inputs) {
    long[] steps = {0};
    long model = retain();
    try {
      check(Capi.paddle_steps_create(steps));
      if (inputs == null) {
        check(Capi.paddle_model_steps(model, steps[0]));
      } else {
        run(inputs, null, 0, steps[0]).close();
      }
      List<Step> all = new ArrayList<>();
      for (int i = 0; i < Capi.paddle_steps_count(steps[0]); i++) all.add(new Step(steps[0], i));
      return all;
    } finally {
      Capi.paddle_steps_destroy(steps[0]);
      release();
    }
  }

  private Outputs run(Tensor[] inputs, CancelToken token, int timeoutMs, long profile) {
    Tensor[] outputs = new Tensor[outputInfos.size()];
    runInto(inputs, outputs, token, timeoutMs, profile);
    return new Outputs(outputInfos, outputs);
  }

  private void runInto(Tensor[] inputs, Tensor[] outputs, CancelToken token, int timeoutMs, long profile) {
    Library.checkNotInterrupted();
    // The inputs, the outputs, the token and the model. The caller's arrays could change during the run.
    int count = inputs.length + outputs.length;
    NativeObject[] held = new NativeObject[count + 2];
    long[] tensors = new long[count];
    try {
      long model = hold(this, held, count + 1);
      for (int i = 0; i < inputs.length; i++) tensors[i] = hold(inputs[i], held, i);
      for (int i = inputs.length; i < count; i++) {
        Tensor output = outputs[i - inputs.length];
        if (output != null) output.checkWritable();
        tensors[i] = hold(output, held, i);
      }
      check(
          Capi.run_model(model, tensors, inputs.length, outputs.length, hold(token, held, count), timeoutMs, profile));
      for (int i = inputs.length; i < count; i++) {
        if (held[i] != null || tensors[i] == 0) continue;
        TensorInfo info = outputInfos.get(i - inputs.length);
        outputs[i - inputs.length] = new Tensor(tensors[i], info.type(), info.isList());
      }
    } finally {
      for (NativeObject object : held) {
        if (object != null) object.release();
      }
    }
  }

  private static long hold(NativeObject object, NativeObject[] held, int index) {
    long pointer = object == null ? 0 : object.retain();
    held[index] = object;
    return pointer;
  }

  private static final class ModelHandle extends Handle {
    ModelHandle(Model owner, long model) {
      super(owner, "model", model);
    }

    @Override
    void destroy() {
      Capi.paddle_model_destroy(pointer);
    }
  }
}
