"""How long `pip install .` takes from nothing: a new environment, no build folder and no ccache."""

import sys
from pathlib import Path

import commands
from report import Report, parser, reporting

CHECKOUT = Path(__file__).resolve().parents[2]


def main(report: Report) -> None:
    with commands.scratch(report.options.build) as work:
        commands.run([sys.executable, "-m", "venv", work / "venv"])
        install: commands.Command = [work / "venv/bin/pip", "install", CHECKOUT]
        cost = commands.run(install, env={"CCACHE_DISABLE": "1"})
    with report.section("install") as section:
        section.text(f"`pip install .` takes {cost.seconds:.0f} s.")
        section.target("`pip install .`", cost.seconds, "under", 300, "{:.0f} s")


if __name__ == "__main__":
    with reporting(parser(__doc__)) as started:
        main(started)
