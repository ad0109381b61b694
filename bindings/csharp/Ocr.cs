using System;
using System.Collections.Generic;
using System.Threading;
using static Oarlock.Library;
using static Oarlock.NativeMethods;

namespace Oarlock;

/// <summary>Reads the text in pictures, with PP-OCR models. Any number of threads may use it at once.</summary>
public sealed unsafe class Ocr : IDisposable
{
    private readonly NativeHandle handle;

    private Ocr(IntPtr ocr) => handle = new NativeHandle(ocr, nameof(Ocr), paddle_ocr_destroy);

    /// <summary>Loads each model from its file or folder.</summary>
    /// <param name="detection">If it is null, each picture is read as one line.</param>
    /// <param name="recognition">The recogniser.</param>
    /// <param name="dictionary">A file with one character on each line, or an inference.yml. The default is the one in
    /// the recogniser's ONNX metadata or in its own inference.yml.</param>
    /// <param name="orientation">If it is null, no line is taken to be upside down.</param>
    /// <param name="options">Null takes the defaults.</param>
    public static Ocr Load(
        string? detection, string recognition, string? dictionary = null, string? orientation = null,
        OcrOptions? options = null) => WhenLoaded(() =>
    {
        using var pins = new Pins();
        paddle_ocr_options settings = (options ?? new OcrOptions()).ToNative(pins);
        IntPtr ocr;
        Check(paddle_ocr_load(
            pins.Pin(detection), pins.Pin(orientation), pins.Pin(recognition), pins.Pin(dictionary), &settings, &ocr));
        return new Ocr(ocr);
    });

    /// <summary>The same from the bytes of ONNX files or merged models, and of a dictionary.</summary>
    public static Ocr Load(
        byte[]? detection, byte[] recognition, byte[]? dictionary = null, byte[]? orientation = null,
        OcrOptions? options = null) => WhenLoaded(() =>
    {
        using var pins = new Pins();
        paddle_named_buffer* Buffer(byte[]? bytes) => bytes == null ? null : (paddle_named_buffer*)pins.Pin(
            new[] { new paddle_named_buffer { size = (ulong)bytes.Length, data = pins.Pin(bytes) } });
        paddle_ocr_options settings = (options ?? new OcrOptions()).ToNative(pins);
        IntPtr ocr;
        Check(paddle_ocr_load_from_memory(
            Buffer(detection), Buffer(orientation), Buffer(recognition), Buffer(dictionary), &settings, &ocr));
        return new Ocr(ocr);
    });

    /// <summary>The lines of a picture, from top to bottom and then from left to right.</summary>
    /// <param name="pixels">The rows, in the order that they have in memory.</param>
    /// <param name="kind">The order of a pixel's bytes.</param>
    /// <param name="width">The picture's width.</param>
    /// <param name="height">The picture's height.</param>
    /// <param name="stride">Bytes between rows: negative if the bottom row is first, 0 for no gaps.</param>
    /// <param name="cancellation">Makes the call throw <see cref="OperationCanceledException"/>.</param>
    public IReadOnlyList<TextLine> Read(
        byte[] pixels, PixelKind kind, int width, int height, int stride = 0, CancellationToken cancellation = default)
    {
        fixed (byte* first = NotNull(pixels, nameof(pixels)))
        {
            IntPtr topRow = Tensor.TopRow(first, pixels.Length, kind, width, height, stride);
            return Read(topRow, kind, width, height, stride, cancellation);
        }
    }

    /// <summary>The same for unmanaged pixels, given by their top row as BitmapData.Scan0 is.</summary>
    public IReadOnlyList<TextLine> Read(
        IntPtr topRow, PixelKind kind, int width, int height, int stride = 0, CancellationToken cancellation = default)
    {
        paddle_image image = Tensor.ToImage(topRow, kind, width, height, stride);
        using NativeHandle.Lease ocr = handle.Borrow();
        using var stopping = new Stopping(cancellation);
        var options = new paddle_run_options
        {
            struct_size = (uint)sizeof(paddle_run_options),
            cancel_token = stopping.NativeToken,
        };
        IntPtr lines;
        stopping.Check(paddle_ocr_read(ocr.Pointer, &image, &options, &lines));
        try
        {
            var copies = new TextLine[paddle_ocr_lines_count(lines)];
            for (uint i = 0; i < copies.Length; i++) copies[i] = new TextLine(lines, i);
            return copies;
        }
        finally
        {
            paddle_ocr_lines_destroy(lines);
        }
    }

    /// <summary>Frees the scratch memory that reads leave behind, which grows with the largest picture.</summary>
    public void Trim()
    {
        using NativeHandle.Lease ocr = handle.Borrow();
        paddle_ocr_trim(ocr.Pointer);
    }

    /// <summary>Frees the models once the reads in progress have ended.</summary>
    public void Dispose() => handle.Dispose();
}

/// <summary>One line of a picture.</summary>
public sealed class TextLine
{
    internal unsafe TextLine(IntPtr lines, uint index)
    {
        int* box = paddle_ocr_lines_box(lines, index);
        Text = Decode(paddle_ocr_lines_text(lines, index));
        Score = paddle_ocr_lines_score(lines, index);
        Box = new[] { (box[0], box[1]), (box[2], box[3]), (box[4], box[5]), (box[6], box[7]) };
        BoxScore = paddle_ocr_lines_box_score(lines, index);
        Angle = paddle_ocr_lines_angle(lines, index);
    }

    /// <summary>What it says.</summary>
    public string Text { get; }

    /// <summary>The mean probability of its characters.</summary>
    public float Score { get; }

    /// <summary>Four pixels, clockwise from the top left.</summary>
    public IReadOnlyList<(int X, int Y)> Box { get; }

    /// <summary>The mean probability of text in the box.</summary>
    public float BoxScore { get; }

    /// <summary>How far the box was turned anticlockwise to be read: 0, 90, 180 or 270 degrees.</summary>
    public int Angle { get; }

    /// <summary>Its text.</summary>
    public override string ToString() => Text;
}
