"""Makes one system call fail, using a seccomp filter on one thread and those that it starts."""

import ctypes
import os
import platform
import struct
from concurrent.futures import ThreadPoolExecutor

# Each system call's number on x86-64 and on AArch64.
_NUMBERS = {
    "clone": (56, 220),
    "clone3": (435, 435),
    "close": (3, 57),
    "fcntl": (72, 25),
    "flock": (73, 32),
    "fsync": (74, 82),
    "getdents64": (217, 61),
    "lgetxattr": (192, 9),
    "link": (86, 37),  # AArch64 has only linkat.
    "llistxattr": (195, 12),
    "memfd_create": (319, 279),
    "pread64": (17, 67),
    "pwrite64": (18, 68),
    "recvfrom": (45, 207),
    "renameat2": (316, 276),
    "syncfs": (306, 267),
}
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ERRNO, _ALLOW = 0x5_0000, 0x7FFF_0000
_NO_NEW_PRIVILEGES, _SET_SECCOMP, _FILTER = 38, 22, 2


def _program(call, error, second_argument):
    """Returns a seccomp filter. Its input has the call's number at offset 0 and argument 2 at
    24."""
    tests = [(0, _NUMBERS[call][("x86_64", "aarch64").index(platform.machine())])]
    tests += [] if second_argument is None else [(24, second_argument)]
    steps = []
    for offset, value in tests:
        steps += [(_LOAD, 0, 0, offset), (_JUMP_IF_EQUAL, 1, 0, value), (_RETURN, 0, 0, _ALLOW)]
    steps.append((_RETURN, 0, 0, _ERRNO | error))
    return b"".join(struct.pack("HBBI", *step) for step in steps)


def while_failing(call, error, work, second_argument=None):
    """Runs `work()` while the system call `call` fails with the errno `error`.

    Returns or raises what `work` does. With `second_argument`, only calls that pass that value
    fail.
    """

    def run():
        steps = ctypes.create_string_buffer(_program(call, error, second_argument))
        program = struct.pack("HP", len(steps) // 8, ctypes.addressof(steps))
        prctl, word = ctypes.CDLL(None, use_errno=True).prctl, ctypes.c_ulong
        for option, *more in (
            (_NO_NEW_PRIVILEGES, word(1), word()),
            (_SET_SECCOMP, _FILTER, program),
        ):
            assert prctl(option, *more, word(), word()) == 0, os.strerror(ctypes.get_errno())
        return work()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run).result()
