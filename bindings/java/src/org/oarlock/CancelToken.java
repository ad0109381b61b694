package org.oarlock;

/** Stops loads and runs from another thread. */
public final class CancelToken extends NativeObject implements AutoCloseable {
  public CancelToken() {
    Library.require();
    long[] token = {0};
    Library.check(Capi.paddle_cancel_token_create(token));
    handle = new TokenHandle(this, token[0]);
  }

  /** Makes the calls that use this token fail with {@link OarlockException.Code#CANCELLED}, until it is reset. */
  public void cancel() {
    Capi.paddle_cancel_token_cancel(retain());
    release();
  }

  /** Lets calls that use this token finish again. */
  public void reset() {
    Capi.paddle_cancel_token_reset(retain());
    release();
  }

  @Override
  public void close() {
    handle.close();
  }

  private static final class TokenHandle extends Handle {
    TokenHandle(CancelToken owner, long token) {
      super(owner, "token", token);
    }

    @Override
    void destroy() {
      Capi.paddle_cancel_token_destroy(pointer);
    }
  }
}
