using System;
using System.Runtime.InteropServices;

namespace Oarlock;

/// <summary>A native object. It is destroyed once it is disposed or collected, and no call is using it.</summary>
internal sealed class NativeHandle : SafeHandle
{
    private readonly string typeName;
    private readonly Action<IntPtr> destroy;
    // SafeHandle alone would go on admitting calls for as long as they overlap.
    private volatile bool isDisposed;

    public NativeHandle(IntPtr pointer, string typeName, Action<IntPtr> destroy) : base(IntPtr.Zero, true)
    {
        this.typeName = typeName;
        this.destroy = destroy;
        SetHandle(pointer);
    }

    public override bool IsInvalid => handle == IntPtr.Zero;

    /// <summary>Keeps the object alive until <see cref="SafeHandle.DangerousRelease"/>.</summary>
    public IntPtr Retain()
    {
        if (isDisposed) throw new ObjectDisposedException(typeName);
        bool isRetained = false;
        DangerousAddRef(ref isRetained);
        return handle;
    }

    public Lease Borrow() => new(this);

    protected override void Dispose(bool disposing)
    {
        isDisposed = true;
        base.Dispose(disposing);
    }

    protected override bool ReleaseHandle()
    {
        destroy(handle);
        return true;
    }

    public readonly struct Lease(NativeHandle owner) : IDisposable
    {
        public IntPtr Pointer { get; } = owner.Retain();

        public void Dispose() => owner.DangerousRelease();
    }
}
