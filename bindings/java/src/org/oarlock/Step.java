package org.oarlock;

/** One operation of a compiled model. Only {@link Model#profile} fills in its shapes and costs. */
public final class Step {
  /** The node in the model file that it ends with. */
  public final String name;
  /** Such as "Conv". */
  public final String operator;
  /** Such as "cpu", "cpu int8", "onednn", "reference", "cuda", or "view" if it moves no data. */
  public final String backend;

  public final String shapes;
  public final double seconds;
  public final double flops;
  /** How much it read and wrote. */
  public final double bytes;

  Step(long steps, int index) {
    name = Capi.paddle_steps_name(steps, index);
    operator = Capi.paddle_steps_op(steps, index);
    backend = Capi.paddle_steps_backend(steps, index);
    shapes = Capi.paddle_steps_shapes(steps, index);
    seconds = Capi.paddle_steps_seconds(steps, index);
    flops = Capi.paddle_steps_flops(steps, index);
    bytes = Capi.paddle_steps_bytes(steps, index);
  }
}
