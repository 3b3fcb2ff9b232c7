"""`--run`: a shell command that uses a mount or a server, and whose end is theirs."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable

import click

from shardwell.cli._output import Exit


class Errand:
    """Leaving the `with` block ends the command, if it is still running."""

    def __init__(self, command: str | None, as_json: bool) -> None:
        self._command = command
        self._stdout = sys.stderr if as_json else None
        self._lock = threading.Lock()
        self._is_over = False
        self._thread: threading.Thread | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._failure = "was not started"

    def start(self, variables: dict[str, str], then: Callable[[], None]) -> None:
        """Run the command, if there is one, in the background. If it ends first, call `then`."""
        if self._command is not None:
            self._thread = threading.Thread(target=self._run, args=[self._command, variables, then])
            self._thread.start()

    def _run(self, command: str, variables: dict[str, str], then: Callable[[], None]) -> None:
        environment = {**os.environ, **variables}
        try:
            with self._lock:
                if self._is_over:
                    return
                # A thread of libfuse blocks signals, and the command would inherit that.
                blocked = signal.pthread_sigmask(signal.SIG_SETMASK, [])
                self._process = subprocess.Popen(
                    command, shell=True, env=environment, stdout=self._stdout
                )
                signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
            status = self._process.wait()
            ending = f"exited with status {status}" if status > 0 else f"got signal {-status}"
            self._failure = ending if status else ""
        except OSError as error:
            self._failure = f"could not be started: {error}"
        with self._lock:
            if not self._is_over:
                then()

    def __enter__(self) -> "Errand":
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._is_over = True
        if self._process:
            self._process.terminate()
        if self._thread:
            self._thread.join()

    def verdict(self) -> Exit:
        """After the `with` block. The result has been printed, so a failure is only told."""
        if self._command is None or not self._failure:
            return Exit.DONE
        click.echo(f"error: the command of --run {self._failure}", err=True)
        return Exit.FAILED
