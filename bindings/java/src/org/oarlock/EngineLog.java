package org.oarlock;

/** The engine's log. It is silent until it is given a listener. */
public final class EngineLog {
  /** How much a message matters, in the order of the C API's levels. */
  public enum Level {
    /** Each plan that is made for new input shapes. */
    DEBUG,
    /** Each model that is loaded, and its operators that have no tuned kernel. */
    INFO,
    /** What makes a model slower than it should be. */
    WARNING
  }

  /** Is called on the thread that called the engine. What it throws is ignored. */
  public interface Listener {
    void onMessage(Level level, String message);
  }

  private static volatile Listener current;

  private EngineLog() {}

  /** Sends the whole process's messages of {@code least} and above to {@code listener}, or nowhere for null. */
  public static void setListener(Level least, Listener listener) {
    Library.require();
    Library.check(Capi.forward_log(listener != null ? 1 : 0, least.ordinal()));
    current = listener;
  }

  // Native code calls this by name.
  private static void write(int level, byte[] message) {
    Listener listener = current;
    if (listener != null) listener.onMessage(Level.values()[level], Library.decode(message));
  }
}
