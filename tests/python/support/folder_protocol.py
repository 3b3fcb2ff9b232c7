"""A protocol for fsspec that has real folders, as SMB and WebDAV have, and whatever flaws a test
gives it."""

import os

import fsspec
from fsspec.implementations.local import LocalFileSystem


def register_protocol(**methods):
    """The client's class, which has these methods. Its `url` names the working folder."""

    class Folders(LocalFileSystem):
        protocol = "folders"
        url = f"folders://{os.getcwd()}"

        @classmethod
        def _strip_protocol(cls, path):
            return path.removeprefix("folders://")

        def ls(self, path, detail=True):
            with os.scandir(path) as entries:
                return [_described(entry) for entry in entries]

        def mv(self, old, new):
            os.rename(old, new)

    for name, method in methods.items():
        setattr(Folders, name, method)
    fsspec.register_implementation("folders", Folders, clobber=True)
    return Folders


def _described(entry):
    try:
        size = entry.stat().st_size
    except FileNotFoundError:
        size = 0
    return {"name": entry.path, "type": "directory" if entry.is_dir() else "file", "size": size}
