using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;
using System.Threading;
using static Oarlock.NativeMethods;

namespace Oarlock;

/// <summary>Loading the native library, and the text and errors that cross to it.</summary>
internal static unsafe class Library
{
    private static volatile bool isLoaded;

    /// <summary>
    /// For every call that may be the first. Its imports are in a delegate because Mono binds an import when it
    /// compiles the caller. This is not a static constructor, whose exception would arrive wrapped in another.
    /// </summary>
    public static T WhenLoaded<T>(Func<T> call)
    {
        if (!isLoaded)
        {
#if !NET
            PreloadForThisProcess("paddle_capi_shared");
            PreloadForThisProcess("paddle_ocr");
#endif
            CheckVersion();
        }
        return call();
    }

    public static void Check(IntPtr status)
    {
        if (status != IntPtr.Zero) throw ToException(status);
    }

    public static string Decode(byte* text)
    {
        int length = 0;
        while (text[length] != 0) length++;
        return Encoding.UTF8.GetString(text, length);
    }

    public static byte[]? Encode(string? text)
    {
        if (text == null) return null;
        if (text.IndexOf('\0') >= 0) throw new InvalidArgumentException("a path or name holds a NUL character");
        return Encoding.UTF8.GetBytes(text + '\0');
    }

    public static T NotNull<T>(T? value, string name) where T : class => value ?? throw new ArgumentNullException(name);

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void CheckVersion()
    {
        string found = Decode(paddle_version());
        if (found != PADDLE_VERSION) throw new VersionMismatchException(PADDLE_VERSION, found);
        isLoaded = true;
    }

    public static Exception ToException(IntPtr status, CancellationToken token = default)
    {
        int code = paddle_status_code(status);
        string message = Decode(paddle_status_message(status));
        paddle_status_destroy(status);
        return code switch
        {
            PADDLE_CODE_INVALID_ARGUMENT => new InvalidArgumentException(message),
            PADDLE_CODE_IO => new ModelFileException(message),
            PADDLE_CODE_INVALID_MODEL => new InvalidModelException(message),
            PADDLE_CODE_UNSUPPORTED => new UnsupportedException(message),
            PADDLE_CODE_OUT_OF_MEMORY => new InsufficientMemoryException(message),
            PADDLE_CODE_DEVICE => new DeviceException(message),
            PADDLE_CODE_CANCELLED => new OperationCanceledException(message, token),
            PADDLE_CODE_DEADLINE_EXCEEDED => new TimeoutException(message),
            _ => new OarlockException(message),
        };
    }

#if !NET
    // .NET Framework and Mono know nothing of runtimes/, and an AnyCPU program learns its width only now. DllImport
    // takes a library of its name that is already loaded. If none is here, its own search applies.
    private static void PreloadForThisProcess(string name)
    {
        bool isWindows = Environment.OSVersion.Platform == PlatformID.Win32NT;
        string processor =
            isWindows ? (IntPtr.Size == 8 ? "x64" : "x86") : RuntimeInformation.ProcessArchitecture.ToString();
        AppDomain domain = AppDomain.CurrentDomain;
        string path = System.IO.Path.Combine(
            domain.RelativeSearchPath ?? domain.BaseDirectory,
            "runtimes",
            (isWindows ? "win-" : "linux-") + processor.ToLowerInvariant(),
            "native",
            isWindows ? $"{name}.dll" : $"lib{name}.so");
        if (!System.IO.File.Exists(path)) return;
        const int RTLD_NOW = 2;
        _ = isWindows ? LoadLibraryW(path) : dlopen(Encode(path), RTLD_NOW);
    }

    [DllImport("kernel32", CharSet = CharSet.Unicode, ExactSpelling = true)]
    private static extern IntPtr LoadLibraryW(string path);

    [DllImport("libdl.so.2")]
    private static extern IntPtr dlopen(byte[]? path, int flags);
#endif
}
