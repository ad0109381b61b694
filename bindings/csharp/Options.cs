using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;

namespace Oarlock;

/// <summary>How a model is loaded.</summary>
public sealed class ModelOptions
{
    /// <summary>The most that one run uses. 0 means the cores that this process may use.</summary>
    public int Threads { get; set; }

    /// <summary>"cpu", "cuda", "cuda:N", or "reference" for plain, unoptimised loops.</summary>
    public string Device { get; set; } = "cpu";

    /// <summary>"fp32", or a less exact one that the device offers.</summary>
    public string Precision { get; set; } = "fp32";

    /// <summary>The names of the tensors to return, inner ones included. None means the model's own outputs.</summary>
    public IReadOnlyList<string> Outputs { get; set; } = [];

    internal unsafe paddle_model_options ToNative(Pins pins)
    {
        IntPtr[] names = Library.NotNull(Outputs, nameof(Outputs)).Select(name => (IntPtr)pins.Pin(name)).ToArray();
        return new paddle_model_options
        {
            struct_size = (uint)sizeof(paddle_model_options),
            threads = Threads,
            device = pins.Pin(Device),
            precision = pins.Pin(Precision),
            outputs = (byte**)pins.Pin(names),
            output_count = (uint)names.Length,
        };
    }
}

/// <summary>How one run is made. A <see cref="System.Threading.CancellationToken"/> converts to it.</summary>
public struct RunOptions
{
    /// <summary>Makes the run throw <see cref="OperationCanceledException"/>.</summary>
    public CancellationToken CancellationToken { get; set; }

    /// <summary>Where new outputs are made.</summary>
    public MemoryKind OutputMemory { get; set; }

    /// <summary>A cudaStream_t on which a CUDA model queues its work, returning without waiting.</summary>
    public IntPtr? Stream { get; set; }

    /// <summary>The default options, with a token.</summary>
    public static implicit operator RunOptions(CancellationToken token) => new() { CancellationToken = token };
}
