"""The engine's log. It is silent until it is given a callback."""

import atexit
import threading
from collections.abc import Callable

from oarlock import _native

_LEVELS = (10, 20, 30)  # logging.DEBUG, INFO and WARNING, which the C API numbers from 0.
_lock = threading.RLock()
_installed: Callable[[int, str], object] | None = None


def set_log_callback(callback: Callable[[int, str], object] | None, level: int = 20) -> None:
    """Sends the whole process's messages of `level` and above to `callback(level, message)`, or nowhere for None.

    The levels are those of `logging`, so `logging.getLogger("oarlock").log` is such a callback.
    """
    global _installed

    def forward(index: int, message: str) -> None:
        if callback is not None:
            callback(_LEVELS[index], message)

    least = sum(known < level for known in _LEVELS)
    wanted = forward if callback is not None and least < len(_LEVELS) else None
    with _lock:
        _native.set_log_callback(wanted, least if wanted else 0)
        _installed = wanted


# A thread must not call into an interpreter that is being torn down.
atexit.register(set_log_callback, None)
