package org.oarlock;

import java.util.Objects;

/** The rows of several sequences, end to end with no padding, which Paddle calls LoD. */
public final class Sequences {
  private final Tensor values;
  private final long[][] offsets;

  /**
   * @param values All the rows. It stays the caller's.
   * @param offsets The levels, the outermost first; none for a plain tensor. Each starts at 0 and gives where each of
   *     its sequences ends: the last counts rows, and any other the sequences of the next. {0, 2, 5} is a sequence of
   *     two rows and one of three.
   */
  public Sequences(Tensor values, long[]... offsets) {
    this.values = Objects.requireNonNull(values);
    this.offsets = new long[offsets.length][];
    for (int level = 0; level < offsets.length; level++) this.offsets[level] = offsets[level].clone();
  }

  public Tensor values() {
    return values;
  }

  /** How many levels of offsets there are. */
  public int levels() {
    return offsets.length;
  }

  public long[] offsets(int level) {
    return offsets[level].clone();
  }

  /** The port that holds one level of a tensor's offsets. */
  static String levelName(String name, int level) {
    return name + ".lod" + level;
  }
}
