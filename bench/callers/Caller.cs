// See caller.c.
using System;
using System.Diagnostics;
using Oarlock;

using Model model = Model.Load(args[0], new ModelOptions { Threads = 1 });
Tensor[] inputs = [Tensor.Create<float>(1, int.Parse(args[1]))];
var kept = new Tensor[1];
int runs = int.Parse(args[2]);
while (Console.ReadLine() != null)
{
    long start = Stopwatch.GetTimestamp();
    for (int i = 0; i < runs; i++) model.RunInto(inputs, kept);
    long middle = Stopwatch.GetTimestamp();
    for (int i = 0; i < runs; i++) model.Run(inputs).Dispose();
    double each = 1e9 / Stopwatch.Frequency / runs;
    Console.WriteLine($"{(middle - start) * each:F0} {(Stopwatch.GetTimestamp() - middle) * each:F0}");
}
