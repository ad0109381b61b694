using System;
using System.Collections.Generic;
using System.Linq;
using static Oarlock.Library;
using static Oarlock.NativeMethods;

namespace Oarlock;

public sealed unsafe partial class Model
{
    private const int MostTensorsOnStack = 256;

    /// <summary>Runs the model on one tensor for each of <see cref="Inputs"/>, in order.</summary>
    public Outputs Run(params Tensor[] inputs) => Run(inputs, default(RunOptions));

    /// <inheritdoc cref="Run(Tensor[])"/>
    public Outputs Run(Tensor[] inputs, RunOptions options)
    {
        var tensors = new Tensor[outputInfos.Length];
        Run(inputs, tensors, options, IntPtr.Zero);
        return new Outputs(outputInfos, tensors);
    }

    /// <summary>Runs the model on tensors given by name.</summary>
    public Outputs Run(IReadOnlyDictionary<string, Tensor> inputs, RunOptions options = default)
    {
        var ordered = new Tensor[inputInfos.Length];
        foreach (KeyValuePair<string, Tensor> input in NotNull(inputs, nameof(inputs)))
        {
            ordered[IndexOfInput(input.Key)] = input.Value;
        }
        return Run(ordered, options);
    }

    /// <summary>Runs the model on sequences given by name. See <see cref="Oarlock.Outputs.GetSequences"/>.</summary>
    public Outputs Run(IReadOnlyDictionary<string, Sequences> inputs, RunOptions options = default)
    {
        var ordered = new Tensor[inputInfos.Length];
        var levels = new List<Tensor>();
        try
        {
            foreach (KeyValuePair<string, Sequences> input in NotNull(inputs, nameof(inputs)))
            {
                ordered[IndexOfInput(input.Key)] = NotNull(input.Value, nameof(inputs)).Values;
                for (int level = 0; level < input.Value.Offsets.Count; level++)
                {
                    long[] offsets = input.Value.Offsets[level].ToArray();
                    levels.Add(Tensor.Wrap(offsets, offsets.Length));
                    ordered[IndexOfInput(Sequences.LevelName(input.Key, level))] = levels[levels.Count - 1];
                }
            }
            return Run(ordered, options);
        }
        finally
        {
            foreach (Tensor level in levels) level.Dispose();
        }
    }

    /// <summary>
    /// Runs the model into the caller's tensors, which must have the results' types and shapes. A null entry of
    /// <paramref name="outputs"/> is set to a new tensor, so passing the same array again allocates nothing.
    /// </summary>
    public void RunInto(Tensor[] inputs, Tensor?[] outputs, RunOptions options = default) =>
        Run(inputs, NotNull(outputs, nameof(outputs)), options, IntPtr.Zero);

    /// <summary>Runs the model once, and returns what each step cost.</summary>
    public IReadOnlyList<Step> Profile(params Tensor[] inputs)
    {
        var tensors = new Tensor[outputInfos.Length];
        using var results = new Outputs(outputInfos, tensors);
        return Step.Collect(steps => Run(inputs, tensors, default, steps));
    }

    private int IndexOfInput(string name)
    {
        for (int i = 0; i < inputInfos.Length; i++)
        {
            if (inputInfos[i].Name == name) return i;
        }
        // The library words the error.
        using NativeHandle.Lease model = handle.Borrow();
        uint index;
        fixed (byte* text = Encode(name)) Check(paddle_model_find_input(model.Pointer, text, &index));
        return (int)index;
    }

    private void Run(Tensor[] inputs, Tensor?[] outputs, RunOptions options, IntPtr profile)
    {
        int count = NotNull(inputs, nameof(inputs)).Length + outputs.Length;
        using var stopping = new Stopping(options.CancellationToken);
        var native = new paddle_run_options
        {
            struct_size = (uint)sizeof(paddle_run_options),
            output_memory = (int)options.OutputMemory,
            cancel_token = stopping.NativeToken,
            profile = profile,
            stream = (void*)options.Stream.GetValueOrDefault(),
            use_stream = options.Stream.HasValue ? 1 : 0,
            timeout_ms = Stopping.ToTimeoutMs(options.Timeout),
        };
        if (count > MostTensorsOnStack)
        {
            fixed (IntPtr* onHeap = new IntPtr[count]) stopping.Check(RunNative(inputs, outputs, &native, onHeap));
            return;
        }
        IntPtr* onStack = stackalloc IntPtr[count];
        stopping.Check(RunNative(inputs, outputs, &native, onStack));
    }

    // Returns the status.
    private IntPtr RunNative(Tensor[] inputs, Tensor?[] outputs, paddle_run_options* options, IntPtr* pointers)
    {
        // The caller's arrays could change during the run, so what must be released is noted apart from them.
        NativeHandle?[] held = HeldHandles.Take(inputs.Length + outputs.Length);
        int retained = 0;
        using NativeHandle.Lease model = handle.Borrow();
        try
        {
            for (; retained < inputs.Length + outputs.Length; retained++)
            {
                Tensor? tensor = retained < inputs.Length ? inputs[retained] : outputs[retained - inputs.Length];
                pointers[retained] = tensor?.Handle.Retain() ?? IntPtr.Zero;
                held[retained] = tensor?.Handle;
            }
            IntPtr* results = pointers + inputs.Length;
            IntPtr status = paddle_model_run(
                model.Pointer, pointers, (uint)inputs.Length, results, (uint)outputs.Length, options);
            for (int i = 0; i < outputs.Length; i++)
            {
                if (held[inputs.Length + i] == null && results[i] != IntPtr.Zero) outputs[i] = new Tensor(results[i]);
            }
            return status;
        }
        finally
        {
            for (int i = 0; i < retained; i++)
            {
                held[i]?.DangerousRelease();
                held[i] = null;
            }
            HeldHandles.GiveBack(held);
        }
    }

    // One array for each thread, so that a run leaves no garbage. A run from the log callback gets another.
    private static class HeldHandles
    {
        [ThreadStatic]
        private static NativeHandle?[]? array;

        public static NativeHandle?[] Take(int count)
        {
            NativeHandle?[]? kept = array;
            array = null;
            return kept?.Length >= count ? kept : new NativeHandle[count];
        }

        public static void GiveBack(NativeHandle?[] taken) => array = taken;
    }
}
