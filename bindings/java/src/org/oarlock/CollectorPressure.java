package org.oarlock;

import java.util.concurrent.atomic.AtomicLong;

/**
 * The collector cannot see native memory, so a loop that leaves large outputs to it could exhaust the machine before it
 * runs. As the JDK does for its own direct buffers, this asks for a collection once enough has piled up.
 */
final class CollectorPressure {
  private static final long LEAST_WORTH_COUNTING = 1 << 14;
  private static final long ALLOWANCE = 256 << 20;
  private static final AtomicLong HELD = new AtomicLong();
  // The least that has been held since the last request, which is roughly what the program really uses.
  private static volatile long inUse;

  private CollectorPressure() {}

  static void add(long bytes) {
    if (bytes < LEAST_WORTH_COUNTING) return;
    long held = HELD.addAndGet(bytes);
    if (held < 2 * inUse + ALLOWANCE) return;
    inUse = held;
    System.gc();
  }

  static void remove(long bytes) {
    if (bytes >= LEAST_WORTH_COUNTING) inUse = Math.min(inUse, HELD.addAndGet(-bytes));
  }
}
