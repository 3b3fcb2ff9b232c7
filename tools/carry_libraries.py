"""Copy into a wheel the shared libraries that it needs, and their licences.

auditwheel chooses and copies the libraries. Each must come from a dpkg or an RPM package, which
says where its licence and its source are. A wheel is never made with a licence missing.
"""

import argparse
import importlib.metadata
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

COMMON_LICENCES = Path("/usr/share/common-licenses")
XXHASH_HEADER = Path("/usr/include/xxhash.h")
NOTICE = """\
The libraries in shardwell.libs are not part of shardwell, and have licences of their own, which are
in the folders beside this file. Each is a binary from {system}, changed only in
its name and in where it looks for other libraries. That distribution publishes the source packages
below. A library may be replaced by a compatible file of the same name.

pybind11 and xxHash are compiled into the extensions, and their licences are here too.

Library, folder of its licence, source package:

"""


class Package(NamedTuple):
    name: str
    source: str
    licences: list[Path]


def run(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"error: {' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def system_libraries(wheel: Path, scratch: Path) -> dict[str, Path]:
    """The files that the wheel's extensions load on this machine, by their names."""
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if name.endswith(".so")]
        listing = run("ldd", *(archive.extract(name, scratch) for name in names))
    files = [Path(path).resolve() for path in re.findall(r"=> (/.*) \(0x", listing)]
    return {file.name: file for file in files}


def debian_package(library: Path) -> Package:
    # dpkg knows some of the files in /usr/lib by their older paths in /lib.
    name = run("dpkg-query", "--search", "*" + str(library).removeprefix("/usr")).split(": ")[0]
    source = run("dpkg-query", "--show", "--showformat=${source:Package} ${source:Version}", name)
    name = name.partition(":")[0]
    notice = Path("/usr/share/doc", name, "copyright")
    if not notice.is_file():
        return Package(name, source, [])
    # The notice only refers to the texts of the common licences.
    cited = re.findall(r"common-licenses/([\w.-]*\w)", notice.read_text(errors="replace"))
    texts = [COMMON_LICENCES / text for text in sorted(set(cited))]
    return Package(name, source, [notice, *filter(Path.is_file, texts)])


def rpm_package(library: Path) -> Package:
    fields = "--queryformat=%{NAME} %{SOURCERPM}\n"
    name, source = run("rpm", "--query", "--file", fields, library).split()[:2]
    # The licence may be in another package that is built from the same source.
    installed = map(str.split, run("rpm", "--query", "--all", fields).splitlines())
    related = [other for other, origin in installed if origin == source]
    files = run("rpm", "--query", "--licensefiles", *related).splitlines()
    return Package(name, source, list(filter(Path.is_file, map(Path, files))))


def package_of(library: Path) -> Package:
    if shutil.which("dpkg-query"):
        package = debian_package(library)
    elif shutil.which("rpm"):
        package = rpm_package(library)
    else:
        sys.exit(f"error: the licence of {library} cannot be found without dpkg or RPM")
    if not package.licences:
        sys.exit(f"error: the licence of {library} is not installed. Reinstall {package.name}")
    return package


def copy_licences(files: list[Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copyfile(file, folder / file.name)


def add_licences(tree: Path, origins: dict[str, Path]) -> None:
    """Add the licences and a notice to an unpacked wheel, given its libraries' origins."""
    (metadata,) = tree.glob("*.dist-info")
    folder = metadata / "licenses/carried"
    notice = NOTICE.format(system=platform.freedesktop_os_release()["PRETTY_NAME"])
    for library in sorted(tree.glob("*.libs/*")):
        # auditwheel adds a hash to each name.
        package = package_of(origins[re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name, count=1)])
        copy_licences(package.licences, folder / package.name)
        notice += f"{library.name}, {package.name}, {package.source}\n"
    copy_licences(package_of(XXHASH_HEADER).licences, folder / "xxhash")
    files = importlib.metadata.files("pybind11") or []
    (licence,) = (Path(file.locate()) for file in files if file.name == "LICENSE")
    copy_licences([licence], folder / "pybind11")
    (folder / "NOTICE").write_text(notice, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("output", type=Path, help="the folder for the new wheel")
    arguments = parser.parse_args()
    module = (sys.executable, "-m")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        origins = system_libraries(arguments.wheel, scratch / "bare")
        uncompressed = "--zip-compression-level=0"
        run(*module, "auditwheel", "repair", uncompressed, "--wheel-dir", scratch, arguments.wheel)
        (repaired,) = scratch.glob("*.whl")
        run(*module, "wheel", "unpack", "--dest", scratch / "unpacked", repaired)
        (tree,) = (scratch / "unpacked").iterdir()
        add_licences(tree, origins)
        repaired.unlink()
        run(*module, "wheel", "pack", "--dest-dir", scratch, tree)
        (packed,) = scratch.glob("*.whl")
        arguments.output.mkdir(parents=True, exist_ok=True)
        print(shutil.move(packed, arguments.output / packed.name))


if __name__ == "__main__":
    main()
