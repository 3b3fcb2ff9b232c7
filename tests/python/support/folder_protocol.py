"""An fsspec protocol with real folders, like SMB or WebDAV, whose methods a test can replace."""

import os

import fsspec
from fsspec.implementations.local import LocalFileSystem


def register_protocol(**methods):
    """Registers "folders://" with `methods` overridden, and returns the file system's class.

    The class attribute `url` is the URL of the working folder.
    """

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
