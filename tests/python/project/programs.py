"""Running commands and compiling C++, for the tests of the project as a whole."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
S3_LIBRARIES = ["-lcurl", "-lexpat", "-lssl", "-lcrypto", "-pthread"]
STORE_LIBRARIES = ["-lzstd", "-lxxhash", "-lcrypto", "-pthread"]


def attempt(*command, env=None, **options):
    """Run a command, with `env` added to the environment, and with stderr joined to stdout."""
    return subprocess.run(
        list(map(str, command)),
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=900,
        **options,
    )


def run(*command, **options):
    """Like `attempt`, but the command must succeed. Returns its output."""
    __tracebackhide__ = True
    result = attempt(*command, **options)
    if result.returncode != 0:
        raise AssertionError(
            f"{shlex.join(result.args)} exited with {result.returncode}:\n{result.stdout}"
        )
    return result.stdout


def compile_object(compiler, source, *flags):
    """Compile a file in a scratch folder, through ccache if there is one, and return the object."""
    launcher = ["ccache"] if shutil.which("ccache") else []
    output = source.with_suffix(".o")
    arguments = ["-std=c++20", f"-I{ROOT}/include", *flags, "-c", source.name, "-o", output.name]
    run(*launcher, compiler, *arguments, cwd=source.parent)
    return output
