using System;
using System.Collections.Generic;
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

    /// <summary>TensorFlow only: inner tensors that become inputs, in place of what computes them.</summary>
    public IReadOnlyList<string> Inputs { get; set; } = [];

    /// <summary>The layers that stay in fp32 whatever the precision, as `oarlock check` lists them.</summary>
    public IReadOnlyList<string> Fp32Layers { get; set; } = [];

    /// <summary>The most for weights, scratch memory and runs in progress. For each limit, 0 is the default.</summary>
    public ulong MaxMemoryBytes { get; set; }

    /// <summary>The most for any one tensor.</summary>
    public ulong MaxTensorBytes { get; set; }

    /// <summary>The most nodes that the graph may have, with functions inlined.</summary>
    public ulong MaxNodes { get; set; }

    /// <summary>How deep subgraphs and function calls may go.</summary>
    public ulong MaxNesting { get; set; }

    /// <summary>The most for all the loops of one run together.</summary>
    public ulong MaxLoopIterations { get; set; }

    /// <summary>The load throws <see cref="TimeoutException"/> after this long. Runs have their own.</summary>
    public TimeSpan? LoadTimeout { get; set; }

    internal unsafe paddle_model_options ToNative(Pins pins, IntPtr cancelToken = default)
    {
        var native = new paddle_model_options
        {
            struct_size = (uint)sizeof(paddle_model_options),
            threads = Threads,
            device = pins.Pin(Device),
            precision = pins.Pin(Precision),
            max_memory_bytes = MaxMemoryBytes,
            max_tensor_bytes = MaxTensorBytes,
            max_nodes = MaxNodes,
            max_nesting = MaxNesting,
            max_loop_iterations = MaxLoopIterations,
            cancel_token = cancelToken,
            timeout_ms = Stopping.ToTimeoutMs(LoadTimeout),
        };
        native.outputs = pins.Pin(Library.NotNull(Outputs, nameof(Outputs)), out native.output_count);
        native.inputs = pins.Pin(Library.NotNull(Inputs, nameof(Inputs)), out native.input_count);
        native.fp32_layers = pins.Pin(Library.NotNull(Fp32Layers, nameof(Fp32Layers)), out native.fp32_layer_count);
        return native;
    }
}

/// <summary>How one run is made. A <see cref="System.Threading.CancellationToken"/> converts to it.</summary>
public struct RunOptions
{
    /// <summary>Makes the run throw <see cref="OperationCanceledException"/>.</summary>
    public CancellationToken CancellationToken { get; set; }

    /// <summary>The run throws <see cref="TimeoutException"/> after this long.</summary>
    public TimeSpan? Timeout { get; set; }

    /// <summary>Where new outputs are made.</summary>
    public MemoryKind OutputMemory { get; set; }

    /// <summary>A cudaStream_t on which a CUDA model queues its work, returning without waiting.</summary>
    public IntPtr? Stream { get; set; }

    /// <summary>The default options, with a token.</summary>
    public static implicit operator RunOptions(CancellationToken token) => new() { CancellationToken = token };
}
