using System;
using static Oarlock.Library;
using static Oarlock.NativeMethods;

namespace Oarlock;

public sealed unsafe partial class Tensor
{
    /// <summary>Crops, resizes, pads, reorders and normalises a picture into one slot of this batch.</summary>
    /// <param name="pixels">The rows, in the order that they have in memory.</param>
    /// <param name="kind">The order of a pixel's bytes.</param>
    /// <param name="width">The picture's width.</param>
    /// <param name="height">The picture's height.</param>
    /// <param name="options">What to do; null stretches the picture and leaves its values from 0 to 255.</param>
    /// <param name="stride">Bytes between rows: negative if the bottom row is first, 0 for no gaps.</param>
    /// <param name="slot">The entry of the batch to fill.</param>
    public ImageMapping SetImage(
        byte[] pixels, PixelKind kind, int width, int height,
        ImageOptions? options = null, int stride = 0, int slot = 0)
    {
        fixed (byte* first = NotNull(pixels, nameof(pixels)))
        {
            IntPtr topRow = TopRow(first, pixels.Length, kind, width, height, stride);
            return SetImage(topRow, kind, width, height, options, stride, slot);
        }
    }

#if NET
    /// <inheritdoc cref="SetImage(byte[], PixelKind, int, int, ImageOptions, int, int)"/>
    public ImageMapping SetImage(
        ReadOnlySpan<byte> pixels, PixelKind kind, int width, int height,
        ImageOptions? options = null, int stride = 0, int slot = 0)
    {
        fixed (byte* first = pixels)
        {
            IntPtr topRow = TopRow(first, pixels.Length, kind, width, height, stride);
            return SetImage(topRow, kind, width, height, options, stride, slot);
        }
    }
#endif

    /// <summary>The same for unmanaged pixels, given by their top row as BitmapData.Scan0 is.</summary>
    public ImageMapping SetImage(
        IntPtr topRow, PixelKind kind, int width, int height,
        ImageOptions? options = null, int stride = 0, int slot = 0)
    {
        paddle_image image = ToImage(topRow, kind, width, height, stride);
        paddle_image_options settings = (options ?? new ImageOptions()).ToNative();
        var mapping = new paddle_image_mapping { struct_size = (uint)sizeof(paddle_image_mapping) };
        using NativeHandle.Lease batch = Handle.Borrow();
        Check(paddle_image_to_tensor(&image, &settings, batch.Pointer, (uint)slot, &mapping));
        return new ImageMapping(mapping.scale_x, mapping.scale_y, mapping.offset_x, mapping.offset_y);
    }

    internal static paddle_image ToImage(IntPtr topRow, PixelKind kind, int width, int height, int stride) => new()
    {
        struct_size = (uint)sizeof(paddle_image),
        format = (int)kind,
        pixels = (void*)topRow,
        width = width,
        height = height,
        stride = stride,
    };

    // The library checks the sizes against each other, but cannot know how long the array is.
    internal static IntPtr TopRow(byte* first, int length, PixelKind kind, int width, int height, int stride)
    {
        long rowBytes = (long)width * (kind == PixelKind.Gray ? 1 : kind is PixelKind.Rgb or PixelKind.Bgr ? 3 : 4);
        long lastRow = (stride == 0 ? Math.Min(rowBytes, int.MaxValue) : Math.Abs((long)stride)) * (height - 1L);
        if (lastRow + rowBytes > length)
        {
            throw new InvalidArgumentException(
                $"a picture of {width} x {height} needs {lastRow + rowBytes} bytes, not {length}");
        }
        return (IntPtr)(stride < 0 ? first + lastRow : first);
    }
}
