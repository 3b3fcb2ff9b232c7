"""Finds the examples in a Markdown page."""

import dataclasses
import re
import textwrap

FENCE = re.compile(r"^( *)```(\S*)(.*)\n((?:.*\n)*?)\1```$", re.MULTILINE)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


@dataclasses.dataclass(frozen=True)
class Block:
    language: str
    line: int
    """The number of the first line inside the fence."""
    text: str
    marks: str
    """What follows the language on the fence."""


def blocks(page, language=None, *, full=True):
    """Without `full`, those that are marked "full" are left out."""
    found = (
        Block(
            match[2],
            page.count("\n", 0, match.start()) + 2,
            textwrap.dedent(match[4]),
            match[3].strip(),
        )
        for match in FENCE.finditer(page)
    )
    wanted = (block for block in found if language in (None, block.language))
    return [block for block in wanted if full or block.marks != "full"]


def python_script(page, *, full=True):
    """The Python blocks as one script, whose line numbers are the page's."""
    script = ""
    for block in blocks(page, "python", full=full):
        script += "\n" * (block.line - 1 - script.count("\n")) + block.text
    return script


def as_console(page):
    """The page, with each crontab block as a console block that runs its jobs once."""

    def convert(match):
        if match[2] != "crontab":
            return match[0]
        jobs = re.sub(r"(?m)^(\S+ +){5}", "$ ", match[4]).replace(r"\%", "%")
        return f"```console\n{jobs}```"

    return FENCE.sub(convert, page)


def shell_script(page, *, full=True):
    """The `$ ` lines of the console blocks as one script, which stops at an unexpected status.

    A command must succeed, unless it ends in a comment such as `# exit status 3` or the output
    shown for it has a line that starts with `error:`. Background jobs end with the script.
    """
    page = as_console(page)
    script = "set -o pipefail\ntrap 'kill $(jobs -p) 2>/dev/null; wait' EXIT\n"
    for block in blocks(page, "console", full=full):
        for match in COMMAND.finditer(block.text):
            command, shown = match.groups()
            line = block.line + block.text.count("\n", 0, match.start())
            if stated := re.search(r"#.*\bexits?(?: status)? (\d+)", command):
                expected = f"== {stated[1]}"
            else:
                expected = "!= 0" if re.search(r"(?mi)^error:", shown) else "== 0"
            complaint = f'echo "line {line}: exit status $status, expected {expected}"'
            script += f"{command}\nstatus=$?\n((status {expected})) || {{ {complaint}; exit 1; }}\n"
    return script
