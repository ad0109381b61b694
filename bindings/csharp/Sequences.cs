using System.Collections.Generic;
using System.Linq;
using static Oarlock.Library;

namespace Oarlock;

/// <summary>The rows of several sequences, end to end with no padding, which Paddle calls LoD.</summary>
public sealed class Sequences
{
    /// <param name="values">All the rows. It stays the caller's.</param>
    /// <param name="offsets">
    /// The levels, the outermost first. Each starts at 0 and gives where each of its sequences ends: the last counts
    /// rows, and any other the sequences of the next. [0, 2, 5] is a sequence of two rows and one of three.
    /// </param>
    public Sequences(Tensor values, params long[][] offsets)
    {
        Values = NotNull(values, nameof(values));
        Offsets = NotNull(offsets, nameof(offsets)).Select(level => NotNull(level, nameof(offsets)).ToArray()).ToArray();
    }

    /// <summary>All the rows.</summary>
    public Tensor Values { get; }

    /// <summary>The levels of offsets, the outermost first.</summary>
    public IReadOnlyList<IReadOnlyList<long>> Offsets { get; }

    /// <summary>A tensor with no offsets, for a model that takes both kinds.</summary>
    public static implicit operator Sequences(Tensor values) => new(values);

    /// <summary>The port that holds one level of a tensor's offsets.</summary>
    internal static string LevelName(string name, int level) => $"{name}.lod{level}";
}
