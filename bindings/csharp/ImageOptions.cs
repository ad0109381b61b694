using static Oarlock.NativeMethods;

namespace Oarlock;

/// <summary>The order of a pixel's bytes in memory. Alpha is ignored.</summary>
public enum PixelKind
{
    /// <summary>Red, green, blue.</summary>
    Rgb = PADDLE_PIXEL_FORMAT_RGB,
    /// <summary>Blue, green, red, as in System.Drawing's Format24bppRgb.</summary>
    Bgr = PADDLE_PIXEL_FORMAT_BGR,
    /// <summary>Red, green, blue, alpha.</summary>
    Rgba = PADDLE_PIXEL_FORMAT_RGBA,
    /// <summary>Blue, green, red, alpha, as in System.Drawing's Format32bppArgb.</summary>
    Bgra = PADDLE_PIXEL_FORMAT_BGRA,
    /// <summary>One byte.</summary>
    Gray = PADDLE_PIXEL_FORMAT_GRAY,
}

/// <summary>What happens when a picture's proportions are not the tensor's.</summary>
public enum ImageFit
{
    /// <summary>Distort the picture.</summary>
    Stretch = PADDLE_FIT_STRETCH,
    /// <summary>Fill the tensor from the middle of the picture.</summary>
    Cover = PADDLE_FIT_COVER,
    /// <summary>Centre the whole picture, and pad on both sides.</summary>
    Pad = PADDLE_FIT_PAD,
    /// <summary>Put the whole picture at the top left, and pad the rest.</summary>
    PadTopLeft = PADDLE_FIT_PAD_TOP_LEFT,
}

/// <summary>How a picture is resized.</summary>
public enum ImageFilter
{
    /// <summary>Two samples along each axis, as OpenCV's INTER_LINEAR.</summary>
    Linear = PADDLE_FILTER_LINEAR,
    /// <summary>The pixel under the centre.</summary>
    Nearest = PADDLE_FILTER_NEAREST,
    /// <summary>A triangle that widens when shrinking, as Pillow's BILINEAR.</summary>
    Antialias = PADDLE_FILTER_ANTIALIAS,
}

/// <summary>The axes of a batch of pictures.</summary>
public enum ImageLayout
{
    /// <summary>Slot, channel, row, column.</summary>
    Nchw = PADDLE_LAYOUT_NCHW,
    /// <summary>Slot, row, column, channel.</summary>
    Nhwc = PADDLE_LAYOUT_NHWC,
}

/// <summary>The order of a tensor's colours.</summary>
public enum ChannelOrder
{
    /// <summary>Red first.</summary>
    Rgb = PADDLE_CHANNEL_ORDER_RGB,
    /// <summary>Blue first.</summary>
    Bgr = PADDLE_CHANNEL_ORDER_BGR,
}

/// <summary>
/// How a picture becomes a tensor. Each element is (pixel - mean) * scale, with pixels from 0 to 255. The arrays hold
/// one number, or three in the tensor's channel order.
/// </summary>
public sealed class ImageOptions
{
    /// <summary>The part of the picture to use. A width or height of 0 reaches the picture's edge.</summary>
    public (int X, int Y, int Width, int Height) Crop { get; set; }

    /// <summary>What happens when the proportions differ.</summary>
    public ImageFit Fit { get; set; }

    /// <summary>How to resize.</summary>
    public ImageFilter Filter { get; set; }

    /// <summary>The tensor's axes.</summary>
    public ImageLayout Layout { get; set; }

    /// <summary>The tensor's colours.</summary>
    public ChannelOrder ChannelOrder { get; set; }

    /// <summary>Subtracted from each pixel.</summary>
    public float[] Mean { get; set; } = [0];

    /// <summary>Then multiplies it.</summary>
    public float[] Scale { get; set; } = [1];

    /// <summary>The pixel value of the padding.</summary>
    public float[] Pad { get; set; } = [0];

    internal unsafe paddle_image_options ToNative()
    {
        var native = new paddle_image_options
        {
            struct_size = (uint)sizeof(paddle_image_options),
            fit = (int)Fit,
            filter = (int)Filter,
            layout = (int)Layout,
            channel_order = (int)ChannelOrder,
        };
        (native.crop_x, native.crop_y, native.crop_width, native.crop_height) = Crop;
        Spread(Mean, native.mean, nameof(Mean));
        Spread(Scale, native.scale, nameof(Scale));
        Spread(Pad, native.pad, nameof(Pad));
        return native;
    }

    private static unsafe void Spread(float[] values, float* channels, string name)
    {
        if (values is not { Length: 1 or 3 }) throw new InvalidArgumentException($"{name} must be one number or three");
        for (int c = 0; c < 3; c++) channels[c] = values[c % values.Length];
    }
}

/// <summary>Takes a point of a tensor, such as the corner of a detected box, back to the picture.</summary>
public readonly struct ImageMapping(float scaleX, float scaleY, float offsetX, float offsetY)
{
    /// <summary>The picture's pixels for each column of the tensor.</summary>
    public float ScaleX { get; } = scaleX;

    /// <summary>The picture's pixels for each row of the tensor.</summary>
    public float ScaleY { get; } = scaleY;

    /// <summary>Where the tensor's left edge lies in the picture.</summary>
    public float OffsetX { get; } = offsetX;

    /// <summary>Where the tensor's top edge lies in the picture.</summary>
    public float OffsetY { get; } = offsetY;

    /// <summary>The point of the picture that a point of the tensor shows.</summary>
    public (float X, float Y) ToPicture(float x, float y) => (x * ScaleX + OffsetX, y * ScaleY + OffsetY);
}
