// Answers the requests of tests/bindings/cases.py. It keeps to the C# that Mono's compiler knows.
using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using System.Text;
using Oarlock;

static class Driver
{
    static string[] Split(string text, char separator) =>
        text.Split(new[] { separator }, StringSplitOptions.RemoveEmptyEntries);

    static float[] Numbers(string text) =>
        Split(text, ',').Select(part => float.Parse(part, CultureInfo.InvariantCulture)).ToArray();

    static byte[] FromHex(string text) =>
        Enumerable.Range(0, text.Length / 2).Select(i => Convert.ToByte(text.Substring(2 * i, 2), 16)).ToArray();

    static string ToHex(byte[] bytes) => BitConverter.ToString(bytes).Replace("-", "");

    static Dictionary<string, Tensor> Decode(string text) =>
        Split(text, ';').Select(item => item.Split('|')).ToDictionary(parts => parts[0], parts =>
    {
        long[] shape = Split(parts[2], ',').Select(long.Parse).ToArray();
        Tensor tensor = Tensor.Create((ElementType)int.Parse(parts[1]), shape);
        Marshal.Copy(FromHex(parts[3]), 0, tensor.Data, (int)tensor.ByteCount);
        return tensor;
    });

    static string Encode(string name, Tensor tensor)
    {
        var bytes = new byte[tensor.ByteCount];
        Marshal.Copy(tensor.Data, bytes, 0, bytes.Length);
        return $"{name}|{(int)tensor.ElementType}|{string.Join(",", tensor.Shape)}|{ToHex(bytes)};";
    }

    static Model Load(string[] fields)
    {
        var options = new ModelOptions { Device = fields[3], Outputs = Split(fields[4], ';') };
        if (fields[0] == "path") return Model.Load(fields[1], options, fields[2] == "" ? null : fields[2]);
        if (fields[0] == "merge")
        {
            Model.Merge(fields[1], fields[2]);
            return Model.Load(fields[2], options);
        }
        var files = Split(fields[2], ';').Select(item => item.Split('|'))
            .ToDictionary(parts => parts[0], parts => FromHex(parts[1]));
        return Model.Load(FromHex(fields[1]), options, files: files);
    }

    static string Run(string[] fields)
    {
        using (Model model = Load(fields))
        using (Outputs outputs = model.Run(Decode(fields[5])))
        {
            return string.Concat(model.Outputs.Select(info => Encode(info.Name, outputs[info.Name])));
        }
    }

    static string ConvertImage(string[] fields)
    {
        int[] p = Split(fields[2], ',').Select(int.Parse).ToArray();
        int[] s = Split(fields[3], ',').Select(int.Parse).ToArray();
        float[] values = Numbers(fields[4]);
        var options = new ImageOptions
        {
            Crop = (s[0], s[1], s[2], s[3]),
            Fit = (ImageFit)s[4],
            Filter = (ImageFilter)s[5],
            Layout = (ImageLayout)s[6],
            ChannelOrder = (ChannelOrder)s[7],
            Mean = values.Take(3).ToArray(),
            Scale = values.Skip(3).Take(3).ToArray(),
            Pad = values.Skip(6).ToArray(),
        };
        Tensor batch = Decode(fields[5])["batch"];
        ImageMapping mapping = batch.SetImage(FromHex(fields[1]), (PixelKind)p[0], p[1], p[2], options, p[3], p[4]);
        float[] numbers = { mapping.ScaleX, mapping.ScaleY, mapping.OffsetX, mapping.OffsetY };
        return Encode("batch", batch) + Encode("mapping", Tensor.Wrap(numbers, 4));
    }

    public static void Answer()
    {
        var utf8 = new UTF8Encoding(false);
        using (var input = new StreamReader(Console.OpenStandardInput(), utf8))
        using (var output = new StreamWriter(Console.OpenStandardOutput(), utf8))
        {
            for (string line; (line = input.ReadLine()) != null;)
            {
                string[] fields = line.Split('\t');
                try
                {
                    output.WriteLine("ok\t" + (fields[0] == "image" ? ConvertImage(fields) : Run(fields)));
                }
                catch (OarlockException error)
                {
                    string code = error is ModelFileException ? "Io" : error.GetType().Name.Replace("Exception", "");
                    output.WriteLine($"error\t{code}\t{ToHex(utf8.GetBytes(error.Message))}");
                }
            }
        }
    }
}
