// Reads the digit in a 24-bit or 32-bit Windows bitmap:  Classify digits.merged PICTURE.bmp
using System;
using System.IO;
using Oarlock;

byte[] file = File.ReadAllBytes(args[1]);
int Field(int offset) => BitConverter.ToInt32(file, offset);
(int start, int width, int height, int bits) = (Field(10), Field(18), Field(22), Field(28) & 0xFFFF);
if (file[0] != 'B' || bits is not (24 or 32)) throw new InvalidDataException($"{args[1]} is not such a bitmap");
// Rows are padded to four bytes, and a positive height means that the bottom one comes first.
int stride = (width * bits + 31) / 32 * 4 * -Math.Sign(height);

using Model model = Model.Load(args[0]);
using Tensor image = Tensor.Create<float>(1, 1, 28, 28);
var options = new ImageOptions { Filter = ImageFilter.Antialias, Scale = [1 / 255f] };
PixelKind kind = bits == 24 ? PixelKind.Bgr : PixelKind.Bgra;
image.SetImage(file.AsSpan(start), kind, width, Math.Abs(height), options, stride);

using Outputs outputs = model.Run(image);
Span<float> probabilities = outputs[0].AsSpan<float>();
int best = 0;
for (int digit = 1; digit < probabilities.Length; digit++)
{
    if (probabilities[digit] > probabilities[best]) best = digit;
}
Console.WriteLine($"{args[1]} shows a {best} (probability {probabilities[best]:F3})");
