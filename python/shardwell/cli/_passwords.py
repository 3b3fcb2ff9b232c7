"""Where a command gets a password: a file, a command, the environment or a prompt. It is never an
argument, which other users can see and shells remember."""

import codecs
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from shardwell import Error, InvalidArgument, PasswordError
from shardwell.cli._inputs import claim_input, open_input, read_shared_line
from shardwell.cli._output import printable
from shardwell.cli._text_files import split_lines

_Command = TypeVar("_Command", bound=Callable[..., Any])
_MOST_BYTES = 65536

key_cost_option = click.option(
    "--key-cost",
    type=click.IntRange(1, 22),
    metavar="N",
    envvar="SHARDWELL_KEY_COST",
    help="Trying the password takes 2^N KiB, and time in proportion."
    "  [default: 17; key change keeps the old]",
)


def _first_line(data: bytes, origin: str, *, alone: bool = False) -> bytes:
    """Spaces count."""
    line, *rest = split_lines(data) or [b""]
    if not line:
        raise PasswordError(f"the first line of {origin} is empty, and should be the password")
    if len(line) > _MOST_BYTES // 16:
        raise PasswordError(f"the first line of {origin} is too long to be a password")
    if alone and any(more.strip() for more in rest):
        raise PasswordError(f"{origin} has several lines, and only the first would be the password")
    return line


def _is_one_line(data: bytes) -> bool:
    """In UTF-16, or with other line ends, the byte that ends a line of UTF-8 may be anywhere."""
    is_utf_16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return not is_utf_16 and len(data.splitlines()) <= 1


def _hidden_oddity(password: bytes) -> str | None:
    """What an editor may have put in a password, and does not show."""
    import unicodedata

    text = password.decode("utf-8", "surrogateescape")
    if text.startswith(" ") != text.endswith(" "):  # Spaces all round it are no slip.
        return "a space at one end"
    if not text.isprintable():
        return "an invisible character or a byte that is not UTF-8"
    return None if unicodedata.is_normalized("NFC", text) else "an accent apart from its letter"


def _from_file(path: str, *, is_new: bool, reader: str = "the password file") -> bytes:
    """The first line of a key file is no secret, so such a file cannot set a password.
    Otherwise a stream keeps what follows the password, for its next reader."""
    try:
        data = read_shared_line(path, reader, _MOST_BYTES)
        if data is None or is_new or not _is_one_line(data):
            with open_input(path, reader) as file:
                data = (data or b"") + file.read(_MOST_BYTES)
        password = _first_line(data, path, alone=is_new)
    except OSError as error:
        raise Error(f"cannot read the password file {path}: {error.strerror}") from None
    if is_new and (oddity := _hidden_oddity(password)):
        raise PasswordError(
            f"the password in {path} has {oddity}, so it would not work when typed. Save it again"
            " as plain UTF-8 or, to use it as it is, give it through a password command such as cat"
        )
    return password


def _from_command(command: str) -> bytes:
    import subprocess

    # Unless it is a terminal, the standard input may be what is to be backed up.
    stdin = None if os.isatty(0) else subprocess.DEVNULL
    with subprocess.Popen(command, shell=True, stdin=stdin, stdout=subprocess.PIPE) as done:
        output = done.stdout.read(_MOST_BYTES + 1) if done.stdout else b""
        if len(output) > _MOST_BYTES:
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
    """Without /dev/tty, getpass would take the password from standard input, whatever that is."""
    if os.isatty(0):
        return True
    try:
        with open("/dev/tty", "rb"):
            return sys.stderr.isatty()
    except OSError:
        return False


def _password_variables() -> dict[str, str]:
    """They are out of the environment while a command runs, so nothing that it starts gets them."""
    context = click.get_current_context().find_root()
    if __name__ not in context.meta:
        names = [name for name in os.environ if name.startswith("SHARDWELL_")]
        taken = {name: os.environ.pop(name) for name in names if "PASSWORD" in name}
        context.meta[__name__] = taken
        context.call_on_close(lambda: os.environ.update(taken))
    variables: dict[str, str] = context.meta[__name__]
    return variables


class PasswordSource:
    """A pair of options and three variables, such as `--password-file` and SHARDWELL_PASSWORD."""

    def __init__(self, name: str, what: str) -> None:
        self._name = name
        self._what = what
        self._reader = f"the {name.replace('-', ' ')} file"
        self._variable = "SHARDWELL_" + name.upper().replace("-", "_")

    def options(self, command: _Command) -> _Command:
        """A decorator. The command's function gets no more arguments."""

        def remember(_: click.Context, option: click.Parameter, value: str | None) -> None:
            self._state[str(option.metavar)] = value
            _password_variables()

        for kind, text in (("COMMAND", "Run this for"), ("FILE", "Its first line is")):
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
        """Options come before the environment. Two of the same rank are a mistake."""
        flags = {kind: self._state.get(kind) for kind in ("FILE", "COMMAND")}
        variables = {
            kind: _password_variables().get(f"{self._variable}_{kind}".rstrip("_")) or None
            for kind in ("", "FILE", "COMMAND")
        }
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
        """Whether an option or a variable supplies it."""
        return self._choice() is not None

    @property
    def is_an_option(self) -> bool:
        return any(self._state.get(kind) is not None for kind in ("FILE", "COMMAND"))

    def leave_unread(self) -> None:
        """For a store that asks for no password. If the file is a stream, its first line may be a
        password or data, so no other reader may have it."""
        for path in (self._state.get("FILE"), _password_variables().get(f"{self._variable}_FILE")):
            if path:
                claim_input(path, self._reader)

    def _given(self, *, is_new: bool = False) -> bytes | None:
        """It is fetched once, since the file may be a pipe."""
        if "password" not in self._state and (choice := self._choice()):
            kind, value = choice
            if kind == "FILE":
                self._state["password"] = _from_file(value, is_new=is_new, reader=self._reader)
            else:
                self._state["password"] = _from_command(value) if kind else os.fsencode(value)
        return self._state.get("password")

    def _lacking(self, cause: str) -> PasswordError:
        return PasswordError(
            f"{cause}. Set {self._variable}, or give --{self._name}-file or --{self._name}-command"
        )

    def of(self, store: str, *, optional: bool = False) -> bytes:
        """The password of a store that has one. If it is `optional`, it may be empty."""
        password = self._given()
        if password is None and _has_terminal():
            password = _prompt(f"Password for {store}" + (" (or none)" if optional else ""))
        if not password and not optional:
            raise self._lacking(f"{store} is encrypted")
        return password or b""

    def new(self, store: str) -> bytes:
        """A password to set. One that is typed is typed twice."""
        if password := self._given(is_new=True):
            return password
        password = _prompt(f"New password for {store}") if _has_terminal() else b""
        if not password:
            raise self._lacking("no new password was given")
        if _prompt("The same again") != password:
            raise PasswordError("the two passwords differ. Nothing was changed")
        return password


PASSWORD = PasswordSource("password", "the password")
NEW_PASSWORD = PasswordSource("new-password", "the new password")
DESTINATION_PASSWORD = PasswordSource("destination-password", "DESTINATION's password, if another")
