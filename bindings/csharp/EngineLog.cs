using System;
using System.Runtime.InteropServices;
using static Oarlock.Library;
using static Oarlock.NativeMethods;

namespace Oarlock;

/// <summary>How much a message matters.</summary>
public enum EngineLogLevel
{
    /// <summary>Each plan that is made for new input shapes.</summary>
    Debug = PADDLE_LOG_DEBUG,
    /// <summary>Each model that is loaded, and its operators that have no tuned kernel.</summary>
    Info = PADDLE_LOG_INFO,
    /// <summary>What makes a model slower than it should be.</summary>
    Warning = PADDLE_LOG_WARNING,
}

/// <summary>The engine's log. It is silent until it is given a callback.</summary>
public static unsafe class EngineLog
{
    private static readonly NativeCallback Forwarder = Forward;
    private static volatile Action<EngineLogLevel, string>? current;

    // The library outlives an application domain.
    static EngineLog() => AppDomain.CurrentDomain.DomainUnload += (_, _) => SetCallback(null);

    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    private delegate void NativeCallback(int level, byte* message, void* context);

    /// <summary>
    /// Sends the whole process's messages of <paramref name="least"/> and above to <paramref name="callback"/>, or
    /// nowhere for null. It is called on the thread that called the engine, and what it throws is ignored.
    /// </summary>
    public static void SetCallback(Action<EngineLogLevel, string>? callback, EngineLogLevel least = EngineLogLevel.Info)
    {
        IntPtr native = callback == null ? IntPtr.Zero : Marshal.GetFunctionPointerForDelegate(Forwarder);
        Check(WhenLoaded(() => paddle_set_log_callback(native, null, (int)least)));
        current = callback;
    }

    private static void Forward(int level, byte* message, void* context)
    {
        try
        {
            current?.Invoke((EngineLogLevel)level, Decode(message));
        }
        catch (Exception)
        {
            // An exception that reached native code would end the process.
        }
    }
}
