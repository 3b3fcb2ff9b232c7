"""Runs liberasurecode on whichever ISA-L it finds, with 10 data and 4 parity fragments.

    python liberasurecode_calls.py BACKEND_ID encode OBJECT FRAGMENTS
    python liberasurecode_calls.py BACKEND_ID repair FRAGMENTS RESULT

`repair` drops four fragments, and writes the object and then those four. Both print the names of
the ISA-L libraries that were loaded.
"""

import ctypes
import re
import struct
import sys
from ctypes import POINTER, byref, c_char_p, c_uint64, c_void_p, string_at
from pathlib import Path

K, M, LOST = 10, 4, (0, 3, 9, 11)
library = ctypes.CDLL("liberasurecode.so.1")


def call(name, *arguments):
    result = library[f"liberasurecode_{name}"](*arguments)
    assert result >= 0, f"{name} returned {result}"
    return result


def encode(instance, content):
    data, parity, size = POINTER(c_void_p)(), POINTER(c_void_p)(), c_uint64()
    outputs = byref(data), byref(parity), byref(size)
    call("encode", instance, content, c_uint64(len(content)), *outputs)
    return b"".join(string_at(fragment, size.value) for fragment in data[:K] + parity[:M])


def repair(instance, fragments):
    size = len(fragments) // (K + M)
    kept = [fragments[i * size : (i + 1) * size] for i in range(K + M) if i not in LOST]
    given = instance, (c_char_p * K)(*kept), K, c_uint64(size)
    content, length = c_void_p(), c_uint64()
    call("decode", *given, 1, byref(content), byref(length))
    result = string_at(content, length.value)
    for index in LOST:
        rebuilt = ctypes.create_string_buffer(size)
        call("reconstruct_fragment", *given, index, rebuilt)
        result += rebuilt.raw
    return result


if __name__ == "__main__":
    backend, action, source, target = sys.argv[1:]
    # struct ec_args: k, m, w, hd, private arguments, and CHKSUM_CRC32.
    instance = call(
        "instance_create", int(backend), struct.pack("4i4QPi4x", K, M, 8, M, *[0] * 5, 2)
    )
    run = {"encode": encode, "repair": repair}[action]
    Path(target).write_bytes(run(instance, Path(source).read_bytes()))
    print(*sorted(set(re.findall(r"/(lib\w*isal)\.so", Path("/proc/self/maps").read_text()))))
