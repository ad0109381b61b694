using System;
using System.Collections;
using System.Collections.Generic;

namespace Oarlock;

/// <summary>The results of a run, in the model's order. They outlive later runs and the model.</summary>
public sealed class Outputs : IReadOnlyList<Tensor>, IDisposable
{
    private readonly TensorInfo[] infos;
    private readonly Tensor[] tensors;

    internal Outputs(TensorInfo[] infos, Tensor[] tensors)
    {
        this.infos = infos;
        this.tensors = tensors;
    }

    /// <summary>The number of outputs.</summary>
    public int Count => tensors.Length;

    /// <summary>An output by position.</summary>
    public Tensor this[int index] => tensors[index];

    /// <summary>An output by name.</summary>
    public Tensor this[string name] =>
        Find(name) ?? throw new KeyNotFoundException($"the model has no output named '{name}'");

    /// <summary>An output with its levels of offsets, if it has any.</summary>
    public Sequences GetSequences(string name)
    {
        var levels = new List<long[]>();
        while (Find(Sequences.LevelName(name, levels.Count)) is Tensor level) levels.Add(level.ToArray<long>());
        return new Sequences(this[name], levels.ToArray());
    }

    /// <summary>Disposes every tensor.</summary>
    public void Dispose()
    {
        foreach (Tensor? tensor in tensors) tensor?.Dispose();
    }

    /// <inheritdoc/>
    public IEnumerator<Tensor> GetEnumerator() => ((IEnumerable<Tensor>)tensors).GetEnumerator();

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    private Tensor? Find(string name)
    {
        for (int i = 0; i < infos.Length; i++)
        {
            if (infos[i].Name == name) return tensors[i];
        }
        return null;
    }
}
