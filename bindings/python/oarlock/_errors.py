"""One exception for each error code of the C API."""


class Error(Exception):
    """The base of every exception that the engine raises."""


class InvalidArgumentError(Error, ValueError):
    """An input, name or option is wrong."""


class FileError(Error, OSError):
    """A file is missing or cannot be read or written."""


class InvalidModelError(Error):
    """The model is damaged, or is not a model."""


class UnsupportedError(Error):
    """The model is valid, but needs something that the engine lacks."""


class OutOfMemoryError(Error, MemoryError):
    """There is not enough memory."""


class DeviceError(Error):
    """The requested device is missing or has failed."""


class CancelledError(Error):
    """The call's CancelToken was cancelled."""


class DeadlineExceededError(Error, TimeoutError):
    """The call did not end within its timeout."""


class InternalError(Error):
    """A fault in the engine."""


BY_CODE: dict[int, type[Error]] = {
    1: InvalidArgumentError,
    2: FileError,
    3: InvalidModelError,
    4: UnsupportedError,
    5: OutOfMemoryError,
    6: DeviceError,
    7: CancelledError,
    8: InternalError,
    9: DeadlineExceededError,
}
