using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.InteropServices;

namespace Oarlock;

/// <summary>Holds any number of arrays still for one call.</summary>
internal sealed unsafe class Pins : IDisposable
{
    private readonly List<GCHandle> handles = [];

    public void* Pin(Array? array)
    {
        if (array == null) return null;
        GCHandle handle = GCHandle.Alloc(array, GCHandleType.Pinned);
        handles.Add(handle);
        return (void*)handle.AddrOfPinnedObject();
    }

    public byte* Pin(string? text) => (byte*)Pin(Library.Encode(text));

    public byte** Pin(IEnumerable<string> texts, out uint count)
    {
        IntPtr[] pointers = texts.Select(text => (IntPtr)Pin(text)).ToArray();
        count = (uint)pointers.Length;
        return (byte**)Pin(pointers);
    }

    public void Dispose()
    {
        foreach (GCHandle handle in handles) handle.Free();
    }
}
