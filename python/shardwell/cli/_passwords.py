"""Gets a password from a file, a command, the environment or a prompt.

A password is never a command-line argument, because other users can see those and shells save them.
"""

import os
import sys
from typing import Any

import click

from shardwell import Error, InvalidArgument, PasswordError
from shardwell._text import is_utf16, split_lines
from shardwell.cli._inputs import claim_input, open_input, read_shared_line
from shardwell.cli._options import Command
from shardwell.cli._output import printable

_MAX_BYTES = 65536

key_cost_option = click.option(
    "--key-cost",
    type=click.IntRange(1, 22),
    metavar="N",
    envvar="SHARDWELL_KEY_COST",
    help="Each guess at the password costs 2^N KiB of memory, and time in proportion."
    "  [default: 17; key change keeps the old cost]",
)


def _first_line(data: bytes, origin: str, *, alone: bool = False) -> bytes:
    """Return the password, which is the first line with any spaces in it.

    With `alone`, any further line that is not blank is an error.
    """
    line, *rest = split_lines(data, origin, strict=False) or [b""]
    if not line:
        raise PasswordError(f"the first line of {origin} is empty, and should be the password")
    if len(line) > _MAX_BYTES // 16:
        raise PasswordError(f"the first line of {origin} is too long to be a password")
    if alone and any(more.strip() for more in rest):
        raise PasswordError(f"{origin} has several lines, and only the first would be the password")
    return line


def _is_one_line(data: bytes) -> bool:
    """Whether `data`, which was read up to its first LF byte, is one whole line.

    It may not be if the text is UTF-16, or if its lines end in CR.
    """
    return not is_utf16(data) and len(data.splitlines()) <= 1


def _invisible_flaw(password: bytes) -> str | None:
    """Describe anything in `password` that an editor would not show, or return None."""
    import unicodedata

    text = password.decode("utf-8", "surrogateescape")
    if text.startswith(" ") != text.endswith(" "):  # Spaces at both ends are deliberate.
        return "a space at one end"
    if not text.isprintable():
        return "an invisible character or a byte that is not UTF-8"
    return None if unicodedata.is_normalized("NFC", text) else "an accent apart from its letter"


def _from_file(path: str, *, is_new: bool, reader: str = "the password file") -> bytes:
    """Read a password from the first line of a file or a stream.

    A new password must be the only line, because the first line of a file such as a PEM key is no
    secret. For an existing password, the rest of a stream is left for its next reader.
    """
    try:
        data = read_shared_line(path, reader, _MAX_BYTES)
        if data is None or is_new or not _is_one_line(data):
            with open_input(path, reader) as file:
                data = (data or b"") + file.read(_MAX_BYTES)
        password = _first_line(data, path, alone=is_new)
    except OSError as error:
        raise Error(f"cannot read the password file {path}: {error.strerror}") from None
    if is_new and (flaw := _invisible_flaw(password)):
        raise PasswordError(
            f"the password in {path} has {flaw}, so it would not work when typed. Save it again"
            " as plain UTF-8 or, to use it as it is, give it through a password command such as cat"
        )
    return password


def _from_command(command: str) -> bytes:
    import subprocess

    # The command gets standard input only if that is a terminal: it may be the data to back up.
    stdin = None if os.isatty(0) else subprocess.DEVNULL
    with subprocess.Popen(command, shell=True, stdin=stdin, stdout=subprocess.PIPE) as done:
        output = done.stdout.read(_MAX_BYTES + 1) if done.stdout else b""
        if len(output) > _MAX_BYTES:
            done.kill()
            raise PasswordError("the password command's output is over 64 KiB, which is too long")
    if done.returncode != 0:
        raise Error(f"the password command failed with status {done.returncode}")
    return _first_line(output, "the password command's output")


def _prompt(question: str) -> bytes:
    import getpass

    try:
        return getpass.getpass(f"{printable(question)}: ").encode("utf-8", "surrogateescape")
    except EOFError:
        return b""


def _has_terminal() -> bool:
    """Whether it is safe to prompt. Without a terminal, getpass would read from standard input."""
    if os.isatty(0):
        return True
    try:
        with open("/dev/tty", "rb"):
            return sys.stderr.isatty()
    except OSError:
        return False


def _password_variables() -> dict[str, str]:
    """Return the password variables, and remove them from the environment until the command ends,
    so that no child process inherits them."""
    context = click.get_current_context().find_root()
    if __name__ not in context.meta:
        names = [name for name in os.environ if name.startswith("SHARDWELL_")]
        taken = {name: os.environ.pop(name) for name in names if "PASSWORD" in name}
        context.meta[__name__] = taken
        context.call_on_close(lambda: os.environ.update(taken))
    variables: dict[str, str] = context.meta[__name__]
    return variables


class PasswordSource:
    """The places from which one password may come.

    For the name "password", they are `--password-file`, `--password-command`, the variables
    SHARDWELL_PASSWORD, SHARDWELL_PASSWORD_FILE and SHARDWELL_PASSWORD_COMMAND, and a prompt.
    """

    def __init__(self, name: str, what: str) -> None:
        self._name = name
        self._what = what
        self._reader = f"the {name.replace('-', ' ')} file"
        self._variable = "SHARDWELL_" + name.upper().replace("-", "_")

    def options(self, command: Command) -> Command:
        """A decorator that adds the two options. They are not passed to the command's function."""

        def remember(_: click.Context, option: click.Parameter, value: str | None) -> None:
            self._state[str(option.metavar)] = value
            _password_variables()

        for kind, text in (
            ("COMMAND", "A command that prints"),
            ("FILE", "A file whose first line is"),
        ):
            click.option(
                f"--{self._name}-{kind.lower()}",
                metavar=kind,
                expose_value=False,
                callback=remember,
                help=f"{text} {self._what}.",
            )(command)
        return command

    @property
    def _state(self) -> dict[str, Any]:
        state: dict[str, Any] = click.get_current_context().meta.setdefault(self._variable, {})
        return state

    def _choice(self) -> tuple[str, str] | None:
        """Return the kind ("FILE", "COMMAND" or "") and the value of the source to use, if any.

        Options take precedence over variables. Two options, or two variables, are an error.
        """
        flags = {kind: self._state.get(kind) for kind in ("FILE", "COMMAND")}
        variables = {
            kind: _password_variables().get(f"{self._variable}_{kind}".rstrip("_")) or None
            for kind in ("", "FILE", "COMMAND")
        }
        if variables["FILE"]:  # cron does not expand a ~ in a variable.
            variables["FILE"] = os.path.expanduser(variables["FILE"])
        for rank, names in (
            (flags, f"--{self._name}-file and --{self._name}-command"),
            (variables, f"{self._variable}, {self._variable}_FILE and {self._variable}_COMMAND"),
        ):
            given = [(kind, value) for kind, value in rank.items() if value is not None]
            if len(given) > 1:
                raise InvalidArgument(f"give only one of {names}")
            if given:
                return given[0]
        return None

    @property
    def is_given(self) -> bool:
        """Whether an option or a variable supplies the password."""
        return self._choice() is not None

    @property
    def is_blank(self) -> bool:
        """Whether its variables are set to nothing, as when the command that set one failed."""
        names = (f"{self._variable}{kind}" for kind in ("", "_FILE", "_COMMAND"))
        return not self.is_given and any(name in _password_variables() for name in names)

    @property
    def is_an_option(self) -> bool:
        return any(self._state.get(kind) is not None for kind in ("FILE", "COMMAND"))

    def leave_unread(self) -> None:
        """Reserve the password file when the store turns out to need no password.

        If the file is a stream, its first line may be a password or data, so nothing else may read
        it.
        """
        for path in (self._state.get("FILE"), _password_variables().get(f"{self._variable}_FILE")):
            if path:
                claim_input(path, self._reader)

    def _given(self, *, is_new: bool = False) -> bytes | None:
        """Return the supplied password, if any. It is cached, because the file may be a pipe."""
        if "password" not in self._state and (choice := self._choice()):
            kind, value = choice
            if kind == "FILE":
                self._state["password"] = _from_file(value, is_new=is_new, reader=self._reader)
            else:
                self._state["password"] = _from_command(value) if kind else os.fsencode(value)
        return self._state.get("password")

    def _missing_error(self, cause: str) -> PasswordError:
        return PasswordError(
            f"{cause}. Set {self._variable}, or give --{self._name}-file or --{self._name}-command"
        )

    def of(self, store: str, *, optional: bool = False) -> bytes:
        """Return the password of the encrypted `store`. If it is `optional`, it may be empty."""
        password = self._given()
        if password is None and _has_terminal():
            password = _prompt(f"Password for {store}" + (" (or none)" if optional else ""))
        if not password and not optional:
            raise self._missing_error(f"{store} is encrypted")
        return password or b""

    def new(self, store: str) -> bytes:
        """Return a password to set. A prompt asks for it twice."""
        if password := self._given(is_new=True):
            return password
        password = _prompt(f"New password for {store}") if _has_terminal() else b""
        if not password:
            raise self._missing_error("no new password was given")
        if _prompt("The same again") != password:
            raise PasswordError("the two passwords differ. Nothing was changed")
        return password


PASSWORD = PasswordSource("password", "the password")
NEW_PASSWORD = PasswordSource("new-password", "the new password")
DESTINATION_PASSWORD = PasswordSource(
    "destination-password", "DESTINATION's password, if it differs"
)
