"""Every example in README.md, docs/ and examples/ runs."""

import os
import re
import shlex
import sys

import pages
import pytest
from programs import ROOT, S3_LIBRARIES, STORE_LIBRARIES, attempt, compile_object, run

from support.s3_server import HOST

PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])
}
# test_c_library.py runs the examples in C, Rust and Go.
RUN = {"c", "cpp", "python", "console", "crontab"}
SHOWN_ONLY = {"text", "sh", "cmake", "json", "toml", "mermaid"}


def pages_with(language):
    """A page runs without its blocks that are marked "full", and in the full suite with them."""
    for name, page in PAGES.items():
        quick = pages.blocks(page, language, full=False)
        if quick:
            yield pytest.param(name, False, id=name)
        if quick != pages.blocks(page, language):
            yield pytest.param(name, True, id=f"{name}-full", marks=pytest.mark.full)


def examples(suffix):
    for path in sorted(ROOT.glob(f"examples/*{suffix}")):
        marks = [pytest.mark.full] if "Needs FUSE" in path.read_text(encoding="utf-8") else []
        yield pytest.param(path, id=path.name, marks=marks)


def uses_s3(program):
    return "<shardwell/device/s3.hpp>" in program


def cpp_programs():
    for name, page in PAGES.items():
        for block in pages.blocks(page, "cpp"):
            yield pytest.param(
                f'#line {block.line} "{name}"\n{block.text}',
                id=f"{name}:{block.line}",
                marks=[pytest.mark.full] if block.marks == "full" else [],
            )
    for path in sorted(ROOT.glob("examples/*.cpp")):
        program = path.read_text(encoding="utf-8")
        marks = [pytest.mark.full] if uses_s3(program) else []
        yield pytest.param(program, id=path.name, marks=marks)


@pytest.fixture
def reader(tmp_path):
    """Options for `run`: an empty home folder to work in, with `shardwell` and `python` on PATH."""
    home, commands = tmp_path / "home", tmp_path / "bin"
    home.mkdir()
    commands.mkdir()
    for name, arguments in {"shardwell": "-m shardwell", "python": "", "python3": ""}.items():
        (commands / name).write_text(
            f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {arguments} "$@"\n'
        )
        (commands / name).chmod(0o755)
    search_path = os.pathsep.join([str(commands), os.environ["PATH"], "/usr/sbin"])
    variables = {"HOME": home, "PATH": search_path, "MPLBACKEND": "Agg", "CHECKOUT": ROOT}
    return {"cwd": home, "env": variables}


@pytest.mark.parametrize("program", list(cpp_programs()))
def test_cpp_example_runs(program, reader, tmp_path, request):
    source = tmp_path / "example.cpp"
    source.write_text(program, encoding="utf-8")
    compiler = os.environ.get("CXX", "c++")
    flags, libraries = ["-Wall", "-Wextra", "-Werror"], STORE_LIBRARIES
    # ./dev test has already compiled these libraries, most of a small program's build.
    for part in ("KERNELS", "CODES", "STORE"):
        if library := os.environ.get(f"SHARDWELL_TEST_{part}"):
            flags, libraries = [*flags, f"-DSHARDWELL_SEPARATE_{part}"], [library, *libraries]
    arguments = []
    if uses_s3(program):
        libraries = [*libraries, *S3_LIBRARIES]
        reader["env"]["AWS_ENDPOINT_URL"] = (
            f"http://{HOST}:{request.getfixturevalue('seaweed').port}"
        )
        arguments = [f"s3://{request.getfixturevalue('bucket')}"]
    run(compiler, compile_object(compiler, source, *flags), *libraries, "-o", tmp_path / "example")
    run(tmp_path / "example", *arguments, **reader)


@pytest.mark.parametrize(("name", "full"), list(pages_with("python")))
def test_python_blocks_run(name, full, reader, tmp_path):
    script = tmp_path / f"{name.replace('/', '-')}.py"
    script.write_text(pages.python_script(PAGES[name], full=full), encoding="utf-8")
    run(sys.executable, script, **reader)


@pytest.mark.parametrize(("name", "full"), list(pages_with("console")))
def test_console_blocks_run(name, full, reader, tmp_path):
    script = tmp_path / "page.sh"
    script.write_text(pages.shell_script(PAGES[name], full=full), encoding="utf-8")
    run("bash", script, **reader)


@pytest.mark.parametrize("path", list(examples(".py")))
def test_python_example_runs(path, reader):
    run(sys.executable, path, **reader)


@pytest.mark.parametrize("name", PAGES)
def test_no_block_escapes_by_its_label(name):
    for block in pages.blocks(PAGES[name]):
        assert block.language in RUN | SHOWN_ONLY, f"{name}:{block.line - 1}"
        assert block.marks in ("", "full"), f"{name}:{block.line - 1}"


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_files(name):
    prose = re.sub(r"`[^`\n]*`", "", pages.FENCE.sub("", PAGES[name]))
    links = re.findall(r"\]\(([^):#]+)[)#]", prose)
    assert [link for link in links if not ((ROOT / name).parent / link).exists()] == []


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_headings(name):
    for link, anchor in re.findall(r"\]\(([^):#]*)#([^)]+)\)", PAGES[name]):
        page = ((ROOT / name).parent / link if link else ROOT / name).read_text(encoding="utf-8")
        headings = re.findall(r"(?m)^#+ (.*)", page.lower())
        assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings], link


@pytest.mark.parametrize(
    ("session", "passes"),
    [
        ("$ mkdir a\n$ cd a\n$ test -d \\\n  ../a\n", True),
        ("$ false\n$ true\n", False),
        ("$ false | cat\n", False),
        ("$ (exit 3)  # exit status 3\n", True),
        ("$ (exit 1)  # exit status 3\n", False),
        ("$ false\nerror: as shown\n", True),
        ("$ true\nerror: but there was none\n", False),
    ],
)
def test_console_runner_checks_each_status(session, passes, tmp_path):
    script = pages.shell_script(f"Text.\n\n```console\n{session}```\n")
    assert (attempt("bash", "-c", script, cwd=tmp_path).returncode == 0) == passes


def test_marked_blocks_run_only_in_the_full_suite():
    page = "```console\n$ echo a\n```\n```console full\n$ sleep 999 &\n$ echo b\n```\n"
    assert run("bash", "-c", pages.shell_script(page, full=False)) == "a\n"
    assert run("bash", "-c", pages.shell_script(page)).startswith("a\nb\n")


def test_a_crontab_runs_each_job_once():
    page = "```crontab\n0 2 * * *  echo 5\\%\n*/5 3 1 * 0  echo b\n```\n"
    assert run("bash", "-c", pages.shell_script(page)) == "5%\nb\n"


def test_python_runner_shares_names_and_keeps_line_numbers():
    page = "```python\nx = 1\n```\n\n1. Then:\n   ```python\n   assert x == 2\n   ```\n"
    output = attempt(sys.executable, "-c", pages.python_script(page)).stdout
    assert "line 7" in output
    assert "AssertionError" in output
