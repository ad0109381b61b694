using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Threading;
using static Oarlock.Library;
using static Oarlock.NativeMethods;

namespace Oarlock;

/// <summary>A contiguous row-major array, or a list of them. Its type and shape never change.</summary>
public sealed unsafe partial class Tensor : IDisposable
{
    private readonly long[] shape;
    private readonly byte* data;
    private int spanState;

    // `release` ends the loan of borrowed elements. Without it the elements are native.
    internal Tensor(IntPtr tensor, Action? release = null)
    {
        ElementType = (ElementType)paddle_tensor_dtype(tensor);
        Memory = (MemoryKind)paddle_tensor_memory(tensor);
        IsList = paddle_tensor_is_list(tensor) != 0;
        Length = (long)paddle_tensor_element_count(tensor);
        data = (byte*)paddle_tensor_data(tensor);
        shape = new long[paddle_tensor_rank(tensor)];
        long* axes = paddle_tensor_shape(tensor);
        for (int i = 0; i < shape.Length; i++) shape[i] = axes[i];
        ByteCount = Length * paddle_dtype_size((int)ElementType);
        if (release == null && ByteCount >= CollectorPressure.LeastWorthCounting)
        {
            release = CollectorPressure.Add(ByteCount);
        }
        Action<IntPtr> destroy = release == null ? paddle_tensor_destroy : DestroyThen(release);
        Handle = new NativeHandle(tensor, nameof(Tensor), destroy);
    }

    /// <summary>The type of the elements, or of a list's items.</summary>
    public ElementType ElementType { get; }

    /// <summary>The size of each axis. A scalar and a list have none.</summary>
    public IReadOnlyList<long> Shape => Array.AsReadOnly(shape);

    /// <summary>The number of elements.</summary>
    public long Length { get; }

    /// <summary>The size of all the elements.</summary>
    public long ByteCount { get; }

    /// <summary>Where the elements are.</summary>
    public MemoryKind Memory { get; }

    /// <summary>Whether this is a list of tensors, such as an ONNX sequence.</summary>
    public bool IsList { get; }

    /// <summary>
    /// The address of the elements. It is valid until <see cref="Dispose"/>, which must then be called.
    /// </summary>
    public IntPtr Data
    {
        get
        {
            Handle.Retain();
            // The collector cannot see a pointer or a span, so the first one keeps this reference for Dispose to drop.
            if (Interlocked.CompareExchange(ref spanState, 1, 0) != 0) Handle.DangerousRelease();
            return (IntPtr)data;
        }
    }

    internal NativeHandle Handle { get; }

    /// <summary>Makes a tensor of zeros.</summary>
    public static Tensor Create(ElementType type, params long[] shape) => WhenLoaded(() =>
    {
        IntPtr tensor;
        fixed (long* axes = NotNull(shape, nameof(shape)))
        {
            Check(paddle_tensor_create((int)type, axes, (uint)shape.Length, &tensor));
        }
        return new Tensor(tensor);
    });

    /// <summary>Makes a tensor of zeros.</summary>
    public static Tensor Create<T>(params long[] shape) where T : unmanaged => Create(ElementTypeOf<T>.Value, shape);

    /// <summary>Makes a tensor that shares an array, which is pinned for as long as the tensor lives.</summary>
    public static Tensor Wrap<T>(T[] elements, params long[] shape) where T : unmanaged
    {
        ElementType type = ElementTypeOf<T>.Value;
        GCHandle pin = GCHandle.Alloc(NotNull(elements, nameof(elements)), GCHandleType.Pinned);
        try
        {
            long bytes = elements.LongLength * sizeof(T);
            return Wrap(pin.AddrOfPinnedObject(), bytes, type, shape, MemoryKind.Host, () => pin.Free());
        }
        catch
        {
            pin.Free();
            throw;
        }
    }

    /// <summary>
    /// Makes a tensor over unmanaged memory, which must stay valid for as long as the tensor is used.
    /// </summary>
    public static Tensor Wrap(
        IntPtr data, long byteCount, ElementType type, long[] shape, MemoryKind memory = MemoryKind.Host) =>
        Wrap(data, byteCount, type, shape, memory, () => { });

    /// <summary>
    /// Makes a list that shares the elements of <paramref name="items"/>, which may then be disposed.
    /// </summary>
    public static Tensor CreateList(ElementType type, params Tensor[] items) => WhenLoaded(() =>
    {
        var held = new List<NativeHandle>();
        void Release() => held.ForEach(handle => handle.DangerousRelease());
        try
        {
            var pointers = new IntPtr[NotNull(items, nameof(items)).Length];
            foreach (Tensor item in items)
            {
                pointers[held.Count] = NotNull(item, nameof(items)).Handle.Retain();
                held.Add(item.Handle);
            }
            IntPtr list;
            fixed (IntPtr* first = pointers)
            {
                Check(paddle_tensor_create_list((int)type, first, (uint)pointers.Length, &list));
            }
            return new Tensor(list, Release);
        }
        catch
        {
            Release();
            throw;
        }
    });

    /// <summary>New tensors that share the elements of a list's items.</summary>
    public Tensor[] GetItems()
    {
        using NativeHandle.Lease list = Handle.Borrow();
        if (!IsList) throw new InvalidArgumentException("the tensor is not a list");
        var items = new Tensor[paddle_tensor_list_size(list.Pointer)];
        for (uint i = 0; i < items.Length; i++)
        {
            IntPtr item;
            Check(paddle_tensor_list_item(list.Pointer, i, &item));
            Handle.Retain(); // The list may be what holds the item's array still.
            items[i] = new Tensor(item, Handle.DangerousRelease);
        }
        return items;
    }

#if NET
    /// <summary>
    /// The elements, with no copy. The span is valid until <see cref="Dispose"/>, which must then be called: the
    /// garbage collector no longer frees this tensor.
    /// </summary>
    public Span<T> AsSpan<T>() where T : unmanaged
    {
        CheckReadableAs<T>();
        return new Span<T>((void*)Data, checked((int)Length));
    }
#endif

    /// <summary>A copy of the elements.</summary>
    public T[] ToArray<T>() where T : unmanaged
    {
        using NativeHandle.Lease lease = Handle.Borrow();
        CheckReadableAs<T>();
#if NET
        T[] copy = GC.AllocateUninitializedArray<T>(checked((int)Length));
#else
        var copy = new T[Length];
#endif
        fixed (T* first = copy) Buffer.MemoryCopy(data, first, ByteCount, ByteCount);
        return copy;
    }

    /// <summary>Frees the tensor once no run is using it. Any later use throws.</summary>
    public void Dispose()
    {
        Handle.Dispose();
        if (Interlocked.Exchange(ref spanState, 2) == 1) Handle.DangerousRelease();
    }

    /// <summary>Such as "Float32[1, 10]".</summary>
    public override string ToString() =>
        IsList ? $"list of {ElementType}" : $"{ElementType}[{string.Join(", ", shape)}]";

    private static Tensor Wrap(
        IntPtr data, long byteCount, ElementType type, long[] shape, MemoryKind memory, Action release) => WhenLoaded(() =>
    {
        IntPtr tensor;
        fixed (long* axes = NotNull(shape, nameof(shape)))
        {
            Check(paddle_tensor_wrap(
                (int)type, axes, (uint)shape.Length, (void*)data, (ulong)byteCount, (int)memory, &tensor));
        }
        return new Tensor(tensor, release);
    });

    private static Action<IntPtr> DestroyThen(Action release) => tensor =>
    {
        paddle_tensor_destroy(tensor);
        release();
    };

    private void CheckReadableAs<T>() where T : unmanaged
    {
        if (IsList || Memory != MemoryKind.Host || !ElementTypeOf<T>.Reads(ElementType))
        {
            throw new InvalidArgumentException($"{this} in {Memory} memory cannot be read as {typeof(T).Name}");
        }
    }
}
