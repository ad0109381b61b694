package org.oarlock;

import java.util.AbstractList;
import java.util.ArrayList;
import java.util.List;

/** The results of a run, in the model's order. They outlive later runs and the model. */
public final class Outputs extends AbstractList<Tensor> implements AutoCloseable {
  private final List<TensorInfo> infos;
  private final Tensor[] tensors;

  Outputs(List<TensorInfo> infos, Tensor[] tensors) {
    this.infos = infos;
    this.tensors = tensors;
  }

  @Override
  public int size() {
    return tensors.length;
  }

  @Override
  public Tensor get(int index) {
    return tensors[index];
  }

  /** An output by name. */
  public Tensor get(String name) {
    int index = Model.indexOf(name, infos);
    if (index < 0) throw Library.invalid("the model has no output named '" + name + "'");
    return tensors[index];
  }

  /** An output with its levels of offsets, if it has any. */
  public Sequences sequences(String name) {
    List<long[]> levels = new ArrayList<>();
    for (int index; (index = Model.indexOf(Sequences.levelName(name, levels.size()), infos)) >= 0;) {
      levels.add(tensors[index].toLongArray());
    }
    return new Sequences(get(name), levels.toArray(new long[0][]));
  }

  /** Closes every tensor. */
  @Override
  public void close() {
    for (Tensor tensor : tensors) {
      if (tensor != null) tensor.close();
    }
  }
}
