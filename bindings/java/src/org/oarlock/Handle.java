package org.oarlock;

import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;

/**
 * A native object. It is destroyed once its owner has been closed or collected, and no call is using it.
 *
 * <p>Android has Cleaner only from API level 33. Here, making a handle first closes those whose owners have been
 * collected, which needs no thread.
 */
abstract class Handle extends PhantomReference<Object> {
  private static final AtomicIntegerFieldUpdater<Handle> STATE =
      AtomicIntegerFieldUpdater.newUpdater(Handle.class, "state");
  private static final int OPEN = 1;
  private static final int USER = 2;
  private static final ReferenceQueue<Object> ORPHANS = new ReferenceQueue<>();

  // A reference that is itself unreachable is never queued, so the open handles form a list. ORPHANS guards it.
  private static Handle newest;
  private Handle newer;
  private Handle older;

  final long pointer;
  private final String typeName;
  volatile int state = OPEN;

  Handle(Object owner, String typeName, long pointer) {
    super(owner, ORPHANS);
    this.typeName = typeName;
    this.pointer = pointer;
    for (Reference<?> orphan; (orphan = ORPHANS.poll()) != null;) ((Handle) orphan).close();
    synchronized (ORPHANS) {
      older = newest;
      if (older != null) older.newer = this;
      newest = this;
    }
  }

  abstract void destroy();

  /** Keeps the object alive until {@link #release}. */
  final long retain() {
    for (int seen; ((seen = state) & OPEN) != 0;) {
      if (STATE.compareAndSet(this, seen, seen + USER)) return pointer;
    }
    throw new IllegalStateException("the " + typeName + " is closed");
  }

  final void release() {
    if (STATE.addAndGet(this, -USER) == 0) destroy();
  }

  final void close() {
    int seen;
    do {
      if (((seen = state) & OPEN) == 0) return;
    } while (!STATE.compareAndSet(this, seen, seen - OPEN));
    synchronized (ORPHANS) {
      if (older != null) older.newer = newer;
      if (newer != null) newer.older = older;
      if (newest == this) newest = older;
      older = newer = null;
    }
    if (seen == OPEN) destroy();
  }
}
