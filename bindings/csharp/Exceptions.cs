using System;

namespace Oarlock;

/// <summary>
/// The base of the engine's own exceptions. A cancelled call throws <see cref="OperationCanceledException"/>, one that
/// takes too long <see cref="TimeoutException"/>, and a lack of memory <see cref="InsufficientMemoryException"/>.
/// </summary>
public class OarlockException(string message) : Exception(message);

/// <summary>An input, name or option is wrong.</summary>
public sealed class InvalidArgumentException(string message) : OarlockException(message);

/// <summary>A file is missing or cannot be read or written.</summary>
public sealed class ModelFileException(string message) : OarlockException(message);

/// <summary>The model is damaged, or is not a model.</summary>
public sealed class InvalidModelException(string message) : OarlockException(message);

/// <summary>The model is valid, but needs something that the engine lacks.</summary>
public sealed class UnsupportedException(string message) : OarlockException(message);

/// <summary>The requested device is missing or has failed.</summary>
public sealed class DeviceException(string message) : OarlockException(message);

/// <summary>The native library is not the one that this assembly was built for.</summary>
public sealed class VersionMismatchException(string expected, string found)
    : OarlockException($"the Oarlock assembly is version {expected}, but the native library it met is version {found}");
