"""Uses shardwell in a Python that lacks what Windows lacks. test_without_store.py runs it.

usage: without_store.py results | refusals NAME... | command ARGUMENT...
"""

import importlib
import json
import os
import random
import signal
import sys

POSIX_MODULES = "fcntl grp pty pwd resource syslog termios tty"
POSIX_NAMES = {
    os: "O_CLOEXEC O_NOFOLLOW O_NONBLOCK fork geteuid getuid pread register_at_fork"
    " sched_getaffinity statvfs sysconf uname",
    signal: "SIGALRM SIGHUP SIGKILL SIGPIPE pthread_sigmask",
}


def remove_posix():
    # The standard library and matplotlib rightly expect all of it on Linux.
    if "--plot" in sys.argv:
        importlib.import_module("matplotlib.figure")
    sys.modules.update(dict.fromkeys(POSIX_MODULES.split()))
    for module, names in POSIX_NAMES.items():
        for name in names.split():
            delattr(module, name)


def results():
    """Something from each part that every build has."""
    import shardwell as sw
    from shardwell.compat import pyeclib, zfec

    data = random.Random(1).randbytes(240_000)
    driver = pyeclib.ECDriver(k=4, m=2, ec_type="isa_l_rs_cauchy")
    fragments = driver.encode(data[:1000])
    assert driver.decode(fragments[2:]) == data[:1000]
    found = {
        "pyeclib": fragments,
        "zfec": zfec.Encoder(2, 4).encode([data[:100], data[100:200]]),
        "product": sw.Field(8).mul(0x53, 0xCA),
        "secret": sw.combine(sw.split(b"secret", 2, 3)[1:]),
        "chunks": [chunk.id for chunk in sw.Chunker().split(data)],
        "analysis": sw.analyze("lrc:12+4,groups=2"),
    }
    for spec in ("rs:4+2", "lrc:12+4,groups=2", "rs:300+20"):
        code = sw.Code(spec)
        blocks = [data[start : start + 512] for start in range(0, 512 * code.k, 512)]
        stripe = [*blocks, *code.encode_blocks(blocks)]
        plan = code.plan_repair([1, code.k])
        assert plan.execute(dict(enumerate(stripe))) == [stripe[1], stripe[code.k]]
        found[spec] = [code.sign(block) for block in stripe]
    return found


def refusals(names):
    """The message of each use that is refused, among `names` and a few more."""
    import shardwell as sw

    uses = {name: lambda name=name: exec(f"from shardwell import {name}") for name in names}
    uses["Code.encode"] = lambda: sw.Code("rs:4+2").encode(b"data")
    uses["Code.decode"] = lambda: sw.Code("rs:4+2").decode([b"shard"])
    uses["shardwell.filesystem"] = lambda: importlib.import_module("shardwell.filesystem")
    messages = {}
    for name, use in uses.items():
        try:
            use()
        except sw.Error as error:
            assert isinstance(error, ImportError)
            messages[name] = str(error)
    exec("from shardwell import *")
    assert set(dir(sw)) == set(names) - set(messages)
    return messages


if __name__ == "__main__":
    remove_posix()
    task = sys.argv.pop(1)
    if task == "command":
        importlib.import_module("shardwell.cli").main()
    print(json.dumps(results() if task == "results" else refusals(sys.argv[1:]), default=repr))
