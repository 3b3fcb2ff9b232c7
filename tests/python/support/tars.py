"""Makes tar streams with Python's tarfile, and trees that have all that a tar can hold."""

import io
import os
import struct
import tarfile

from support.files import MIB, noise, write_sparse, write_tree

ACCESS_ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
NO_ID = 2**32 - 1


def acl(owner, user, group, mask):
    """The attribute in which Linux keeps an ACL, with one rule for the user 1234."""
    rules = [(1, owner, NO_ID), (2, user, 1234), (4, group, NO_ID), (16, mask, NO_ID)]
    return struct.pack("<I", 2) + b"".join(
        struct.pack("<HHI", *r) for r in [*rules, (32, 0, NO_ID)]
    )


def member(name, content=b"", **fields):
    """A member for `tar_of`. A name that ends in a slash is a folder."""
    info = tarfile.TarInfo(name)
    info.size = len(content)
    if name.endswith("/"):
        info.type, info.mode = tarfile.DIRTYPE, 0o750
    for field, value in fields.items():
        setattr(info, field, value)
    return info, content


def symlink(name, target):
    return member(name, type=tarfile.SYMTYPE, linkname=target)


def hard_link(name, target):
    return member(name, type=tarfile.LNKTYPE, linkname=target)


def tar_of(*members, format=tarfile.PAX_FORMAT):
    """The bytes of a tar stream. A plain name stands for a folder, or a file with that text."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=format, encoding="utf-8") as archive:
        for one in members:
            is_name = isinstance(one, str)
            info, content = member(one, b"" if one[-1] == "/" else one.encode()) if is_name else one
            archive.addfile(info, io.BytesIO(content))
    return out.getvalue()


def awkward_tree(folder="source", *, sparse=True):
    """Writes a tree with long and odd names, links, a pipe, attributes, ACLs and holes."""
    names = [
        ".dot",
        "é",
        "e\u0301",
        "bad\udcff",
        "bad\udcfe",
        "n" * 200,
        "/".join(["deep" * 20] * 4),
    ]
    files = {name: os.fsencode(name) for name in names}
    top = write_tree(folder, {**files, "large": noise(3 * MIB), "empty": b"", "a/first": b"linked"})
    os.link(top / "a/first", top / "second")
    (top / "link").symlink_to("t\udcfe" + "t" * 150)
    os.mkfifo(top / "a/pipe\udcfd")
    os.setxattr(top / "large", "user.binary", b"\0\xff\n")
    os.setxattr(top / "large", "user.empty", b"")
    os.setxattr(top / "empty", ACCESS_ACL, acl(6, 6, 4, 6))
    os.setxattr(top / "a", DEFAULT_ACL, acl(7, 5, 0, 5))
    (top / "é").chmod(0o4751)
    if sparse:
        write_sparse(top / "holes", 4 * MIB, {MIB: noise(8192, 1), 2 * MIB: noise(4096, 2)})
        write_sparse(top / "only a hole", MIB)
        write_sparse(top / "hole first", MIB, {MIB: b"end"})
    return top
