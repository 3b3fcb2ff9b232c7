"""Calls each function of an ISA-L library on seeded input, and prints a digest of each result.

    python isal_calls.py LIBRARY [SUFFIX]

With a suffix such as `_avx2`, it calls that variant of each function that has one.
"""

import ctypes
import hashlib
import itertools
import random
import sys
from ctypes import c_ubyte, c_void_p

library = ctypes.CDLL(sys.argv[1])
suffix = sys.argv[2] if len(sys.argv) > 2 else ""
seeded = random.Random(1)


def call(name, *arguments):
    return getattr(library, name + suffix, getattr(library, name))(*arguments)


def block(size, content=None):
    """Random bytes, aligned as ISA-L's RAID functions need."""
    room = ctypes.create_string_buffer(size + 64)
    aligned = (c_ubyte * size).from_buffer(room, -ctypes.addressof(room) % 64)
    ctypes.memmove(aligned, seeded.randbytes(size) if content is None else content, size)
    return aligned


def addresses(blocks):
    return (c_void_p * len(blocks))(*map(ctypes.addressof, blocks))


def show(case, blocks):
    print(case, hashlib.sha256(b"".join(map(bytes, blocks))).hexdigest()[:16])


def tables_of(matrix, k, rows):
    tables = block(32 * k * rows)
    call("ec_init_tables", k, rows, matrix, tables)
    return block(len(tables), bytes(tables))


def elements():
    show("gf_mul", [[call("gf_mul", a, b) & 255 for b in range(256)] for a in range(256)])
    show("gf_inv", [[call("gf_inv", a) & 255 for a in range(256)]])
    for constant in (0, 1, 2, 0x8E, 255):
        table, data, out = block(32), block(4128), block(4128)
        call("gf_vect_mul_init", constant, table)
        library.gf_vect_mul(len(data), table, data, out)
        show(f"gf_vect_mul {constant}", [table, out])


def matrices():
    for name in ("gf_gen_rs_matrix", "gf_gen_cauchy1_matrix"):
        for n, k in ((1, 1), (6, 4), (14, 10), (30, 20), (255, 200), (256, 3), (300, 280)):
            matrix = block(n * k)
            call(name, matrix, n, k)
            show(f"{name} {n} {k}", [matrix])
    for n, mask in itertools.product((1, 2, 3, 4, 10, 40, 130), (1, 1, 1, 255)):
        matrix = block(n * n, bytes(byte & mask for byte in seeded.randbytes(n * n)))
        inverse = block(n * n)
        status = call("gf_invert_matrix", matrix, inverse, n)
        show(f"gf_invert_matrix {n} {status}", [] if status else [matrix, inverse])


def coding():
    shapes = [(1, 1), (4, 2), (10, 4), (17, 3), (20, 10), (6, 6), (3, 13), (70, 5), (200, 30)]
    for (k, rows), size, kind in itertools.product(
        shapes, (1, 15, 63, 64, 1200, 4099, 90001), ("random", "rs")
    ):
        if size * k * rows > 3e7:
            continue
        generator = block((k + rows) * k)
        if kind == "rs":
            call("gf_gen_rs_matrix", generator, k + rows, k)
        tables = tables_of(ctypes.byref(generator, k * k), k, rows)
        data, out = [block(size) for _ in range(k)], [block(size) for _ in range(rows)]
        case = f"{k}+{rows} {size} {kind}"
        call("ec_encode_data", size, k, rows, tables, addresses(data), addresses(out))
        show(f"ec_encode_data {case}", out)
        call("ec_encode_data_update", size, k, rows, k // 2, tables, data[0], addresses(out))
        show(f"ec_encode_data_update {case}", out)
        if size < 64:  # ISA-L's kernels need a whole vector.
            continue
        call("gf_vect_dot_prod", size, k, tables, addresses(data[::-1]), out[0])
        call("gf_vect_mad", size, k, k - 1, tables, data[0], out[0])
        if 2 <= rows <= 6:
            for function, arguments in (
                ("dot_prod", (tables, addresses(data[::-1]), addresses(out[::-1]))),
                ("mad", (0, tables, data[-1], addresses(out))),
            ):
                show(f"before {function} {case}", out)
                name = f"gf_{rows}vect_{function}"
                getattr(library, name + suffix, library[name + "_sse"])(size, k, *arguments)
        show(f"gf_vect {case}", out)


def raid():
    for count, size in itertools.product((1, 2, 3, 4, 12, 80), (0, 32, 4096, 131104)):
        blocks = [block(size) for _ in range(count)]
        for kind in ("xor", "pq"):
            arguments = (count, size, addresses(blocks))
            names = (f"{kind}_check", f"{kind}_gen", f"{kind}_check")
            statuses = [call(name, *arguments) != 0 for name in names]
            show(f"{kind} {count} {size} {statuses}", blocks)


if __name__ == "__main__":
    elements()
    matrices()
    coding()
    raid()
