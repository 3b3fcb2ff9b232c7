"""What the tests of installing share: a clean checkout, its build's settings, and the main job."""

import random
import shutil
import sys

from programs import ROOT, run


def build_settings(**options):
    """The environment for a build with these CMake options.

    It has the build folder and the flags of ./dev test, so that ccache already holds the objects.
    """
    defines = (f"{name}={value}" for name, value in {"SHARDWELL_WERROR": "ON", **options}.items())
    return {
        "PYTHONPATH": "",
        "SKBUILD_BUILD_DIR": "build/wheel",
        "SKBUILD_CMAKE_DEFINE": ";".join(defines),
    }


def check_out(folder):
    """A copy of the working tree, committed to a repository of its own."""
    copy = folder / "checkout"
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", *author, "commit", "--no-gpg-sign", "--no-verify", "--message=Copy", cwd=copy)
    return copy


def unpacked_sdist(checkout):
    """Builds the sdist of a checkout, and returns the folder that it unpacks to."""
    folder = checkout.with_name("sdist")
    run(sys.executable, "-m", "build", "--sdist", "--no-isolation", "--outdir", folder, checkout)
    (sdist,) = folder.iterdir()
    run("tar", "--extract", "--file", sdist, cwd=folder)
    return folder / sdist.name.removesuffix(".tar.gz")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def check_main_job(shardwell, folder):
    """`shardwell(*arguments)` runs the installed command in `folder`."""
    (folder / "files/deeper").mkdir(parents=True)
    (folder / "files/notes.txt").write_text("keep this\n" * 1000)
    (folder / "files/deeper/noise.bin").write_bytes(random.Random(1).randbytes(3_000_000))

    shardwell("init", "store")
    shardwell("backup", "store", "files")
    for device in ("1", "4"):
        shutil.rmtree(folder / "store/devices" / device)
    shardwell("restore", "store", "latest", "restored")
    assert contents(folder / "restored") == contents(folder / "files")
