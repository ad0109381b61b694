using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using static Oarlock.Library;
using static Oarlock.NativeMethods;

namespace Oarlock;

/// <summary>A loaded model. Any number of threads may use it at once.</summary>
public sealed unsafe partial class Model : IDisposable
{
    private readonly NativeHandle handle;
    private readonly TensorInfo[] inputInfos;
    private readonly TensorInfo[] outputInfos;

    private Model(IntPtr model)
    {
        Format = Decode(paddle_model_format(model));
        Device = Decode(paddle_model_device(model));
        Threads = paddle_model_threads(model);
        ParameterCount = paddle_model_parameter_count(model);
        inputInfos = Describe(model, paddle_model_input_count(model), paddle_model_input);
        outputInfos = Describe(model, paddle_model_output_count(model), paddle_model_output);
        handle = new NativeHandle(model, nameof(Model), paddle_model_destroy);
    }

    /// <summary>Such as "ONNX".</summary>
    public string Format { get; }

    /// <summary>With the instruction set or the card, such as "cpu (avx2)".</summary>
    public string Device { get; }

    /// <summary>The most that one run uses.</summary>
    public int Threads { get; }

    /// <summary>How many weights the model has.</summary>
    public long ParameterCount { get; }

    /// <summary>What a run takes, in order.</summary>
    public IReadOnlyList<TensorInfo> Inputs => Array.AsReadOnly(inputInfos);

    /// <summary>What a run gives, in order.</summary>
    public IReadOnlyList<TensorInfo> Outputs => Array.AsReadOnly(outputInfos);

    /// <summary>Loads a model from disk. Its format is recognised by content.</summary>
    /// <param name="path">A model file, a folder that holds one, or a merged model.</param>
    /// <param name="options">Null for the defaults.</param>
    /// <param name="weightsPath">A file or a folder; null finds them beside the model.</param>
    /// <param name="cancellationToken">Stops the load.</param>
    public static Model Load(
        string path,
        ModelOptions? options = null,
        string? weightsPath = null,
        CancellationToken cancellationToken = default) => WhenLoaded(() =>
    {
        using var pins = new Pins();
        using var stopping = new Stopping(cancellationToken);
        paddle_model_options native = (options ?? new ModelOptions()).ToNative(pins, stopping.NativeToken);
        IntPtr model;
        stopping.Check(
            paddle_model_load(pins.Pin(NotNull(path, nameof(path))), pins.Pin(weightsPath), &native, &model));
        return new Model(model);
    });

    /// <summary>Loads a model from memory, opening no file and keeping no reference to the arrays.</summary>
    /// <param name="graph">A model file or a merged model.</param>
    /// <param name="options">Null for the defaults.</param>
    /// <param name="weights">The one file that holds all the weights, if there is one.</param>
    /// <param name="files">The files that the model refers to by name, such as ONNX external data.</param>
    /// <param name="cancellationToken">Stops the load.</param>
    public static Model Load(
        byte[] graph,
        ModelOptions? options = null,
        byte[]? weights = null,
        IReadOnlyDictionary<string, byte[]>? files = null,
        CancellationToken cancellationToken = default) => WhenLoaded(() =>
    {
        using var pins = new Pins();
        using var stopping = new Stopping(cancellationToken);
        paddle_model_options native = (options ?? new ModelOptions()).ToNative(pins, stopping.NativeToken);
        paddle_named_buffer[] named = files?.Select(file => new paddle_named_buffer
        {
            size = (ulong)NotNull(file.Value, nameof(files)).LongLength,
            name = pins.Pin(file.Key),
            data = pins.Pin(file.Value),
        }).ToArray() ?? [];
        IntPtr model;
        fixed (paddle_named_buffer* first = named)
        {
            stopping.Check(paddle_model_load_from_memory(
                pins.Pin(NotNull(graph, nameof(graph))), (ulong)graph.LongLength,
                pins.Pin(weights), (ulong)(weights?.LongLength ?? 0),
                first, (uint)named.Length, &native, &model));
        }
        return new Model(model);
    });

    /// <summary>Writes a model's files into one, which loads like any other.</summary>
    public static void Merge(string path, string outputPath, string? weightsPath = null) => Check(WhenLoaded(() =>
    {
        using var pins = new Pins();
        return paddle_model_merge(
            pins.Pin(NotNull(path, nameof(path))),
            pins.Pin(weightsPath),
            pins.Pin(NotNull(outputPath, nameof(outputPath))));
    }));

    /// <summary>What the model was compiled to.</summary>
    public IReadOnlyList<Step> GetSteps()
    {
        using NativeHandle.Lease model = handle.Borrow();
        return Step.Collect(steps => Check(paddle_model_steps(model.Pointer, steps)));
    }

    /// <summary>Frees the scratch memory that the model keeps between runs.</summary>
    public void Trim()
    {
        using NativeHandle.Lease model = handle.Borrow();
        paddle_model_trim(model.Pointer);
    }

    /// <summary>Frees the model once the runs in progress have ended. Any later run throws.</summary>
    public void Dispose() => handle.Dispose();

    private static TensorInfo[] Describe(IntPtr model, uint count, Func<IntPtr, uint, IntPtr> infoAt) =>
        Enumerable.Range(0, (int)count).Select(i => new TensorInfo(infoAt(model, (uint)i))).ToArray();
}
