using System;
using System.Threading;
using static Oarlock.Library;
using static Oarlock.NativeMethods;

namespace Oarlock;

/// <summary>A native token that follows a <see cref="CancellationToken"/> for the length of one call.</summary>
internal readonly unsafe struct Stopping : IDisposable
{
    private readonly CancellationToken token;
    private readonly CancellationTokenRegistration registration;

    public Stopping(CancellationToken token)
    {
        this.token = token;
        if (!token.CanBeCanceled) return;
        IntPtr native;
        Library.Check(paddle_cancel_token_create(&native));
        NativeToken = native;
        registration = token.Register(state => paddle_cancel_token_cancel((IntPtr)state!), native);
    }

    /// <summary>Zero if nothing can cancel the call.</summary>
    public IntPtr NativeToken { get; }

    public static int ToTimeoutMs(TimeSpan? timeout)
    {
        if (timeout is not TimeSpan span || span == Timeout.InfiniteTimeSpan) return 0;
        return span <= TimeSpan.Zero ? -1 : (int)Math.Min(Math.Ceiling(span.TotalMilliseconds), int.MaxValue);
    }

    /// <summary>As <see cref="Library.Check"/>, but a cancellation names its token.</summary>
    public void Check(IntPtr status)
    {
        if (status != IntPtr.Zero) throw ToException(status, token);
    }

    public void Dispose()
    {
        if (NativeToken == IntPtr.Zero) return;
        registration.Dispose(); // This waits for a callback in progress.
        paddle_cancel_token_destroy(NativeToken);
    }
}
