"""Requests to one remote device: time-outs, retries, and knowing when it is slow or down."""

from __future__ import annotations

import errno
import math
import random
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

_Result = TypeVar("_Result")

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 5.0
_LEAST_ATTEMPTS = 3
_LEAST_BYTES_PER_SECOND = 8192
_PROBE_SECONDS = 1.0
_MEMORY_SECONDS = 60.0


class Transient(OSError):
    """A failure that may pass, after which a write may or may not have happened."""


class Final(OSError):
    """A failure that the server has reported, and that another attempt would meet again."""


class Link:
    """Any exception of a request but `Transient` is the device's answer, and is final.

    A device that gives no answer for `timeout_seconds` is down. Requests then fail at once, while
    `probe`, a small read, finds out in the background whether it is back. Thread-safe.
    """

    def __init__(self, probe: Callable[[], object], timeout_seconds: float, parallel: int) -> None:
        self._probe = probe
        self._timeout = timeout_seconds
        self._turns = threading.Semaphore(parallel)
        self._lock = threading.Lock()
        self._answered_at = -math.inf
        self._gave_up_at = -math.inf
        self._outage: Transient | None = None
        self._probing: Future[object] | None = None
        self._probed_at = -math.inf
        self._reads: deque[tuple[float, float]] = deque(maxlen=3)

    def run(self, request: Callable[[], _Result], size_bytes: int = 0) -> _Result:
        """Repeat `request`, which moves about `size_bytes`, with growing pauses until it has an
        answer. A device that has never answered gets only a few attempts."""
        with self._turns:
            self._require_up()
            start = time.monotonic()
            attempt = 0
            while True:
                attempt += 1
                try:
                    return self._await(self._start(request), size_bytes)
                except Transient as error:
                    is_late = time.monotonic() - start > self._timeout
                    is_stranger = self._answered_at == -math.inf
                    if self._outage or (attempt >= _LEAST_ATTEMPTS and (is_late or is_stranger)):
                        self._give_up(error)
                        raise
                pause = min(_FIRST_PAUSE_SECONDS * 2**attempt, _LONGEST_PAUSE_SECONDS)
                time.sleep(random.uniform(pause / 2, pause))

    def read(self, request: Callable[[], bytes], size_bytes: int) -> bytes:
        """`run`, for a request that counts towards `lag_seconds`."""

        def timed() -> bytes:
            start = time.monotonic()
            data = request()
            end = time.monotonic()
            with self._lock:
                self._reads.append((end, (end - start) / (1 + len(data) / 2**20)))
            return data

        return self.run(timed, size_bytes)

    def lag_seconds(self) -> float:
        """Old measurements are forgotten, so that a device that is avoided gets another chance."""
        if self._outage:
            return math.inf
        since = time.monotonic() - _MEMORY_SECONDS
        if self._gave_up_at > since:
            return self._timeout
        with self._lock:
            return statistics.median_low([lag for at, lag in self._reads if at > since] or [0.0])

    def _start(self, request: Callable[[], _Result]) -> Future[_Result]:
        """On a thread that nothing joins, as a request may never end."""
        outcome: Future[_Result] = Future()

        def work() -> None:
            try:
                result = request()
            except Transient as error:
                outcome.set_exception(error)
            except BaseException as error:
                self._answered_at, self._outage = time.monotonic(), None
                outcome.set_exception(error)
            else:
                self._answered_at, self._outage = time.monotonic(), None
                outcome.set_result(result)

        threading.Thread(target=work, name="shardwell request", daemon=True).start()
        return outcome

    def _await(self, outcome: Future[_Result], size_bytes: int) -> _Result:
        """Probes tell a long transfer from a dead device. Time is counted in waits, not read from
        a clock, so that a process that was suspended does not blame the device."""
        step = self._timeout / 4
        waits = silent_waits = 0
        heard_at = self._answered_at
        while not wait([outcome], step).done:
            waits += 1
            silent_waits = silent_waits + 1 if heard_at == self._answered_at else 1
            heard_at = self._answered_at
            late = Transient(errno.ETIMEDOUT, f"no answer in {waits * step:g} s")
            if silent_waits >= 4:
                self._give_up(late)
                raise late
            if waits * step > self._timeout + size_bytes / _LEAST_BYTES_PER_SECOND:
                raise late
            self._start_probe()
        return outcome.result()

    def _give_up(self, cause: Transient) -> None:
        self._gave_up_at, self._outage = time.monotonic(), self._outage or cause

    def _start_probe(self) -> tuple[Future[object], float]:
        """The probe that is under way or has just been made, and its age."""
        with self._lock:
            age = time.monotonic() - self._probed_at
            is_running = self._probing is not None and not self._probing.done()
            limit = max(self._timeout, 4 * _PROBE_SECONDS) if is_running else _PROBE_SECONDS
            if self._probing is None or age > limit or not (is_running or self._outage):
                self._probing, self._probed_at, age = self._start(self._probe), time.monotonic(), 0
            return self._probing, age

    def _require_up(self) -> None:
        if self._outage:
            probing, age = self._start_probe()
            wait([probing], max(0.0, _PROBE_SECONDS - age))
        if cause := self._outage:
            raise Transient(cause.errno, cause.strerror)
