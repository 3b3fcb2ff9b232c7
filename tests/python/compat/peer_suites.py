"""Runs zfec's or pyeclib's own tests, with `shardwell.compat` imported under the peer's name.

    python peer_suites.py PEER SOURCE_FOLDER [--unabridged]

The last line of the output is the number of tests that passed. The status is 1 if any other test
ran or was skipped.
"""

import dataclasses
import importlib
import runpy
import sys
import unittest
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Suite:
    version: str
    sha256: str
    """Of the source package."""
    path: str
    passes: int
    left_out: dict[str, str]
    """The reason for each test, or each file of tests beside `path`, that is not run."""


_OTHER_TYPES = "it uses only types that are not ISA-L's"
_C_ERRORS = "it expects pyeclib's C module to fail at importing its exception classes"
_REFUSED = """jerasure_rs_vand jerasure_rs_cauchy flat_xor_hd_3 flat_xor_hd_4 shss
    liberasurecode_rs_vand libphazr""".split()  # noqa: SIM905

SUITES = {
    "zfec": Suite(
        version="1.6.0.0",
        sha256="c5a1861c253b512698c2e733ae4d83f5e2d6ea6c881b7dbe11334b694e755a00",
        path="zfec/test/test_zfec.py",
        passes=27,
        left_out={"test_from_agl_c": "it calls a self-test inside zfec's C module"},
    ),
    "pyeclib": Suite(
        version="1.8.0",
        sha256="a961675422953e9c54338dcea9f3148bc0e82499efb0ae5acba7373a9d26a627",
        path="test/test_pyeclib_api.py",
        passes=22,
        left_out={
            "test_pyeclib_c.py": "it calls the C module, not ECDriver",
            "test_pyeclib_cli.py": "it tests the command pyeclib-backend, not ECDriver",
            "test_null_driver": "it uses library_import_str to load a driver that does nothing",
            "test_attribute_error_in_the_error_handling": _C_ERRORS,
            "test_import_error_in_the_error_handling": _C_ERRORS,
            "test_get_metadata_formatted": _OTHER_TYPES,
            "test_liberasurecode_insufficient_frags_error": _OTHER_TYPES,
            "test_min_parity_fragments_needed": _OTHER_TYPES,
            **{f"test_{name}_available": _OTHER_TYPES for name in _REFUSED},
        },
    ),
}

# Two of pyeclib's tests are slow on all 19 of their drivers, so they get some unless --unabridged.
ABRIDGED = {
    # It tries every loss. The two drivers of 11+7 have 31,824 each, nine tenths of the whole.
    "test_greedy_decode_reconstruct_combination": lambda drivers: [
        driver for driver in drivers if (driver.k, driver.m) != (11, 7)
    ],
    # It makes 400,000 calls on each driver, to a method that does not depend on the driver.
    "test_get_metadata_memory_usage": lambda drivers: drivers[:1],
}


def stand_in_for(peer, source):
    """Makes `import PEER` give our package, and any import of the peer's C module fail."""
    package = sys.modules[peer] = importlib.import_module(f"shardwell.compat.{peer}")
    sys.modules["zfec._fec"] = sys.modules["pyeclib_c"] = None
    if peer == "pyeclib":
        sys.modules["pyeclib.ec_iface"] = package.ec_iface
        return
    sys.modules["zfec.easyfec"] = package.easyfec
    # zfec's file format and commands are plain Python, and run unchanged on our coders.
    package.__path__.append(str(source / "zfec"))
    for name in ("filefec", "cmdline_zfec", "cmdline_zunfec"):
        importlib.import_module(f"zfec.{name}")


def load(path):
    """The tests in a file, each with the name of its method."""
    kinds = (one for one in runpy.run_path(str(path)).values() if isinstance(one, type))
    return [
        (name, kind(name))
        for kind in kinds
        if issubclass(kind, unittest.TestCase)
        for name in unittest.defaultTestLoader.getTestCaseNames(kind)
    ]


def abridge(test, choose):
    make_drivers = test.get_pyeclib_testspec
    test.get_pyeclib_testspec = lambda: choose(make_drivers())


def main(peer, source, *options):
    suite, source = SUITES[peer], Path(source).resolve()
    stand_in_for(peer, source)
    path = source / suite.path
    tests = load(path)
    other_files = {one.name for one in path.parent.glob("test_*.py")} - {path.name}
    assert other_files <= suite.left_out.keys() <= other_files | dict(tests).keys()
    for name, test in tests:
        if name in ABRIDGED and "--unabridged" not in options:
            abridge(test, ABRIDGED[name])
    chosen = unittest.TestSuite(test for name, test in tests if name not in suite.left_out)
    result = unittest.TextTestRunner(sys.stdout, verbosity=2, buffer=True).run(chosen)
    print(result.testsRun - len(result.failures + result.errors + result.skipped))
    return 0 if result.wasSuccessful() and not result.skipped else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
