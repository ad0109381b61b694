namespace Oarlock;

/// <summary>How text is found and read. A number that is 0 takes its default.</summary>
public sealed class OcrOptions
{
    /// <inheritdoc cref="ModelOptions.Threads"/>
    public int Threads { get; set; }

    /// <inheritdoc cref="ModelOptions.Device"/>
    public string Device { get; set; } = "cpu";

    /// <inheritdoc cref="ModelOptions.Precision"/>
    public string Precision { get; set; } = "fp32";

    /// <summary>The detector sees a picture with a longer side shrunk to this. The default is 4000.</summary>
    public int MaxSide { get; set; }

    /// <summary>It sees one with a shorter side enlarged to this. By default none is.</summary>
    public int MinSide { get; set; }

    /// <summary>A pixel is text above this probability. The default is 0.3.</summary>
    public float PixelThreshold { get; set; }

    /// <summary>A box needs this mean probability. The default is 0.6.</summary>
    public float BoxThreshold { get; set; }

    /// <summary>A box grows on each side by this times its area over its perimeter. The default is 1.5.</summary>
    public float UnclipRatio { get; set; }

    /// <summary>Lines with a lower score are left out; here 0 keeps them all. The default is 0.5.</summary>
    public float? MinScore { get; set; }

    /// <summary>The height of the recogniser's input. The default is what its files say, or else 48.</summary>
    public int LineHeight { get; set; }

    /// <summary>This many lines of similar proportions are padded to one width. The default is 6.</summary>
    public int BatchSize { get; set; }

    internal unsafe paddle_ocr_options ToNative(Pins pins) => new()
    {
        struct_size = (uint)sizeof(paddle_ocr_options),
        threads = Threads,
        device = pins.Pin(Device),
        precision = pins.Pin(Precision),
        max_side = MaxSide,
        min_side = MinSide,
        pixel_threshold = PixelThreshold,
        box_threshold = BoxThreshold,
        unclip_ratio = UnclipRatio,
        min_score = MinScore == 0 ? -1 : MinScore ?? 0,
        line_height = LineHeight,
        batch_size = BatchSize,
    };
}
