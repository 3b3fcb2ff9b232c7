"""Other CMake projects can use the headers, and are told what to install."""

import importlib.metadata
import shutil
from pathlib import Path

import pytest
from programs import ROOT, attempt, run

CONSUMER = Path(__file__).with_name("consumer")
EVERY_PACKAGE = "sudo apt-get install libssl-dev libxxhash-dev libzstd-dev libboost-dev"


def configure(source, folder, *options):
    """Downloads are pointed at a local file, so that no test can leave this machine."""
    archive = (folder / "archive.tar.gz").as_uri()
    urls = [f"-DSHARDWELL_{name}_URL={archive}" for name in ("XXHASH", "ZSTD", "BOOST")]
    return ("cmake", "-S", source, "-B", folder / "build", "-G", "Ninja", *urls, *options)


def hiding(folder, *, openssl=True):
    """Options under which CMake finds none of the store's libraries, or only OpenSSL."""
    options = [f"-DCMAKE_FIND_ROOT_PATH={folder}", "-DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON"]
    if openssl:
        modes = [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY")]
        return options + modes
    return [*options, "-DSHARDWELL_XXHASH_LIBRARY=OFF"]


@pytest.fixture(params=["find_package", "add_subdirectory"])
def shardwell(request, tmp_path):
    """Options that lead the consumer to shardwell."""
    if request.param == "add_subdirectory":
        return [f"-DSHARDWELL_SOURCE={ROOT}"]
    run(*configure(ROOT, tmp_path, *hiding(tmp_path)))
    run("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "first")
    shutil.rmtree(tmp_path / "build")
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    version = importlib.metadata.version("shardwell")
    return [f"-DCMAKE_PREFIX_PATH={moved}", f"-DWANTED_VERSION={version}"]


@pytest.mark.full
def test_codes_need_no_library(shardwell, tmp_path):
    output = run(*configure(CONSUMER, tmp_path, *shardwell, *hiding(tmp_path)))
    assert "download" not in output
    run("cmake", "--build", tmp_path / "build")
    assert run(tmp_path / "build/codes") == "repaired\n"


@pytest.mark.full
@pytest.mark.parametrize("shardwell", ["find_package"], indirect=True)
def test_store_links_its_libraries(shardwell, tmp_path):
    run(*configure(CONSUMER, tmp_path, *shardwell, "-DUSE_STORE=ON"))
    run("cmake", "--build", tmp_path / "build", "--target", "store")
    assert run(tmp_path / "build/store", cwd=tmp_path) == "restored\n"


def test_linking_the_store_names_the_missing_packages(shardwell, tmp_path):
    result = attempt(
        *configure(CONSUMER, tmp_path, *shardwell, *hiding(tmp_path), "-DUSE_STORE=ON")
    )
    assert result.returncode != 0
    assert EVERY_PACKAGE in result.stdout


def test_building_the_extension_names_the_missing_packages(tmp_path):
    result = attempt(*configure(ROOT, tmp_path, *hiding(tmp_path), "-DSHARDWELL_BUILD_PYTHON=ON"))
    assert result.returncode != 0
    assert EVERY_PACKAGE in result.stdout


@pytest.mark.parametrize(
    ("archive", "reason"), [(None, "The download failed"), (b"tampered", "its SHA-256 is")]
)
def test_a_bad_download_falls_back_to_the_package(archive, reason, shardwell, tmp_path):
    if archive:
        (tmp_path / "archive.tar.gz").write_bytes(archive)
    required = ["-DSHARDWELL_REQUIRE_STORE=ON", "-DWANTED_COMPONENTS=store"]
    hidden = hiding(tmp_path, openssl=False)
    result = attempt(*configure(CONSUMER, tmp_path, *shardwell, *required, *hidden))
    assert result.returncode != 0
    assert reason in result.stdout
    assert "sudo apt-get install libxxhash-dev libboost-dev\n" in result.stdout
