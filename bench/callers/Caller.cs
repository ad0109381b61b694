// See caller.h.
using System;
using System.Diagnostics;
using Oarlock;

(int width, int pictureWidth, int side) = (int.Parse(args[1]), int.Parse(args[2]), int.Parse(args[3]));
Model Open() => Model.Load(args[0], new ModelOptions { Threads = 1 });
using Model model = Open();
var array = new float[width];
Array.Fill(array, 1);
var pixels = new byte[3 * pictureWidth * (pictureWidth * 3 / 4)];
Array.Fill(pixels, (byte)1);
Tensor[] inputs = [Tensor.Wrap(array, 1, width)];
var kept = new Tensor[1];
using Tensor batch = Tensor.Create<float>(1, 3, side, side);

void RunArrays()
{
    using Tensor x = Tensor.Wrap(array, 1, width);
    using Outputs outputs = model.Run(x);
    outputs[0].ToArray<float>();
}

while (Console.ReadLine()?.Split() is [string name, string count])
{
    Action feature = name switch
    {
        "same" => () => model.RunInto(inputs, kept),
        "new" => () => model.Run(inputs).Dispose(),
        "arrays" => RunArrays,
        "load" => () => Open().Dispose(),
        _ => () => batch.SetImage(pixels, PixelKind.Rgb, pictureWidth, pictureWidth * 3 / 4),
    };
    int runs = int.Parse(count);
    long start = Stopwatch.GetTimestamp();
    for (int i = 0; i < runs; i++) feature();
    Console.WriteLine($"{(Stopwatch.GetTimestamp() - start) * 1e9 / Stopwatch.Frequency / runs:F0}");
}
