"""A plain in-memory model of a volume's names, attributes and links, from docs/guides/links.md."""

import itertools
import posixpath
from dataclasses import dataclass, field

_NUMBERS = itertools.count(1)


class Refused(Exception):
    """The volume must refuse this operation."""


def require(condition):
    if not condition:
        raise Refused


def is_under(path, top):
    return not top or path == top or path.startswith(top + "/")


def is_folder(path):
    """Folders are named in capitals, so that a name always has one type."""
    return not posixpath.basename(path).islower()


def pairs(attributes):
    return tuple(sorted((key, value) for key, value in attributes.items() if value is not None))


@dataclass
class Model:
    """One version. A file is a number, and a link is two files and sorted pairs.

    The methods that change it have the names and arguments of those of `Volume`.
    """

    files: dict = field(default_factory=lambda: {"": 0})
    tags: dict = field(default_factory=dict)
    joins: set = field(default_factory=set)
    last_holders: dict = field(default_factory=dict)
    heirs: dict = field(default_factory=dict)
    """For each file, the heirs that replaced it under its last name, each with a serial number."""

    def copy(self):
        return Model(**{name: value.copy() for name, value in vars(self).items()})

    def paths(self, file):
        return sorted(path for path, one in self.files.items() if one == file)

    def _file(self, path):
        require(path in self.files)
        return self.files[path]

    def _place(self, path):
        return self._file(posixpath.dirname(path)), posixpath.basename(path)

    def _free(self, top):
        for path in sorted((path for path in self.files if is_under(path, top)), reverse=True):
            if path:
                self.last_holders[self._place(path)] = self.files[path]
                del self.files[path]

    def _drop_dangling(self):
        self.joins = {one for one in self.joins if self.paths(one[0]) and self.paths(one[1])}

    def _inherit(self, path, replaced=None):
        old, heir = self.last_holders.get(self._place(path)), self.files[path]
        if old not in (None, heir) and self.paths(old) in ([], [path + "~"]):
            if old == replaced or self.paths(old):
                self.heirs[old] = (*self.heirs.get(old, ()), (next(_NUMBERS), heir))
            self.joins = {
                (heir if a == old else a, heir if b == old else b, attributes)
                for a, b, attributes in self.joins
                if {a, b} != {old, heir}
            }

    def _make(self, path):
        if path not in self.files:
            self._make(posixpath.dirname(path))
            self.files[path] = next(_NUMBERS)
            self._inherit(path)

    def append(self, path, _data):
        self._make(path)

    def link(self, path, new_path):
        require(self._place(new_path) and new_path not in self.files)
        self.files[new_path] = self._file(path)
        self.heirs.pop(self.files[path], None)

    def rename(self, path, new_path):
        require(self._place(new_path))
        if self._file(path) == self.files.get(new_path):
            return
        require(not any(one.startswith(new_path + "/") for one in self.files))
        moved = {
            new_path + one[len(path) :]: file
            for one, file in self.files.items()
            if is_under(one, path)
        }
        self.last_holders[self._place(path)] = self.files[path]
        self.heirs.pop(self.files[path], None)
        replaced = self.files.get(new_path)
        self._free(new_path)
        self.files = {one: f for one, f in self.files.items() if not is_under(one, path)} | moved
        self._inherit(new_path, replaced)
        self._drop_dangling()

    def remove(self, path, recursive):
        self._file(path)
        self._free(path)
        self._drop_dangling()

    def tag(self, path, updates):
        file = self._file(path)
        self.tags[file] = pairs(dict(self.tags.get(file, ())) | updates)

    def add_link(self, source, target, attributes):
        self.joins.add((self._file(source), self._file(target), pairs(attributes)))

    def remove_links(self, source, target, where, exact):
        ends, wanted = (self._file(source), self._file(target)), set(pairs(where))
        selects = wanted.__eq__ if exact else wanted.issubset
        chosen = {one for one in self.joins if one[:2] == ends and selects(set(one[2]))}
        require(chosen)
        self.joins -= chosen
        return chosen

    def tag_links(self, source, target, updates, where):
        chosen = self.remove_links(source, target, where, exact=False)
        self.joins |= {(a, b, pairs(dict(attributes) | updates)) for a, b, attributes in chosen}

    def revert(self, past, top):
        """`past` is the model of the earlier version."""
        require(top in past.files or top in self.files)
        self._make(posixpath.dirname(top))
        before, restored = self.copy(), {}
        self._free(top)
        for path, file in past.files.items():
            if not is_under(path, top):
                continue
            if is_folder(path) and path in before.files:
                restored[file] = before.files[path]
            elif before.files.get(path) == file or (past.paths(file)[1:] and before.paths(file)):
                restored[file] = file
            self.files[path] = restored.setdefault(file, next(_NUMBERS))
            self.tags[self.files[path]] = past.tags.get(file, ())
        self._revert_links(past, before, restored)

    def _last_heir(self, file, past):
        seen = set()
        while file not in seen:
            seen.add(file)
            since = set(self.heirs.get(file, ())) - set(past.heirs.get(file, ()))
            _, file = min(since, default=(0, file))
        return file

    def _revert_links(self, past, before, restored):
        def today(file):
            last = self._last_heir(file, past)
            if file not in restored and last != file and self.paths(last):
                return last
            path = past.paths(file)[0]
            if self.paths(file) in ([], [path + "~"]):
                return restored.get(file, self.files.get(path, file))
            return restored.get(file, file)

        def heir(file):
            if self.paths(file):
                return file
            return restored.get(file, self.files.get(before.paths(file)[0]))

        inside = set(restored.values())
        self.joins = {(a, heir(b), one) for a, b, one in self.joins if a not in inside}
        for a, b, attributes in past.joins:
            if a in restored or (restored.get(b, b) != b and today(a) not in inside):
                self.joins.add((today(a), today(b), attributes))
        self._drop_dangling()

    def query(self, wanted):
        has = set(pairs(wanted)).issubset
        return sorted(path for path, file in self.files.items() if has(self.tags.get(file, ())))

    def query_links(self, wanted):
        has = set(pairs(wanted)).issubset
        return sorted(
            (self.paths(a)[0], self.paths(b)[0], one) for a, b, one in self.joins if has(one)
        )

    def links(self, path, backwards, recursive):
        """`path` is the first name of its file."""
        near, far = (1, 0) if backwards else (0, 1)
        everything, reached = self.query_links({}), {path}
        for _ in self.files if recursive else ():
            reached |= {one[far] for one in everything if one[near] in reached}
        return [one for one in everything if one[near] in reached]
