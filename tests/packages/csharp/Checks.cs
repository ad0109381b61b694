// With no argument this is the driver. With one it runs the check of that name, in a folder of small models.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;
using Oarlock;

static class Checks
{
    const int Large = 1 << 20; // So many floats go back to the system when they are freed, so a stale pointer faults.

    static void Main(string[] args)
    {
        if (args.Length == 0) Driver.Answer();
        else typeof(Checks).GetMethod(args[0]).Invoke(null, null);
    }

    static void Require(bool condition, [CallerLineNumber] int line = 0)
    {
        if (!condition) throw new Exception($"the check on line {line} failed");
    }

    static T Throws<T>(Action action, [CallerLineNumber] int line = 0) where T : Exception
    {
        try
        {
            action();
        }
        catch (T error)
        {
            return error;
        }
        throw new Exception($"line {line} threw no {typeof(T)}");
    }

    static void Collect()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
        GC.Collect();
    }

    public static void ReadsText()
    {
        Func<string, byte[]> bytes = System.IO.File.ReadAllBytes;
        byte[] page = bytes("page.rgb");
        var ocr = Ocr.Load(bytes("det.onnx"), bytes("rec.onnx"), bytes("dict.txt"), bytes("cls.onnx"));
        TextLine first = ocr.Read(page, PixelKind.Rgb, 320, 128)[0];
        Require(first.Text == "a\u4e2d \U0001f600" && first.Score > 0.7 && first.BoxScore > 0.99 && first.Angle == 0);
        Require(first.Box[0].X == 31 && first.Box[0].Y == 15 && first.Box[2].X == 126 && first.Box[2].Y == 48);
        ocr.Trim();
        Require(ocr.Read(page, PixelKind.Rgb, 320, 128, stride: -960)[0].Angle == 180);
        Throws<InvalidArgumentException>(() => ocr.Read(page, PixelKind.Rgba, 320, 128));
        var cancelled = new CancellationToken(true);
        Throws<OperationCanceledException>(() => ocr.Read(page, PixelKind.Rgb, 320, 128, 0, cancelled));
        ocr.Dispose();
        Throws<ObjectDisposedException>(() => ocr.Read(page, PixelKind.Rgb, 320, 128));

        var tight = new OcrOptions { UnclipRatio = 0.5f, Threads = 1 };
        using (Ocr other = Ocr.Load("det.onnx", "rec.onnx", "dict.txt", options: tight))
        {
            Require(other.Read(page, PixelKind.Rgb, 320, 128)[0].Box[0].X == 37);
        }
        Require(Throws<InvalidArgumentException>(() => Ocr.Load("det.onnx", "rec.onnx")).Message.Contains("dictionary"));
    }

    static float[] Ramp(int count) => Enumerable.Range(0, count).Select(i => (float)i).ToArray();

    static float[] Eye(int side) =>
        Enumerable.Range(0, side * side).Select(i => i % (side + 1) == 0 ? 1f : 0f).ToArray();

    public static void Describes()
    {
        Model model = Model.Load("dense.onnx", new ModelOptions { Threads = 1 });
        Require(model.Format == "ONNX" && model.Threads == 1 && model.ParameterCount == 160);
        Require(model.Inputs.Single().ToString() == "x: Float32[-1, 3]");
        Require(Model.Load("identity.onnx").Inputs[0].Shape == null);
        Require(model.GetSteps().Count > 0);
        Require(model.Profile(Tensor.Create<float>(4, 3)).Sum(step => step.Flops) >= 2 * 4 * 3 * 40);
    }

    public static void SharesMemory()
    {
        Model model = Model.Load("identity.onnx");
        float[] x = new float[Large], y = new float[Large];
        Tensor[] inputs = { Tensor.Wrap(x, Large) }, outputs = { Tensor.Wrap(y, Large) };
        Collect();
        x[5] = 7;
        model.RunInto(inputs, outputs);
        Require(y[5] == 7);
    }

    public static void RefusesWrongArguments()
    {
        Tensor batch = Tensor.Create<float>(1, 3, 2, 2);
        Throws<InvalidArgumentException>(() => Tensor.Wrap(new float[5], 2, 3));
        Throws<InvalidArgumentException>(() => Tensor.Create<decimal>(1));
        Throws<InvalidArgumentException>(() => batch.ToArray<int>());
        Throws<InvalidArgumentException>(() => batch.SetImage(new byte[11], PixelKind.Rgb, 2, 2));
        Throws<InvalidArgumentException>(() => batch.SetImage(new byte[13], PixelKind.Rgb, 2, 2, stride: -8));
        Throws<InvalidArgumentException>(() => batch.SetImage(new byte[12], PixelKind.Rgb, int.MaxValue, int.MaxValue));
        Throws<InvalidArgumentException>(() => Model.Load("dense.onnx\0"));
        Throws<InvalidArgumentException>(() => Model.Load("dense.onnx").Run(new Tensor[1000]));
        Throws<InsufficientMemoryException>(() => Tensor.Create<float>(1 << 30, 1 << 30, 1 << 30));
        Throws<ArgumentNullException>(() => Model.Load((string)null));
    }

    public static void DisposesInAnyOrder()
    {
        foreach (string order in new[] { "012", "021", "102", "120", "201", "210" })
        {
            Model model = Model.Load("identity.onnx");
            Tensor input = Tensor.Wrap(Ramp(Large), Large);
            Tensor output = model.Run(input)[0];
            IDisposable[] all = { model, input, output };
            for (int i = 0; i < 3; i++)
            {
                if (order.IndexOf('2') >= i) Require(output.ToArray<float>()[9] == 9);
                all[order[i] - '0'].Dispose();
                all[order[i] - '0'].Dispose();
                Collect();
            }
            Throws<ObjectDisposedException>(() => model.Run(Tensor.Create<float>(1)));
            Throws<ObjectDisposedException>(() => model.GetSteps());
            Throws<ObjectDisposedException>(() => Model.Load("identity.onnx").Run(input));
            Throws<ObjectDisposedException>(() => output.ToArray<float>());
            Throws<ObjectDisposedException>(() => output.Data.ToString());
        }
    }

    public static void DisposesDuringRuns()
    {
        float[] eye = Eye(96);
        for (int round = 0; round < 10; round++)
        {
            Model model = Model.Load("slow.onnx");
            Tensor input = Tensor.Wrap((float[])eye.Clone(), 96, 96);
            var started = new SemaphoreSlim(0);
            Task[] tasks = Enumerable.Range(0, 3).Select(_ => Task.Run(() => Throws<ObjectDisposedException>(() =>
            {
                for (; ; started.Release()) Require(model.Run(input)[0].ToArray<float>().SequenceEqual(eye));
            }))).ToArray();
            Require(started.Wait(60000));
            (round % 2 == 0 ? (IDisposable)model : input).Dispose();
            Collect();
            Task.WaitAll(tasks);
        }
    }

    public static void SurvivesCollection()
    {
        bool isDone = false;
        Task collector = Task.Run(() =>
        {
            for (; !Volatile.Read(ref isDone); Thread.Sleep(1)) Collect();
        });
        for (int i = 0; i < 50; i++)
        {
            Require(Model.Load("slow.onnx").Run(Tensor.Wrap(Eye(64), 64, 64))[0].ToArray<float>().Sum() == 64);
        }
        Volatile.Write(ref isDone, true);
        collector.Wait();
#if NET
        Span<float> span = SpanOfForgottenTensor();
        Collect();
        Require(span[Large - 1] == Large - 1);
#endif
    }

#if NET
    [MethodImpl(MethodImplOptions.NoInlining)]
    static Span<float> SpanOfForgottenTensor() =>
        Model.Load("identity.onnx").Run(Tensor.Wrap(Ramp(Large), Large))[0].AsSpan<float>();
#endif

    public static void FreesForgottenOutputs()
    {
        Model model = Model.Load("identity.onnx");
        Tensor input = Tensor.Create<float>(Large);
        for (int i = 0; i < 600; i++) model.Run(input); // 2.5 GB in all.
        Require(Process.GetCurrentProcess().PeakWorkingSet64 < 1200L << 20);
    }

    public static void Cancels()
    {
        Model model = Model.Load("slow.onnx", new ModelOptions { Threads = 1 });
        Tensor[] large = { Tensor.Wrap(Eye(1500), 1500, 1500) };
        CancellationToken token = new CancellationTokenSource(50).Token;
        Require(Throws<OperationCanceledException>(() => model.Run(large, token)).CancellationToken == token);
        Outputs small = model.Run(new[] { Tensor.Wrap(Eye(4), 4, 4) }, new CancellationTokenSource().Token);
        Require(small[0].ToArray<float>().Sum() == 4);
        var stopped = Throws<OperationCanceledException>(() => Model.Load("slow.onnx", cancellationToken: token));
        Require(stopped.CancellationToken == token);
    }

    public static void TimesOut()
    {
        Throws<TimeoutException>(() => Model.Load("slow.onnx", new ModelOptions { LoadTimeout = TimeSpan.Zero }));
        Model model = Model.Load("slow.onnx", new ModelOptions { LoadTimeout = TimeSpan.MaxValue });
        Tensor[] large = { Tensor.Wrap(Eye(1500), 1500, 1500) }, small = { Tensor.Wrap(Eye(4), 4, 4) };
        Throws<TimeoutException>(() => model.Run(large, new RunOptions { Timeout = TimeSpan.FromTicks(1) }));
        Require(model.Run(small, new RunOptions { Timeout = Timeout.InfiniteTimeSpan })[0].ToArray<float>().Sum() == 4);
    }

    public static void TakesOptions()
    {
        Model inner = Model.Load("chain.pbtxt", new ModelOptions { Inputs = new[] { "half" } });
        Require(inner.Inputs.Single().Name == "half");
        Require(inner.Run(Tensor.Wrap(new[] { -1f, 3f }, 2))[0].ToArray<float>().SequenceEqual(new[] { 0f, 3f }));
        string Refusal<T>(ModelOptions options) where T : Exception =>
            Throws<T>(() => Model.Load("slow.onnx", options).Run(Tensor.Wrap(Eye(64), 64, 64))).Message;
        Require(Refusal<InvalidArgumentException>(new ModelOptions { Fp32Layers = new[] { "层" } }).Contains("'层'"));
        Require(Refusal<InsufficientMemoryException>(new ModelOptions { MaxMemoryBytes = 9 }).Contains("max_memory"));
        Require(Refusal<InsufficientMemoryException>(new ModelOptions { MaxTensorBytes = 99 }).Contains("max_tensor"));
        Require(Refusal<InvalidModelException>(new ModelOptions { MaxNodes = 9 }).Contains("max_nodes"));
        var limited = new ModelOptions { MaxLoopIterations = 9 };
        Tensor ten = Tensor.Wrap(new[] { 10L });
        Require(Model.Load("counter.onnx").Run(ten)[0].ToArray<float>()[0] == 10);
        Throws<InvalidModelException>(() => Model.Load("counter.onnx", limited).Run(ten));
        Throws<InvalidModelException>(() => Model.Load("counter.onnx", new ModelOptions { MaxNesting = 1 }));
    }

    public static void LogsAndTrims()
    {
        var heard = new List<string>();
        EngineLog.SetCallback((level, message) =>
        {
            heard.Add($"{level} {message.Split(' ')[0]}");
            throw new InvalidOperationException();
        }, EngineLogLevel.Debug);
        Collect();
        Model model = Model.Load("slow.onnx");
        Tensor input = Tensor.Wrap(Eye(4), 4, 4);
        model.Run(input);
        model.Run(input);
        model.Trim();
        Require(model.Run(input)[0].ToArray<float>().Sum() == 4);
        EngineLog.SetCallback(null);
        Model.Load("slow.onnx");
        Require(string.Join(", ", heard) == "Info loaded, Debug planned, Debug planned");
    }

    public static void PassesSequences()
    {
        Model model = Model.Load("sequences.pdmodel");
        Tensor rows = Tensor.Wrap(Ramp(5), 5, 1), shift = Tensor.Wrap(new[] { 10f }, 1);
        Outputs Run(params long[][] offsets) =>
            model.Run(new Dictionary<string, Sequences> { ["x"] = new Sequences(rows, offsets), ["shift"] = shift });
        Outputs outputs = Run(new long[] { 0, 2, 5 });
        Sequences reversed = outputs.GetSequences("reversed"), sums = outputs.GetSequences("sums");
        Require(string.Concat(reversed.Values.ToArray<float>()) == "10432");
        Require(string.Concat(reversed.Offsets.Single()) == "025");
        Require(sums.Offsets.Count == 0 && sums.Values.ToArray<float>().SequenceEqual(new[] { 11f, 19f }));
        Require(Throws<InvalidArgumentException>(() => Run()).Message.Contains("x.lod0"));
        Throws<InvalidArgumentException>(() => Run(new long[] { 0, 2, 6 }));
        Throws<InvalidArgumentException>(() => Run(new long[] { 0, 1 }, new long[] { 0, 5 }));
    }

    public static void PassesLists()
    {
        Tensor item = Tensor.Wrap(Ramp(3), 3);
        Tensor list = Tensor.CreateList(ElementType.Float32, item);
        item.Dispose();
        Collect();
        Outputs outputs = Model.Load("appender.onnx").Run(list, Tensor.Wrap(Ramp(2), 2));
        Tensor[] items = outputs[0].GetItems().Concat(list.GetItems()).ToArray();
        outputs.Dispose();
        list.Dispose();
        Collect();
        Require(string.Join(" ", items.Select(each => string.Concat(each.ToArray<float>()))) == "012 01 012");
    }

    public static void ReportsVersions() =>
        Console.WriteLine(Throws<VersionMismatchException>(() => Model.Load("dense.onnx")).Message);
}
