using System;
using System.Collections.Generic;
using System.Linq;
using static Oarlock.Library;
using static Oarlock.NativeMethods;

namespace Oarlock;

/// <summary>An input or output of a model.</summary>
public sealed unsafe class TensorInfo
{
    internal TensorInfo(IntPtr info)
    {
        Name = Decode(paddle_tensor_info_name(info));
        ElementType = (ElementType)paddle_tensor_info_dtype(info);
        IsList = paddle_tensor_info_is_list(info) != 0;
        int rank = paddle_tensor_info_rank(info);
        if (rank >= 0) Shape = Enumerable.Range(0, rank).Select(axis => paddle_tensor_info_shape(info)[axis]).ToArray();
    }

    /// <summary>Its name in the model file.</summary>
    public string Name { get; }

    /// <summary>The type of its elements.</summary>
    public ElementType ElementType { get; }

    /// <summary>Its axes, with -1 for a free one; null if even their number is free.</summary>
    public IReadOnlyList<long>? Shape { get; }

    /// <summary>Whether it is a list of tensors.</summary>
    public bool IsList { get; }

    /// <summary>Such as "x: Float32[-1, 3]".</summary>
    public override string ToString() =>
        $"{Name}: {(IsList ? "list of " : "")}{ElementType}{(Shape == null ? "" : $"[{string.Join(", ", Shape)}]")}";
}

/// <summary>
/// One operation of a compiled model. Only <see cref="Model.Profile"/> fills in its shapes and costs.
/// </summary>
public sealed unsafe class Step
{
    private Step(IntPtr steps, uint index)
    {
        Name = Decode(paddle_steps_name(steps, index));
        Operator = Decode(paddle_steps_op(steps, index));
        Backend = Decode(paddle_steps_backend(steps, index));
        Shapes = Decode(paddle_steps_shapes(steps, index));
        Seconds = paddle_steps_seconds(steps, index);
        Flops = paddle_steps_flops(steps, index);
        Bytes = paddle_steps_bytes(steps, index);
    }

    /// <summary>The node in the model file that it ends with.</summary>
    public string Name { get; }

    /// <summary>Such as "Conv".</summary>
    public string Operator { get; }

    /// <summary>Such as "cpu", "cpu int8", "onednn", "reference", "cuda", or "view" if it moves no data.</summary>
    public string Backend { get; }

    /// <summary>The shapes of its inputs and outputs.</summary>
    public string Shapes { get; }

    /// <summary>How long it took.</summary>
    public double Seconds { get; }

    /// <summary>How much arithmetic it did.</summary>
    public double Flops { get; }

    /// <summary>How much it read and wrote.</summary>
    public double Bytes { get; }

    internal static Step[] Collect(Action<IntPtr> fill)
    {
        IntPtr steps;
        Check(paddle_steps_create(&steps));
        try
        {
            fill(steps);
            var all = new Step[paddle_steps_count(steps)];
            for (uint i = 0; i < all.Length; i++) all[i] = new Step(steps, i);
            return all;
        }
        finally
        {
            paddle_steps_destroy(steps);
        }
    }
}
