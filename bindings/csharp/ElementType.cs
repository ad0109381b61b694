using System;
using static Oarlock.NativeMethods;

namespace Oarlock;

/// <summary>The type of a tensor's elements.</summary>
public enum ElementType
{
    /// <summary><see cref="float"/>.</summary>
    Float32 = PADDLE_DTYPE_FLOAT32,
    /// <summary><see cref="double"/>.</summary>
    Float64 = PADDLE_DTYPE_FLOAT64,
    /// <summary>System.Half, or its bits as <see cref="ushort"/>.</summary>
    Float16 = PADDLE_DTYPE_FLOAT16,
    /// <summary>The upper half of a float, as <see cref="ushort"/>.</summary>
    BFloat16 = PADDLE_DTYPE_BFLOAT16,
    /// <summary><see cref="sbyte"/>.</summary>
    Int8 = PADDLE_DTYPE_INT8,
    /// <summary><see cref="short"/>.</summary>
    Int16 = PADDLE_DTYPE_INT16,
    /// <summary><see cref="int"/>.</summary>
    Int32 = PADDLE_DTYPE_INT32,
    /// <summary><see cref="long"/>.</summary>
    Int64 = PADDLE_DTYPE_INT64,
    /// <summary><see cref="byte"/>.</summary>
    UInt8 = PADDLE_DTYPE_UINT8,
    /// <summary><see cref="ushort"/>.</summary>
    UInt16 = PADDLE_DTYPE_UINT16,
    /// <summary><see cref="uint"/>.</summary>
    UInt32 = PADDLE_DTYPE_UINT32,
    /// <summary><see cref="ulong"/>.</summary>
    UInt64 = PADDLE_DTYPE_UINT64,
    /// <summary><see cref="bool"/>.</summary>
    Bool = PADDLE_DTYPE_BOOL,
}

/// <summary>Where a tensor's elements are.</summary>
public enum MemoryKind
{
    /// <summary>In this process's memory.</summary>
    Host = PADDLE_MEMORY_HOST,
    /// <summary>On the CUDA device of the model that the tensor is used with.</summary>
    Cuda = PADDLE_MEMORY_CUDA,
}

internal static class ElementTypeOf<T> where T : unmanaged
{
    private static readonly ElementType? Known = default(T) switch
    {
        float => ElementType.Float32,
        double => ElementType.Float64,
#if NET
        Half => ElementType.Float16,
#endif
        sbyte => ElementType.Int8,
        short => ElementType.Int16,
        int => ElementType.Int32,
        long => ElementType.Int64,
        byte => ElementType.UInt8,
        ushort => ElementType.UInt16,
        uint => ElementType.UInt32,
        ulong => ElementType.UInt64,
        bool => ElementType.Bool,
        _ => null,
    };

    public static ElementType Value => Known ?? throw new InvalidArgumentException($"a tensor cannot hold {typeof(T)}");

    public static bool Reads(ElementType type) =>
        Known == type || (Known == ElementType.UInt16 && type is (ElementType.Float16 or ElementType.BFloat16));
}
