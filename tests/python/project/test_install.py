"""A wheel, an sdist and a git URL each install into a clean environment and do the main job."""

import random
import shutil
import sys
import zipfile

import pytest
from programs import ROOT, run

pytestmark = pytest.mark.full

# The build folder and flags of ./dev test, so that ccache already holds the objects.
BUILD = {"SKBUILD_BUILD_DIR": "build/wheel", "SKBUILD_CMAKE_DEFINE": "SHARDWELL_WERROR=ON"}
CLEAN = {"PYTHONPATH": "", **BUILD}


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


def build(kind, checkout):
    """Build a distribution next to the checkout, which is then deleted."""
    folder = checkout.with_name("dist")
    run(sys.executable, "-m", "build", f"--{kind}", "--outdir", folder, checkout, env=CLEAN)
    shutil.rmtree(checkout)
    (distribution,) = folder.iterdir()
    return distribution


def install(requirement, folder):
    run(sys.executable, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", "--no-cache-dir", requirement, env=CLEAN, cwd=folder)
    return folder / "venv/bin/shardwell"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def check_main_job(shardwell, folder):
    (folder / "files/deeper").mkdir(parents=True)
    (folder / "files/notes.txt").write_text("keep this\n" * 1000)
    (folder / "files/deeper/noise.bin").write_bytes(random.Random(1).randbytes(3_000_000))

    run(shardwell, "init", "store", env=CLEAN, cwd=folder)
    run(shardwell, "backup", "store", "files", env=CLEAN, cwd=folder)
    for device in ("1", "4"):
        shutil.rmtree(folder / "store/devices" / device)
    run(shardwell, "restore", "store", "latest", "restored", env=CLEAN, cwd=folder)
    assert contents(folder / "restored") == contents(folder / "files")


def from_wheel(checkout):
    wheel = build("wheel", checkout)
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {"shardwell/py.typed", "shardwell/_core/__init__.pyi"} <= set(names)
    assert any(name.startswith("shardwell/_s3.") and name.endswith(".so") for name in names)
    assert any(name.endswith("/LICENSE") for name in names)
    assert all(name.startswith(("shardwell/", "shardwell-")) for name in names)
    return install(wheel, checkout.parent)


def from_sdist(checkout):
    return install(build("sdist", checkout), checkout.parent)


def from_git_url(checkout):
    shardwell = install(f"git+{checkout.as_uri()}", checkout.parent)
    shutil.rmtree(checkout)
    return shardwell


def test_each_way_to_install_does_the_main_job(tmp_path):
    """One after another, so that what ccache lacks is compiled only once."""
    for way in (from_wheel, from_sdist, from_git_url):
        folder = tmp_path / way.__name__
        check_main_job(way(check_out(folder)), folder)
