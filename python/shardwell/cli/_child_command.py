"""The shell command of `--run`, which uses a mount or a server and stops it when it exits."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable

import click

from shardwell.cli._output import Exit


class ChildCommand:
    """Runs `command`, if it is not None. Leaving the `with` block terminates it if it still runs.

    With `as_json`, the command's stdout goes to stderr, so that stdout holds only the JSON result.
    """

    def __init__(self, command: str | None, as_json: bool) -> None:
        self._command = command
        self._stdout = sys.stderr if as_json else None
        self._lock = threading.Lock()
        self._is_closed = False
        self._thread: threading.Thread | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._failure = "was not started"

    def start(self, variables: dict[str, str], on_exit: Callable[[], None]) -> None:
        """Run the command in the background, with `variables` added to its environment.

        `on_exit` is called from another thread if the command ends before the `with` block does.
        """
        if self._command is not None:
            self._thread = threading.Thread(
                target=self._run, args=[self._command, variables, on_exit]
            )
            self._thread.start()

    def _run(self, command: str, variables: dict[str, str], on_exit: Callable[[], None]) -> None:
        environment = {**os.environ, **variables}
        try:
            with self._lock:
                if self._is_closed:
                    return
                # libfuse's threads block signals, and the command would inherit their mask.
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
            if not self._is_closed:
                on_exit()

    def __enter__(self) -> "ChildCommand":
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._is_closed = True
        if self._process:
            self._process.terminate()
        if self._thread:
            self._thread.join()

    def exit_status(self) -> Exit:
        """Report a failure of the command on stderr. Call this after the `with` block.

        It does not raise, because a result has been printed already and `--json` allows only one.
        """
        if self._command is None or not self._failure:
            return Exit.DONE
        click.echo(f"error: the command of --run {self._failure}", err=True)
        return Exit.FAILED
