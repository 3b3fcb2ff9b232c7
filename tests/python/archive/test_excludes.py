"""Tests that exclude patterns mean the same as in .gitignore."""

import codecs
import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from support.commands import run
from support.files import write_tree
from support.stores import listed

FOLDERS = ["", "a/", "a/b/", "a/b/a/", "b/", "b/a/", "build/", "a/build/", "x.o/"]
NAMES = ["c", "ab", "main.o", ".hidden", "#c", "!c", "c ", "*", "[a]", "B", "c\\"]
FILES = [folder + name for folder in FOLDERS for name in NAMES]

PARTS = [
    *["a", "b", "c", "build", "*", "**", "***", "*.o", "a*", "*b", "?", "??", ".*", "**b"],
    *["[ab]", "[!a]", "[^a-b]", "[[:upper:]]", "[]a]", r"\*", r"\[a]", r"\#c", r"\!c"],
    *["#c", "c ", r"c\ ", "c\\\\", "c\\\\ ", " c"],
]


def included(store, patterns):
    top = os.path.abspath("source") + "/"
    preview = store.preview_backup("source", exclude=patterns)
    return {path.removeprefix(top) for path in preview.to_read}


def test_the_rules_of_gitignore(store):
    files = ["a.o", "keep.o", "build/x", "src/build", "src/b.o", "src/deep/c.c", "doc/a/b/d.pdf"]
    write_tree("source", dict.fromkeys(files, b"x"))
    cases = [
        (["*.o", "!keep.o"], {"a.o", "src/b.o"}),
        (["/*.o"], {"a.o", "keep.o"}),
        (["build"], {"build/x", "src/build"}),
        (["build/"], {"build/x"}),
        (["build/", "!build/x"], {"build/x"}),
        (["src/*.c"], set()),
        (["doc/**/*.pdf", "# a.o", ""], {"doc/a/b/d.pdf"}),
        ([os.path.abspath("source/src/deep")], {"src/deep/c.c"}),
    ]
    for patterns, left_out in cases:
        assert included(store, patterns) == set(files) - left_out, patterns


def ignored_by_git(patterns):
    Path("git/info/exclude").write_text("\n".join(patterns) + "\n")
    done = subprocess.run(
        ["git", "--git-dir=../git", "--work-tree=.", "check-ignore", "--no-index", "--stdin", "-z"],
        input="".join(f"./{path}\0" for path in FILES),
        env={"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"},
        cwd="source",
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 1), done.stderr
    return {path.removeprefix("./") for path in done.stdout.split("\0")[:-1]}


@pytest.mark.full
@pytest.mark.plain_only
def test_random_patterns_leave_out_what_git_ignores(store):
    write_tree("source", dict.fromkeys(FILES, b"x"))
    subprocess.run(["git", "init", "--quiet", "--bare", "git"], check=True)
    os.makedirs("git/info", exist_ok=True)
    choose = random.Random(1)

    def pattern():
        body = "/".join(choose.choices(PARTS, k=choose.choice([1, 1, 2, 2, 3])))
        return choose.choice(["", "", "", "/", "!", "!/"]) + body + choose.choice(["", "", "/"])

    cases = [[part] for part in [*PARTS, "[a", "a**", "c\\"]]
    cases += [[pattern() for _ in range(choose.randint(1, 4))] for _ in range(600)]
    wrong = [case for case in cases if set(FILES) - included(store, case) != ignored_by_git(case)]
    assert not wrong, "\n".join(map(str, wrong))


TEXT = "*.tmp\n# a comment\n\ncaf\u00e9\n"
SAVED_AS = {
    "Windows": codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode(),
    "UTF-16": TEXT.encode("utf-16"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_of_patterns_is_read_however_it_was_saved(store, form):
    write_tree("source", dict.fromkeys(["a.tmp", "b.tmp", "caf\u00e9", "kept"], b"x"))
    Path("patterns").write_bytes(SAVED_AS[form])
    run("backup", "store", "source", "--exclude-file", "patterns", "--exclude", "!b.tmp")
    assert listed(store) == ["b.tmp", "kept"]


@pytest.mark.parametrize(
    "command", [["survey"], ["private", "put", "store", "--key", "me.key"]], ids=["survey", "put"]
)
def test_other_commands_take_the_same_patterns(store, command):
    write_tree("source", dict.fromkeys(["a.tmp", "b.tmp", "c.tmp", "kept"], b"x"))
    Path("patterns").write_text("*.tmp\n")
    run("private", "keygen", "me.key")
    done = run(*command, "source", "--exclude-file", "patterns", "--exclude", "!b.tmp", "--json")
    assert json.loads(done.stdout)["files"] == 2
