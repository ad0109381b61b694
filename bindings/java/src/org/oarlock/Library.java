package org.oarlock;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.UUID;
import java.util.concurrent.TimeUnit;

/** Loading the native libraries, and the text and errors that cross to them. */
final class Library {
  private static boolean isLoaded;
  private static volatile boolean isChecked;

  private Library() {}

  /** Not a static initialiser, whose exception would be reported only once. */
  static void require() {
    if (!isChecked) loadAndCheck();
  }

  static void check(long status) {
    if (status == 0) return;
    int code = Capi.paddle_status_code(status);
    String message = Capi.paddle_status_message(status);
    Capi.paddle_status_destroy(status);
    throw new OarlockException(OarlockException.Code.values()[code - 1], message);
  }

  static OarlockException invalid(String message) {
    return new OarlockException(OarlockException.Code.INVALID_ARGUMENT, message);
  }

  /** The library asks only during a long call, and a short one should fail alike. */
  static void checkNotInterrupted() {
    if (!Thread.currentThread().isInterrupted()) return;
    throw new OarlockException(OarlockException.Code.CANCELLED, "the thread is interrupted");
  }

  /** Rounds up. A timeout of 0 or less has passed already. */
  static int toTimeoutMs(long timeout, TimeUnit unit) {
    return timeout <= 0 ? -1 : (int) Math.min((unit.toNanos(timeout) - 1) / 1_000_000 + 1, Integer.MAX_VALUE);
  }

  static byte[] encode(String text) {
    if (text == null) return null;
    if (text.indexOf('\0') >= 0) throw invalid("a path or name holds a NUL character");
    return (text + '\0').getBytes(StandardCharsets.UTF_8);
  }

  static String decode(byte[] text) {
    return new String(text, StandardCharsets.UTF_8);
  }

  static long[] readShape(long axes, int rank) {
    long[] shape = new long[rank];
    for (int i = 0; i < rank; i++) shape[i] = Capi.axis_at(axes, i);
    return shape;
  }

  private static synchronized void loadAndCheck() {
    if (!isLoaded) load("paddle_capi_shared", "oarlock_jni");
    isLoaded = true;
    String found = Capi.paddle_version();
    if (!found.equals(Capi.PADDLE_VERSION)) {
      throw new UnsatisfiedLinkError(
          "the Oarlock jar is version " + Capi.PADDLE_VERSION + ", but the native library it met is version " + found);
    }
    isChecked = true;
  }

  static void load(String... names) {
    String system = System.getProperty("os.name").split(" ")[0];
    String resources = ("native/" + system + "-" + System.getProperty("os.arch") + "/").toLowerCase(Locale.ROOT);
    if (Library.class.getResource(resources + System.mapLibraryName(names[0])) == null) {
      // On Android, or another platform that the jar lacks, the application supplies them.
      for (String name : names) System.loadLibrary(name);
      return;
    }
    File folder = new File(System.getProperty("java.io.tmpdir"), "oarlock-" + UUID.randomUUID()).getAbsoluteFile();
    try {
      if (!folder.mkdir()) throw new IOException("cannot create it");
      // Whatever the umask, nobody else may replace the files.
      folder.setWritable(false, false);
      folder.setWritable(true, true);
      for (String name : names) {
        File file = new File(folder, System.mapLibraryName(name));
        unpack(resources + file.getName(), file);
        System.load(file.getPath());
      }
    } catch (IOException error) {
      throw new UnsatisfiedLinkError("cannot unpack Oarlock's libraries to " + folder + ": " + error.getMessage());
    } finally {
      // A loaded library needs its file no longer.
      for (String name : names) new File(folder, System.mapLibraryName(name)).delete();
      folder.delete();
    }
  }

  private static void unpack(String resource, File file) throws IOException {
    if (!file.createNewFile()) throw new IOException(file + " exists already");
    try (InputStream in = Library.class.getResourceAsStream(resource); OutputStream out = new FileOutputStream(file)) {
      byte[] chunk = new byte[1 << 16];
      for (int count; (count = in.read(chunk)) > 0;) out.write(chunk, 0, count);
    }
  }
}
