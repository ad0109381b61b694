using System;
using System.Threading;

namespace Oarlock;

/// <summary>
/// Asks for a collection once enough native memory has piled up in tensors that were not disposed. GC.AddMemoryPressure
/// does nothing on Mono, and on .NET it causes collections even when every tensor is disposed at once.
/// </summary>
internal static class CollectorPressure
{
    public const long LeastWorthCounting = 1 << 14;
    private const long Allowance = 256 << 20;

    private static long held;
    // The least that has been held since the last request, which is roughly what the program really uses.
    private static long inUse;

    /// <summary>Returns what to call when the memory has been freed.</summary>
    public static Action Add(long bytes)
    {
        long now = Interlocked.Add(ref held, bytes);
        if (now >= 2 * Volatile.Read(ref inUse) + Allowance)
        {
            Volatile.Write(ref inUse, now);
            GC.Collect();
        }
        return () => Volatile.Write(ref inUse, Math.Min(Volatile.Read(ref inUse), Interlocked.Add(ref held, -bytes)));
    }
}
