"""Runs a Python device's requests under the engine's time-outs and retries.

Those are in device/detail/request_runner.hpp. This module gives each attempt a thread, because a
Python client that hangs cannot be interrupted, only left behind.
"""

import errno
import functools
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from shardwell._core import remote as native

_Result = TypeVar("_Result")


class TransientError(OSError):
    """A failure after which a retry may succeed. A failed write may have taken effect anyway."""


class PermanentError(OSError):
    """A failure that the server has reported, and that a retry would only repeat."""


class RequestRunner:
    """Runs at most `parallel` requests at once, and retries those that raise `TransientError`.

    Any other exception counts as an answer from the device, and goes to the caller. `probe` is a
    small read, which tells whether the device answers. The garbage collector cannot see that the
    runner holds it, so it must not refer strongly to the runner's owner. Thread-safe.
    """

    def __init__(self, probe: Callable[[], object], timeout_seconds: float, parallel: int) -> None:
        self._native = native.RequestRunner(
            functools.partial(_start, probe), timeout_seconds, parallel
        )

    def run(self, request: Callable[[], _Result], size_bytes: int = 0) -> _Result:
        """Return what `request` returns. `size_bytes` is about how much it transfers."""
        return self._run(request, size_bytes, is_read=False)

    def read(self, request: Callable[[], bytes], size_bytes: int) -> bytes:
        """Like `run`, and also record the request's latency for `lag_seconds`."""
        return self._run(request, size_bytes, is_read=True)

    def lag_seconds(self) -> float:
        return self._native.lag_seconds()

    def _run(self, request: Callable[[], _Result], size_bytes: int, *, is_read: bool) -> _Result:
        outcomes: list[Future[_Result]] = []
        failure = self._native.run(
            lambda attempt: outcomes.append(_start(request, attempt)), size_bytes, is_read
        )
        if failure:
            raise TransientError(*failure)
        return outcomes.pop().result()


def _start(request: Callable[[], _Result], attempt: native.Attempt) -> "Future[_Result]":
    """Start `request` on a daemon thread, which is never joined, and tell `attempt` how it ends."""
    outcome: Future[_Result] = Future()

    def work() -> None:
        try:
            result = request()
        except TransientError as error:
            cause = str(error.strerror or error).encode(errors="backslashreplace")
            attempt.failed(error.errno or errno.EIO, cause)
        except BaseException as error:
            outcome.set_exception(error)
            attempt.answered(0)
        else:
            outcome.set_result(result)
            attempt.answered(len(result) if isinstance(result, bytes) else 0)

    threading.Thread(target=work, name="shardwell request", daemon=True).start()
    return outcome
