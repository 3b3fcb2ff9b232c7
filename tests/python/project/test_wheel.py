"""The wheels of ./dev wheel work on a system that has only Python and what manylinux promises."""

import re
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from installs import build_settings, check_main_job
from programs import ROOT, attempt, run

from support.s3_server import HOST, Answer, credentials, relayed
from support.servers import self_signed_context

pytestmark = pytest.mark.full

VERSIONS = re.findall(r'Python :: (3\.\d+)"', (ROOT / "pyproject.toml").read_text())
OLDEST_AND_NEWEST = VERSIONS[0], VERSIONS[-1]

# What Python and the wheel may expect of a system: glibc, gcc's libraries, expat and zlib.
BASE_LIBRARIES = {
    *("libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "libresolv.so.2", "librt.so.1"),
    *("libutil.so.1", "libgcc_s.so.1", "libstdc++.so.6", "libexpat.so.1", "libz.so.1"),
}

# The mounts end with the command, since they are in a namespace of its own.
ENTER = """
set -e
root=$1 python=$2 chroot=$(PATH=$PATH:/usr/sbin command -v chroot)
shift 2
mount --bind --read-only "$python" "$root$python"
mount --rbind /dev "$root/dev"
mount --types proc proc "$root/proc"
exec env --ignore-environment $SETTINGS "$chroot" "$root" "$@"
"""

LIST_LOADED = """
def mapped():
    return {line.split(maxsplit=5)[-1].strip() for line in open("/proc/self/maps") if ".so" in line}

before = mapped()
import shardwell._core, shardwell._s3
print(*mapped() - before, sep="\\n")
"""


class BareSystem:
    """A root folder with one Python and the base libraries: no compiler, header or shell."""

    def __init__(self, root, python):
        self.root, self.python = root, python
        for folder in ("dev", "proc", "tmp", "lib", "lib64", python.relative_to("/")):
            (root / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy("/lib64/ld-linux-x86-64.so.2", root / "lib64")
        for name in BASE_LIBRARIES:
            shutil.copy(run("c++", f"-print-file-name={name}").strip(), root / "lib")

    def start(self, runner, *command):
        settings = credentials() | {"HOME": "/tmp"}
        words = " ".join(f"{name}={value}" for name, value in settings.items())
        enter = "unshare", "--mount", "sh", "-c", ENTER, "sh", self.root, self.python
        return runner(*enter, *command, env={"SETTINGS": words})

    def install(self, wheel):
        """Installs the wheel with its extra for S3 in /env."""
        python = self.python / "bin/python"
        download = "download", "--only-binary=:all:", "--dest", self.root / "wheels"
        run(python, "-m", "pip", *download, f"{wheel}[s3]", env={"PYTHONPATH": ""})
        self.start(run, python, "-m", "venv", "--without-pip", "/env")
        install = "install", "--no-compile", "--no-index", "--find-links=/wheels", "shardwell[s3]"
        self.start(run, python, "-m", "pip", "--python=/env/bin/python", *install)


def check_contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if not name.endswith("/")}
        (notice,) = (name for name in names if name.endswith("/licenses/carried/NOTICE"))
        packages = dict(re.findall(r"^(lib\S+), (\S+),", archive.read(notice).decode(), re.M))
    assert {"shardwell/py.typed", "shardwell/_core/__init__.pyi"} <= names
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in names)
    assert all(name.startswith(("shardwell/", "shardwell.libs/", "shardwell-")) for name in names)

    assert set(packages) == {Path(name).name for name in names if ".libs/" in name}
    for package in [*packages.values(), "pybind11", "xxhash"]:
        assert any(f"/licenses/carried/{package}/" in name for name in names), package


def check_tag(wheel, system):
    """No binary asks for a newer glibc than the wheel's name does."""
    (promised,) = re.findall(r"-manylinux_2_(\d+)_x86_64\.whl", wheel.name)
    binaries = system.root.glob("env/lib/*/site-packages/shardwell*/*.so*")
    needed = re.findall(r"Name: GLIBC_2\.(\d+)", run("readelf", "--version-info", *binaries))
    assert max(map(int, needed)) <= int(promised)


def check_loaded_libraries(system):
    """Python brings an OpenSSL and a zstd of its own, which must not stand in for the wheel's."""
    loaded = set(map(Path, system.start(run, "/env/bin/python", "-c", LIST_LOADED).splitlines()))
    (folder,) = system.root.glob("env/lib/python3.??/site-packages/shardwell.libs")
    carried = {"/" / file.relative_to(system.root) for file in folder.iterdir()}
    assert carried <= loaded
    stems = {file.name.partition("-")[0] for file in carried}
    assert {"libcrypto", "libssl", "libcurl", "libzstd"} <= stems
    others = {file.name.partition(".")[0] for file in loaded - carried}
    assert others <= {"_core", "_s3", *(name.partition(".")[0] for name in BASE_LIBRARIES)}


def check_tls(system, tls):
    """The wheel trusts botocore's authorities, so it needs no file that its builder had."""
    (bundle,) = system.root.glob("env/lib/python3.??/site-packages/botocore/cacert.pem")
    with relayed(0, tls) as server:
        server.intercept = lambda request, forward: Answer(200, b"", (("ETag", '"tag"'),))
        url = f"s3://bucket?endpoint=https://{HOST}:{server.port}"
        put = "/env/bin/python", "-c", f"import shardwell as s; s.url_device({url!r}).put('x', b'')"
        assert "SSL validation failed" in system.start(attempt, *put).stdout
        assert not server.requests

        shutil.copy("certificate", bundle)
        system.start(run, *put)
        assert [request.method for request in server.requests] == ["PUT"]


def check_wheel(wheel, system, tls):
    check_contents(wheel)
    system.install(wheel)
    check_tag(wheel, system)
    check_loaded_libraries(system)
    check_main_job(lambda *words: system.start(run, "/env/bin/shardwell", *words), system.root)
    check_tls(system, tls)


@pytest.mark.usefixtures("in_tmp_path")
def test_wheels_for_the_oldest_and_the_newest_python_work_on_a_bare_system(tmp_path):
    """One test, because two runs of ./dev wheel at once would fetch its tools to the same place."""
    settings = build_settings(SHARDWELL_BINDINGS_OPTIMIZATION="-O0")
    settings["SKBUILD_BUILD_DIR"] = tmp_path / "earlier"
    run(ROOT / "dev", "wheel", "--output", "dist", *OLDEST_AND_NEWEST, env=settings)
    assert not (tmp_path / "earlier").exists()
    tls = self_signed_context()

    def check(version):
        (wheel,) = tmp_path.glob(f"dist/shardwell-*-cp{version.replace('.', '')}-*.whl")
        check_wheel(wheel, BareSystem(tmp_path / version, ROOT / "build/pythons" / version), tls)

    with ThreadPoolExecutor() as pool:
        list(pool.map(check, OLDEST_AND_NEWEST))
