"""The part of the `plan` command that is for a sensor network."""

import csv
import io
import itertools
import shlex
from collections.abc import Iterator
from typing import Any

import shardwell
from shardwell import SensorPlan, SensorProposal, StorageNode
from shardwell._units import HOURS_PER_YEAR
from shardwell.cli._formatting import counted, table
from shardwell.cli._output import Exit, human_bytes, print_result, printable, progress_bar, warn
from shardwell.cli._region_options import event_text

_GOAL = ("data_bytes_per_year", "joules_per_year", "nines", "overhead")
_ASSUMPTIONS = ("events", "afr", "repair_hours", "energy")
_CHOICES = ("codes", "spacings_meters", "verify_hours", "count")


def _time(hours: float) -> str:
    return f"{hours / 24:g}d" if hours % 24 == 0 else f"{hours:g}h"


def _is_spaced(proposal: SensorProposal, nodes: list[StorageNode]) -> bool:
    """Whether all members of each group are the spacing apart, but for the first's near nodes."""
    for group in proposal.groups:
        close = [
            a
            for a, b in itertools.combinations(group, 2)
            if nodes[a].position.distance_meters(nodes[b].position) <= proposal.spacing_meters
        ]
        if len(close) > proposal.near_nodes or any(a != group[0] for a in close):
            return False
    return True


def _placement(proposal: SensorProposal, nodes: list[StorageNode]) -> str:
    if proposal.spacing_meters == 0:
        return "nearest"
    near = f", {proposal.near_nodes} near" if proposal.near_nodes else ""
    short = "" if _is_spaced(proposal, nodes) else " where possible"
    return f"{proposal.spacing_meters:g} m apart{short}{near}"


def _row(number: int, proposal: SensorProposal, nodes: list[StorageNode]) -> dict[str, str]:
    return {
        "": str(number),
        "Code": proposal.code,
        "Nodes": _placement(proposal, nodes),
        "Verify": _time(proposal.verify_hours),
        "Nines": f"{proposal.nines:.1f}",
        "Loss a year": f"{proposal.yearly_loss:.1e}",
        "Busiest J": f"{proposal.joules_per_year:.4g}",
        "Mean J": f"{proposal.mean_energy.joules:.4g}",
        "Overhead": f"{proposal.overhead:.2f}",
    }


def _head(nodes: list[StorageNode], asked: dict[str, Any]) -> Iterator[str]:
    limits = [
        f"{human_bytes(asked['data_bytes_per_year'])} a year from each of {len(nodes)} nodes",
        asked["joules_per_year"] and f"at most {asked['joules_per_year']:g} J a year at any node",
        asked["nines"] and f"{asked['nines']:g} nines a year",
        asked["overhead"] and f"an overhead of at most {asked['overhead']:g}",
    ]
    order = "the least energy" if asked["nines"] else "the most nines"
    yield f"Goal: {', '.join(filter(None, limits))}; then {order}."
    parts = [f"a node is rebuilt {_time(asked['repair_hours'])} after its failure is found"]
    if unrated := sum(node.afr is None for node in nodes):
        parts.append(
            f"{asked['afr']:.3g} failures a year for {counted(unrated, 'node')} with no afr"
        )
    parts += map(str, asked["events"]) if asked["events"] else ["no regional events"]
    if any(node.site for node in nodes):
        parts.append("sites are not lost as such")
    parts.append(f"a radio reaches {asked['energy'].range_meters:g} m")
    yield "Assumes: " + "; ".join(parts) + "."


def _simulate_line(
    proposal: SensorProposal, path: str, nodes: list[StorageNode], asked: dict[str, Any]
) -> str:
    """Return the command that simulates the group of the weakest node."""
    names = io.StringIO()
    group = proposal.groups[proposal.weakest_node]
    csv.writer(names, lineterminator="").writerow(nodes[index].name for index in group)
    words = ["shardwell", "simulate", proposal.code, "--nodes", path, "--group", names.getvalue()]
    if any(nodes[index].afr is None for index in group):
        words += ["--failure", f"exp:{HOURS_PER_YEAR / max(asked['afr'], 1e-10):.10g}"]
    words += ["--repair", f"exp:{max(asked['repair_hours'], 1e-6):.10g}"]
    words += ["--verify", _time(proposal.verify_hours)]
    if len({node.site for node in nodes}) > 1:
        words += ["--site-failure", "never"]
    for event in asked["events"]:
        words += ["--event", event_text(event)]
    return shlex.join(words)


def _text(
    found: SensorPlan, nodes: list[StorageNode], lines: list[str], head: Iterator[str]
) -> str:
    rows = [_row(number, proposal, nodes) for number, proposal in enumerate(found.proposals, 1)]
    parts = [*head, "", table([rows[0].keys(), *(row.values() for row in rows)], range(3, 9))]
    parts.append("\n# The loss is that of the weakest node. --json gives every node's group.")
    for number, line in enumerate(lines, 1):
        parts += [f"# {number}", printable(line)]
    return "\n".join(parts)


def plan_network(
    path: str, nodes: list[StorageNode], plot: str | None, options: dict[str, Any]
) -> Exit:
    """Make and print the plan for the `nodes` that were read from `path`."""
    asked = {name: options[name] for name in _GOAL + _ASSUMPTIONS + _CHOICES}
    with progress_bar("Weighing codes", in_bytes=False) as progress:
        found = shardwell.plan_sensors(nodes, progress=progress, **asked)
    if plot is not None:
        found.plot(plot)
    lines = [_simulate_line(proposal, path, nodes, asked) for proposal in found.proposals]
    value = {
        "nodes": [node.name for node in nodes],
        "goal": {name: asked[name] for name in _GOAL},
        "assumptions": {name: asked[name] for name in _ASSUMPTIONS},
        "proposals": [
            vars(proposal) | {"simulate": line}
            for proposal, line in zip(found.proposals, lines, strict=True)
        ],
    }
    print_result(value, _text(found, nodes, lines, _head(nodes, asked)))
    best = found.proposals[0]
    if best.meets_goal:
        return Exit.DONE
    if best.usable_bytes is not None and best.usable_bytes < asked["data_bytes_per_year"]:
        warn(f"a node is full once each has gathered {human_bytes(best.usable_bytes)}")
    warn("nothing meets the goal on these nodes. Those shown come nearest")
    return Exit.WARNING
