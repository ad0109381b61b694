package org.oarlock;

/** A failure that the engine reports. Its message names the cause. */
public final class OarlockException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The kind of failure, in the order of the C API's codes. */
  public enum Code {
    /** An input, name or option is wrong. */
    INVALID_ARGUMENT,
    /** A file is missing or cannot be read or written. */
    IO,
    /** The model is damaged, or is not a model. */
    INVALID_MODEL,
    /** The model is valid, but needs something that the engine lacks. */
    UNSUPPORTED,
    OUT_OF_MEMORY,
    /** The requested device is missing or has failed. */
    DEVICE,
    /** The call's token was cancelled, or its thread interrupted. The thread stays interrupted. */
    CANCELLED,
    INTERNAL,
    /** The call did not end within its timeout. */
    DEADLINE_EXCEEDED
  }

  private final Code code;

  OarlockException(Code code, String message) {
    super(message);
    this.code = code;
  }

  public Code code() {
    return code;
  }
}
