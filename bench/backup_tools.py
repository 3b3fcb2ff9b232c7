"""shardwell, restic and borg behind one interface."""

import base64
import hashlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import commands
import machine
from commands import SHARDWELL, Command
from ratios import OURS
from report import Section

PASSWORD = "benchmark"
# Runs a Python program, and notes when it had been loaded.
_LAUNCHER = """import time
from {module} import main
with open({note!r}, "w") as note:
    note.write(repr(time.monotonic()))
main()"""


class Timing(NamedTuple):
    seconds: float
    loading_seconds: float
    """The part before a Python program's `main`, which is most of its start-up."""


class Tool(NamedTuple):
    """A backup tool's command lines, in which {repository} and the version {n} are filled in.

    `backup` runs in the source folder, and `restore` in the target folder.
    """

    name: str
    program: Command
    init: str
    backup: str
    restore: str
    scrub: str
    snapshots: str
    mount: str
    module: str = ""
    """For a Python program, the module that has its `main`."""


PLAIN = Tool(
    OURS,
    SHARDWELL,
    init="init {repository} --code rs:4+2",
    backup="backup {repository} .",
    restore="restore {repository} latest .",
    scrub="scrub {repository}",
    snapshots="snapshots {repository}",
    mount="mount {repository}",
    module="shardwell.cli",
)
ENCRYPTED = PLAIN._replace(name="Encrypted", init=f"{PLAIN.init} --encrypt")
RESTIC = Tool(
    "restic",
    ["restic", "--quiet"],
    init="-r {repository} init",
    backup="-r {repository} backup .",
    restore="-r {repository} restore latest --sparse --target .",
    scrub="-r {repository} check --read-data",
    snapshots="-r {repository} snapshots",
    mount="-r {repository} mount",
)
BORG = Tool(
    "borg",
    [sys.executable, "-m", "borg"],
    init="init --encryption none {repository}",
    backup="create --compression zstd,3 {repository}::{n} .",
    restore="extract --sparse {repository}::{n}",
    scrub="check --verify-data {repository}",
    snapshots="list {repository}",
    mount="mount --foreground {repository}",
    module="borg.archiver",
)
PEERS = (RESTIC, BORG)


def installed(*tools: Tool) -> list[Tool]:
    def is_there(tool: Tool) -> object:
        package = tool.module.partition(".")[0]
        return importlib.util.find_spec(package) if package else shutil.which(tool.program[0])

    return list(filter(is_there, tools))


def name_peers(section: Section, *peers: Tool) -> None:
    for peer in peers:
        ask = [*map(str, peer.program), "version" if peer == RESTIC else "--version"]
        section.peer(peer.name, machine.version(*ask) if installed(peer) else None)


class Repository:
    """One tool's repository and cache.

    With `cheap_key`, deriving the key from the password takes no time. That leaves the encryption
    as it is, and takes the largest and least steady part out of the start-up.
    """

    def __init__(self, tool: Tool, work: Path, *, cheap_key: bool = True) -> None:
        self.tool = tool
        self._home = work / tool.name
        self._blank = work / f"{tool.name}.blank"
        self.path = self._home / "repository"
        self.env = {
            "RESTIC_PASSWORD": PASSWORD,
            "RESTIC_CACHE_DIR": str(self._home / "cache"),
            "BORG_BASE_DIR": str(self._home / "cache"),
        }
        if tool == ENCRYPTED:
            self.env["SHARDWELL_PASSWORD"] = PASSWORD
        self._home.mkdir()
        cost = ["--key-cost=1"] if cheap_key and tool == ENCRYPTED else []
        commands.run([*self.command("init"), *cost], env=self.env)
        if cheap_key and tool == RESTIC:
            self._cheapen_restic_key()
        shutil.copytree(self._home, self._blank)

    def reset(self) -> None:
        commands.remove(self._home)
        shutil.copytree(self._blank, self._home)

    def command(self, operation: str, version: int = 0) -> Command:
        words = getattr(self.tool, operation).split()
        filled = (word.format(repository=self.path, n=version) for word in words)
        return [*self.tool.program, *filled]

    def run(self, operation: str, cwd: Path, version: int = 0) -> Timing:
        command, note = self.command(operation, version), self._home / "loaded"
        if self.tool.module:
            launcher = _LAUNCHER.format(module=self.tool.module, note=str(note))
            command = [sys.executable, "-c", launcher, *command[len(self.tool.program) :]]
        os.sync()  # Keeps an earlier command's dirty pages out of this one's time.
        cost = commands.run(command, cwd, self.env)
        loaded = float(note.read_text()) if self.tool.module else cost.start
        return Timing(cost.seconds, loaded - cost.start)

    def size_bytes(self) -> int:
        """The repository's size, without shardwell's cache, as the peers keep theirs elsewhere."""
        files = (path for path in self.path.rglob("*") if self.path / "cache" not in path.parents)
        return sum(path.stat().st_size for path in files if path.is_file())

    def _cheapen_restic_key(self) -> None:
        """Writes a key file with a trivial scrypt cost, since restic has no option for that."""
        show: Command = [*self.tool.program, "-r", self.path, "cat", "masterkey"]
        master = subprocess.check_output(show, env={**os.environ, **self.env})
        salt, nonce = os.urandom(64), os.urandom(16)
        keys = hashlib.scrypt(PASSWORD.encode(), salt=salt, n=2, r=1, p=1, dklen=64)
        sealed = _openssl(master, "enc", "-aes-256-ctr", "-K", keys[:32].hex(), "-iv", nonce.hex())
        pad = _openssl(nonce, "enc", "-aes-128-ecb", "-nopad", "-K", keys[32:48].hex())
        mac_key = f"hexkey:{(keys[48:] + pad).hex()}"
        tag = _openssl(sealed, "mac", "-binary", "-macopt", mac_key, "POLY1305")
        [old] = (self.path / "keys").iterdir()
        fields = {**json.loads(old.read_bytes()), "N": 2, "r": 1, "p": 1}
        for name, value in (("salt", salt), ("data", nonce + sealed + tag)):
            fields[name] = base64.b64encode(value).decode()
        new = json.dumps(fields).encode()
        old.with_name(hashlib.sha256(new).hexdigest()).write_bytes(new)
        old.unlink()


def _openssl(data: bytes, *words: str) -> bytes:
    return subprocess.check_output(["openssl", *words], input=data)
