import static org.oarlock.ElementType.FLOAT32;

import java.nio.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import org.oarlock.*;
import org.oarlock.OarlockException.Code;

/** Runs the check that its argument names, in a folder of small models. */
public final class Checks {
  // So many floats go back to the system when they are freed, so a stale pointer faults.
  static final int LARGE = 1 << 20;

  public static void main(String[] args) throws Exception {
    String name = Character.toLowerCase(args[0].charAt(0)) + args[0].substring(1);
    Checks.class.getDeclaredMethod(name).invoke(null);
  }

  static void require(boolean condition) {
    if (!condition) throw new AssertionError();
  }

  static <T extends Throwable> T fails(Class<T> type, Runnable action) {
    try {
      action.run();
    } catch (Throwable error) {
      if (type.isInstance(error)) return type.cast(error);
      throw error;
    }
    throw new AssertionError("no " + type);
  }

  static String failsWith(Code code, Runnable action) {
    OarlockException error = fails(OarlockException.class, action);
    require(error.code() == code);
    return error.getMessage();
  }

  static String isInvalid(Runnable action) {
    return failsWith(Code.INVALID_ARGUMENT, action);
  }

  static void collect() {
    System.gc();
    java.util.concurrent.locks.LockSupport.parkNanos(2_000_000); // References are queued by another thread.
    Tensor.allocate(FLOAT32).close();
  }

  static void readsText() throws Exception {
    byte[][] files = new byte[5][];
    String[] names = {"det.onnx", "cls.onnx", "rec.onnx", "dict.txt", "page.rgb"};
    for (int i = 0; i < names.length; i++) files[i] = Files.readAllBytes(Paths.get(names[i]));
    Image page = Image.of(files[4], Image.Format.RGB, 320, 128);
    Ocr ocr = Ocr.loader().load(files[0], files[1], files[2], files[3]);
    TextLine first = ocr.read(page).get(0);
    require(first.text().equals("a\u4e2d \ud83d\ude00") && first.score() > 0.7 && first.boxScore() > 0.99);
    require(Arrays.equals(first.box(), new int[] {31, 15, 126, 15, 126, 48, 31, 48}) && first.angle() == 0);
    ocr.trim();
    ByteBuffer direct = ByteBuffer.allocateDirect(files[4].length).put(files[4]).flip();
    require(ocr.read(Image.of(direct, Image.Format.RGB, 320, 128, -960)).get(0).angle() == 180);
    isInvalid(() -> ocr.read(Image.of(files[4], Image.Format.RGB, 0, 128)));
    try (CancelToken token = new CancelToken()) {
      token.cancel();
      require(fails(OarlockException.class, () -> ocr.read(page, token)).code() == OarlockException.Code.CANCELLED);
    }
    ocr.close();
    fails(IllegalStateException.class, () -> ocr.read(page));

    try (Ocr tight = Ocr.loader().unclipRatio(0.5f).threads(1).load("det.onnx", null, "rec.onnx", "dict.txt")) {
      require(tight.read(page).get(0).box()[0] == 37);
    }
    isInvalid(() -> Ocr.loader().load("det.onnx", null, "rec.onnx", null));
  }

  static float[] ramp(int count) {
    float[] values = new float[count];
    for (int i = 0; i < count; i++) values[i] = i;
    return values;
  }

  static float[] eye(int side) {
    float[] values = new float[side * side];
    for (int i = 0; i < side; i++) values[i * (side + 1)] = 1;
    return values;
  }

  static ByteBuffer direct(int floats) {
    return ByteBuffer.allocateDirect(4 * floats).order(ByteOrder.nativeOrder());
  }

  static void describes() {
    Model model = Model.loader().threads(1).load("dense.onnx");
    require(model.format().equals("ONNX") && model.threads() == 1 && model.parameterCount() == 160);
    require(model.inputs().toString().equals("[x: FLOAT32[-1, 3]]"));
    require(Model.load("identity.onnx").inputs().get(0).shape() == null);
    require(!model.steps().isEmpty());
    require(
        model.profile(Tensor.allocate(FLOAT32, 4, 3)).stream().mapToDouble(step -> step.flops).sum() >= 2 * 4 * 3 * 40);
  }

  static void sharesMemory() {
    ByteBuffer x = direct(LARGE + 1).position(4), y = direct(LARGE);
    Tensor[] inputs = {Tensor.wrap(x, FLOAT32, LARGE)}, outputs = {Tensor.wrap(y, FLOAT32, LARGE)};
    x.putFloat(24, 7);
    Model.load("identity.onnx").runInto(inputs, outputs);
    require(y.getFloat(20) == 7);

    Tensor batch = Tensor.allocate(FLOAT32, 1, 3, 1, 1);
    batch.setImage(0, Image.ofArgb(new int[] {0xFF010203}, 1, 1), new ImageOptions());
    require(Arrays.equals(batch.toFloatArray(), new float[] {1, 2, 3}));
  }

  static void refusesWrongArguments() {
    Model model = Model.load("identity.onnx");
    Tensor readOnly = Tensor.wrap(direct(1).asReadOnlyBuffer().order(ByteOrder.nativeOrder()), FLOAT32, 1);
    isInvalid(() -> Tensor.of(new float[5], 2, 3));
    isInvalid(() -> Tensor.wrap(ByteBuffer.allocate(4), FLOAT32, 1));
    isInvalid(() -> Tensor.wrap(ByteBuffer.allocateDirect(4), FLOAT32, 1));
    isInvalid(() -> Tensor.wrap(direct(1), FLOAT32, 2));
    isInvalid(() -> readOnly.toLongArray());
    isInvalid(() -> model.runInto(new Tensor[] {Tensor.allocate(FLOAT32, 1)}, new Tensor[] {readOnly}));
    isInvalid(() -> model.run(new Tensor[1000]));
    isInvalid(() -> Image.of(new byte[11], Image.Format.RGB, 2, 2));
    isInvalid(() -> Image.of(ByteBuffer.allocate(13), Image.Format.RGB, 2, 2, -8));
    isInvalid(() -> Image.of(new byte[12], Image.Format.RGBA, Integer.MAX_VALUE, Integer.MAX_VALUE));
    isInvalid(() -> Model.load("dense.onnx\0"));
    fails(NullPointerException.class, () -> Model.load((String) null));
    fails(NullPointerException.class, () -> Tensor.allocate(FLOAT32, (long[]) null));
    require(model.run(readOnly).get(0).length() == 1);
  }

  static void disposesInAnyOrder() throws Exception {
    for (String order : List.of("012", "021", "102", "120", "201", "210")) {
      Model model = Model.load("identity.onnx");
      Tensor input = Tensor.of(ramp(LARGE), LARGE);
      Tensor output = model.run(input).get(0);
      AutoCloseable[] all = {model, input, output};
      for (int i = 0; i < 3; i++) {
        if (order.indexOf('2') >= i) require(output.toFloatArray()[9] == 9);
        all[order.charAt(i) - '0'].close();
        all[order.charAt(i) - '0'].close();
        collect();
      }
      fails(IllegalStateException.class, () -> model.run(Tensor.allocate(FLOAT32, 1)));
      fails(IllegalStateException.class, model::steps);
      fails(IllegalStateException.class, () -> Model.load("identity.onnx").run(input));
      fails(IllegalStateException.class, output::toFloatArray);
      fails(IllegalStateException.class, output::buffer);
    }
  }

  static void disposesDuringRuns() throws Exception {
    float[] eye = eye(96);
    try (ExecutorService pool = Executors.newFixedThreadPool(3)) {
      for (int round = 0; round < 10; round++) {
        Model model = Model.load("slow.onnx");
        Tensor input = Tensor.of(eye, 96, 96);
        Semaphore started = new Semaphore(0);
        Runnable runs = () -> {
          for (;; started.release()) require(Arrays.equals(model.run(input).get(0).toFloatArray(), eye));
        };
        List<Future<?>> tasks = new ArrayList<>();
        for (int i = 0; i < 3; i++) tasks.add(pool.submit(() -> fails(IllegalStateException.class, runs)));
        require(started.tryAcquire(60, TimeUnit.SECONDS));
        (round % 2 == 0 ? (AutoCloseable) model : input).close();
        collect();
        for (Future<?> task : tasks) task.get();
      }
    }
  }

  static void survivesCollection() {
    Thread collector = new Thread(() -> {
      while (true) collect();
    });
    collector.setDaemon(true);
    collector.start();
    for (int i = 0; i < 50; i++) {
      require(Arrays.equals(Model.load("slow.onnx").run(Tensor.of(eye(64), 64, 64)).get(0).toFloatArray(), eye(64)));
    }
    FloatBuffer forgotten = Model.load("identity.onnx").run(Tensor.of(ramp(LARGE), LARGE)).get(0).floats().slice();
    FloatBuffer closed;
    try (Tensor tensor = Tensor.of(ramp(LARGE), LARGE)) {
      closed = tensor.floats();
    }
    for (int i = 0; i < 3; i++) collect();
    require(forgotten.get(LARGE - 1) == LARGE - 1 && closed.get(LARGE - 1) == LARGE - 1);
  }

  static void freesForgottenOutputs() throws Exception {
    Model model = Model.load("identity.onnx");
    Tensor input = Tensor.allocate(FLOAT32, LARGE);
    for (int i = 0; i < 600; i++) model.run(input).get(0).floats(); // 2.5 GB in all.
    String peak = Files.readString(Path.of("/proc/self/status")).replaceAll("(?s).*VmHWM:\\s*(\\d+).*", "$1");
    require(Long.parseLong(peak) < 1200 << 10);
  }

  static void cancels() {
    Model model = Model.loader().threads(1).load("slow.onnx");
    Map<String, Tensor> large = Map.of("x", Tensor.of(eye(1500), 1500, 1500));
    CancelToken token = new CancelToken();
    CompletableFuture.delayedExecutor(50, TimeUnit.MILLISECONDS).execute(token::cancel);
    failsWith(Code.CANCELLED, () -> model.run(large, token));
    failsWith(Code.CANCELLED, () -> Model.loader().cancelToken(token).load("slow.onnx"));
    CompletableFuture.delayedExecutor(50, TimeUnit.MILLISECONDS).execute(Thread.currentThread()::interrupt);
    failsWith(Code.CANCELLED, () -> model.run(large));
    failsWith(Code.CANCELLED, () -> Model.load("slow.onnx"));
    require(Thread.interrupted());
    token.reset();
    require(Arrays.equals(model.run(Map.of("x", Tensor.of(eye(4), 4, 4)), token).get(0).toFloatArray(), eye(4)));
  }

  static void timesOut() {
    failsWith(Code.DEADLINE_EXCEEDED, () -> Model.loader().timeout(0, TimeUnit.SECONDS).load("slow.onnx"));
    Model model = Model.loader().timeout(Long.MAX_VALUE, TimeUnit.DAYS).load("slow.onnx");
    Map<String, Tensor> large = Map.of("x", Tensor.of(eye(1500), 1500, 1500));
    failsWith(Code.DEADLINE_EXCEEDED, () -> model.run(large, null, 1, TimeUnit.NANOSECONDS));
    Tensor[] small = {Tensor.of(eye(4), 4, 4)}, outputs = {null};
    model.runInto(small, outputs, null, 1, TimeUnit.HOURS);
    require(Arrays.equals(outputs[0].toFloatArray(), eye(4)));
  }

  static String refusal(Code code, ModelLoader loader) {
    return failsWith(code, () -> loader.load("slow.onnx").run(Tensor.of(eye(64), 64, 64)));
  }

  static void takesOptions() {
    Model inner = Model.loader().inputs("half").load("chain.pbtxt");
    Outputs outputs = inner.run(Map.of("half", Tensor.of(new float[] {-1, 3}, 2)));
    require(Arrays.equals(outputs.get(0).toFloatArray(), new float[] {0, 3}));
    require(refusal(Code.INVALID_ARGUMENT, Model.loader().fp32Layers("\u5c42")).contains("'\u5c42'"));
    require(refusal(Code.OUT_OF_MEMORY, Model.loader().maxMemoryBytes(9)).contains("max_memory"));
    require(refusal(Code.OUT_OF_MEMORY, Model.loader().maxTensorBytes(99)).contains("max_tensor"));
    require(refusal(Code.INVALID_MODEL, Model.loader().maxNodes(9)).contains("max_nodes"));
    Tensor ten = Tensor.of(new long[] {10});
    require(Model.load("counter.onnx").run(ten).get(0).toFloatArray()[0] == 10);
    failsWith(Code.INVALID_MODEL, () -> Model.loader().maxLoopIterations(9).load("counter.onnx").run(ten));
    failsWith(Code.INVALID_MODEL, () -> Model.loader().maxNesting(1).load("counter.onnx"));
    isInvalid(() -> Model.loader().maxNodes(-1));
  }

  static void logsAndTrims() {
    List<String> heard = new ArrayList<>();
    EngineLog.setListener(EngineLog.Level.DEBUG, (level, message) -> {
      heard.add(level + " " + message.split(" ")[0]);
      throw new IllegalStateException();
    });
    Model model = Model.load("slow.onnx");
    Tensor input = Tensor.of(eye(4), 4, 4);
    model.run(input);
    model.run(input);
    model.trim();
    require(Arrays.equals(model.run(input).get(0).toFloatArray(), eye(4)));
    EngineLog.setListener(EngineLog.Level.DEBUG, null);
    Model.load("slow.onnx");
    require(heard.toString().equals("[INFO loaded, DEBUG planned, DEBUG planned]"));
  }

  static Outputs runOnFiveRows(long[]... offsets) {
    Sequences rows = new Sequences(Tensor.of(ramp(5), 5, 1), offsets);
    Sequences shift = new Sequences(Tensor.of(new float[] {10}, 1));
    return Model.load("sequences.pdmodel").runSequences(Map.of("x", rows, "shift", shift));
  }

  static void passesSequences() {
    Outputs outputs = runOnFiveRows(new long[] {0, 2, 5});
    Sequences reversed = outputs.sequences("reversed"), sums = outputs.sequences("sums");
    require(Arrays.equals(reversed.values().toFloatArray(), new float[] {1, 0, 4, 3, 2}));
    require(reversed.levels() == 1 && Arrays.equals(reversed.offsets(0), new long[] {0, 2, 5}));
    require(sums.levels() == 0 && Arrays.equals(sums.values().toFloatArray(), new float[] {11, 19}));
    require(isInvalid(() -> runOnFiveRows()).contains("x.lod0"));
    isInvalid(() -> runOnFiveRows(new long[] {0, 2, 6}));
    isInvalid(() -> runOnFiveRows(new long[] {0, 1}, new long[] {0, 5}));
  }

  static void passesLists() {
    Tensor item = Tensor.of(ramp(3), 3);
    Tensor list = Tensor.list(FLOAT32, item);
    item.close();
    Outputs outputs = Model.load("appender.onnx").run(list, Tensor.of(ramp(2), 2));
    List<Tensor> items = outputs.get(0).items();
    items.addAll(list.items());
    outputs.close();
    list.close();
    collect();
    require(Arrays.deepEquals(
        items.stream().map(Tensor::toFloatArray).toArray(), new Object[] {ramp(3), ramp(2), ramp(3)}));
  }

  static void reportsVersions() {
    System.out.println(fails(UnsatisfiedLinkError.class, () -> Model.load("dense.onnx")).getMessage());
  }
}
