"""The `plan` command."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any

import click

import shardwell
from shardwell import (
    Goal,
    InvalidArgument,
    Plan,
    PlanAssumptions,
    PlannedDevice,
    PowerModel,
    Proposal,
    RegionalEvent,
)
from shardwell._reliability.plan import RANKS
from shardwell._units import (
    parse_afr,
    parse_bandwidth,
    parse_capacity,
    parse_hours,
    parse_joules,
    parse_number,
    parse_recurrence,
    parse_watts,
    parse_yearly,
)
from shardwell.cli._formatting import counted, table
from shardwell.cli._options import Quantity, option_with_default, plot_option
from shardwell.cli._output import Exit, human_bytes, print_result, printable, progress_bar, warn
from shardwell.cli._power_options import power_options
from shardwell.cli._region_options import (
    ENERGY_OPTIONS,
    METERS,
    data_option,
    energy_options,
    event_option,
    refuse_options,
    warn_of_misses,
)
from shardwell.cli._sensor_plan import plan_network
from shardwell.cli.commands.failure_rates import fit_with_progress

_DEFAULTS = PlanAssumptions()
_USUAL_NINES = 6
_RATIO = Quantity("ratio", lambda text: parse_number(text.rstrip("xX\u00d7")))
_RATE = Quantity("rate", parse_afr)
_TIME = Quantity("duration", parse_hours)
_ORDERS = {
    "space": "the most space",
    "nines": "the most nines",
    "repair": "the least repair traffic",
    "watts": "the fewest watts",
}
_FOR_SENSORS = ("joules_per_year", "spacings_meters", "verify_hours", *ENERGY_OPTIONS)
_FOR_STORES = (
    *("usable_bytes", "repair_reads", "watts", "rank", "store"),
    *("bandwidth_bytes_per_second", "site_afr", "site_repair_hours"),
    *(field.name for field in dataclasses.fields(PowerModel)),
)


def _days(hours: float) -> str:
    return f"{hours / 24:.3g} days" if hours >= 48 else f"{hours:.3g} hours"


def _parse_nines(text: str) -> float:
    """Parse a number of nines, or a durability such as 99.999%."""
    is_percent = text.rstrip().endswith("%")
    number = parse_number(text.rstrip().removesuffix("%"))
    if not is_percent and 0.9 <= number < 1:
        raise InvalidArgument(f"{text} looks like a probability. Give {number * 100:.15g}%")
    if not is_percent and not 99 <= number < 100:
        return number
    if number >= 100:
        raise InvalidArgument("nothing is 100% durable. Give nines, such as 6")
    nines = round(-math.log10(1 - number / 100), 2)
    if not is_percent:
        raise InvalidArgument(f"{text} looks like a percentage. Give {text}%, or {nines:g} nines")
    return nines


def _space(size_bytes: float | None) -> str:
    """Return a usable space. Petabytes are given in TB, to show how the proposals differ."""
    if size_bytes is None:
        return "no limit"
    return f"{size_bytes / 1e12:,.1f} TB" if size_bytes >= 1e12 else human_bytes(size_bytes)


def _goal_text(goal: Goal, asked: Goal) -> str:
    is_lowered = asked.nines is None and (goal.nines or _USUAL_NINES) < _USUAL_NINES
    reason = f", as no code reaches {_USUAL_NINES}" if is_lowered else ""
    limits = [
        goal.nines and f"{goal.nines:g} nines a year{reason}",
        goal.usable_bytes and f"{_space(goal.usable_bytes)} usable",
        goal.overhead and f"an overhead of at most {goal.overhead:g}",
        goal.repair_reads and f"repairs that read at most {goal.repair_reads:g} times their size",
        goal.watts and f"at most {goal.watts:g} W",
    ]
    named = ", ".join(limit for limit in limits if isinstance(limit, str))
    return f"Goal: {named}; then {_ORDERS[goal.rank or 'space']}."


def _assumptions_text(
    devices: list[PlannedDevice], assumed: PlanAssumptions, events: Sequence[RegionalEvent]
) -> str:
    repair = f"each device fails on its own and is repaired in {_days(assumed.repair_hours)}"
    if speed := assumed.bandwidth_bytes_per_second:
        repair += f" plus its rebuild at {human_bytes(speed)}/s"
    parts = [repair]
    if unrated := sum(device.afr is None for device in devices):
        parts.append(f"{assumed.afr * 100:g}% a year for {counted(unrated, 'device')} with no afr")
    if len({device.site for device in devices}) == 1:
        parts.append("the one site is never lost" + (" but to an event" if events else ""))
    else:
        outage = _days(assumed.site_repair_hours)
        parts.append(f"a site is lost at {assumed.site_afr * 100:g}% a year, for {outage}")
    parts += [*map(str, events), "no sector errors", "watts are with one write group awake"]
    return "Assumes: " + "; ".join(parts) + "."


def _row(mark: str, proposal: Proposal) -> dict[str, str]:
    site = f" or {counted(proposal.survives_sites, 'site')}" if proposal.survives_sites else ""
    return {
        "": mark,
        "Code": proposal.code,
        "Nines": f"{proposal.nines:.1f}",
        "Loss a year": f"{proposal.yearly_loss:.1e}",
        "Usable": _space(proposal.usable_bytes),
        "Overhead": f"{proposal.overhead:.2f}",
        "Repair reads": f"{proposal.repair_reads:.1f}",
        "Watts": f"{proposal.power.watts:.0f}",
        "Survives": counted(proposal.survives_devices, "device") + site,
    }


def _near_miss(found: Plan) -> Proposal | None:
    """Return a code that is within a nine of a goal in nines alone, and gives far more space.

    Sites make such cliffs: to survive a second one of three takes twice the space.
    """
    goal, best = found.goal, found.proposals[0]
    if goal != Goal(nines=goal.nines, rank="space") or not best.meets_goal:
        return None
    least = (goal.nines or 0) - 1
    near = [one for one in found.others if not one.meets_goal and one.nines >= least]
    roomiest = max(near, key=lambda one: one.usable_bytes or 0, default=best)
    return roomiest if (roomiest.usable_bytes or 0) > 1.5 * (best.usable_bytes or 0) else None


def _table_lines(found: Plan, passed_over: Sequence[Proposal]) -> Iterator[str]:
    rows = [_row(str(number), proposal) for number, proposal in enumerate(found.proposals, 1)]
    rows += [_row("-", proposal) for proposal in passed_over]
    yield table([rows[0].keys(), *(row.values() for row in rows)], right=range(2, 8))
    if passed_over:
        yield "\nA code with a dash misses the goal, or was passed over for those above it."
    elif near := _near_miss(found):
        yield (
            f"\n{near.code} misses the goal, with about {near.nines:.1f} nines, but would give"
            f" {_space(near.usable_bytes)}. A lower --nines shows such codes."
        )


def _init_lines(found: Plan, devices: list[PlannedDevice], store: str) -> Iterator[str]:
    best = found.proposals[0]
    yield "\n# This makes the store of the first. For another, change --code."
    if best.placement:
        order = " ".join(devices[index].location for index in best.placement)
        yield printable(f"# Blocks go, in order, to {order}")
    yield printable(found.init_line(best, store))


def _value(found: Plan, assumed: PlanAssumptions, store: str) -> dict[str, object]:
    return {
        "devices": found.devices,
        "goal": found.goal,
        "assumptions": assumed,
        "proposals": [
            vars(proposal) | {"init": found.init_line(proposal, store)}
            for proposal in found.proposals
        ],
    }


def _plan_store(
    devices: list[PlannedDevice], store: str, plot: str | None, options: dict[str, Any]
) -> Exit:
    events = options["events"]
    goal = Goal(**{name: options[name] for name in dataclasses.asdict(Goal())})
    assumed = PlanAssumptions(**{name: options[name] for name in dataclasses.asdict(_DEFAULTS)})
    with progress_bar("Weighing codes", in_bytes=False) as progress:
        found = shardwell.plan(
            devices,
            goal,
            assumptions=assumed,
            power=options["power"],
            codes=options["codes"],
            count=options["count"],
            events=events,
            progress=progress,
        )
    if plot is not None:
        found.plot(plot)
    passed_over = sorted(found.others if options["codes"] else (), key=lambda one: -one.nines)
    lines = [_goal_text(found.goal, goal), _assumptions_text(devices, assumed, events), ""]
    lines += [*_table_lines(found, passed_over), *_init_lines(found, devices, store)]
    value = _value(found, assumed, store) | ({"events": events} if events else {})
    print_result(value | ({"others": passed_over} if options["codes"] else {}), "\n".join(lines))
    if found.proposals[0].meets_goal:
        return Exit.DONE
    warn("no code meets the goal on these devices. Those shown come nearest")
    return Exit.WARNING


@click.command()
@click.argument("device_list", metavar="DEVICES")
@click.option(
    "--nines",
    type=Quantity("number", _parse_nines),
    help="The least durability: 6, or 99.9999%, is one loss in a million years.",
)
@click.option(
    "--usable",
    "usable_bytes",
    type=Quantity("size", parse_capacity),
    help="The least usable space.",
)
@click.option("--overhead", type=_RATIO, help="At most this many bytes stored for one of data.")
@click.option("--repair-reads", type=_RATIO, help="At most this many bytes read for one rebuilt.")
@click.option("--watts", type=Quantity("watts", parse_watts), help="The most power to draw.")
@click.option(
    "--rank",
    type=click.Choice(RANKS, case_sensitive=False),
    help="What to prefer within the goal.  [default: space if it is in nines, else nines]",
)
@click.option("--code", "codes", multiple=True, metavar="SPEC", help="Compare just these codes.")
@click.option("--count", type=click.IntRange(1, 50), default=5, help="The most codes to propose.")
@click.option(
    "--statistics", multiple=True, metavar="PATH", help="Take failure rates from these statistics."
)
@option_with_default(
    "--afr",
    type=_RATE,
    default=f"{_DEFAULTS.afr:.0%}",
    help="The annual failure rate of a device that states none.",
)
@click.option(
    "--mttf",
    "afr_of_mttf",
    type=Quantity("duration", parse_recurrence),
    help="The same, as a mean time to failure.",
)
@option_with_default(
    "--repair",
    "repair_hours",
    type=_TIME,
    default=_days(_DEFAULTS.repair_hours),
    help="The time from a failure until its repair; with --bandwidth, until the rebuild starts.",
)
@click.option(
    "--bandwidth",
    "bandwidth_bytes_per_second",
    type=Quantity("bandwidth", parse_bandwidth),
    help="The read speed of each rebuild, such as 100MB/s.",
)
@option_with_default(
    "--site-afr",
    type=_RATE,
    default=f"{_DEFAULTS.site_afr:.1%}",
    help="How often a whole site is lost, if there are several.",
)
@option_with_default(
    "--site-repair",
    "site_repair_hours",
    type=_TIME,
    default=_days(_DEFAULTS.site_repair_hours),
    help="How long a lost site takes to replace.",
)
@event_option
@power_options
@data_option(
    help="Plan a sensor network, in which each node gathers this a year, or as in 5MB/day."
)
@click.option(
    "--energy",
    "joules_per_year",
    type=Quantity("energy", lambda text: parse_yearly(text, parse_joules)),
    help="The most that any node may spend a year, such as 500J, or as in 2J/day.",
)
@click.option(
    "--spacing",
    "spacings_meters",
    type=METERS,
    multiple=True,
    help="Consider only these distances between the nodes of a group. 0 is the nearest nodes.",
)
@click.option(
    "--verify",
    "verify_hours",
    type=_TIME,
    multiple=True,
    help="Consider only these times between verifications.",
)
@energy_options
@click.option("--store", default="STORE", metavar="PATH", help="The STORE of the init line.")
@plot_option(help="Draw the trade-off between the codes: .png or .svg.")
def plan(device_list: str, store: str, plot: str | None, **options: Any) -> Exit:
    """Rank the codes for your devices, and print the init line of the best.

    DEVICES is a CSV or TOML file that gives each device's location and capacity, and perhaps its
    site, afr, model, read-cost, watts and count. The default goal is six nines, or as many as are
    possible. Exit status 3 means that no code meets the goal, and the nearest are shown.

    An --event needs each device's latitude and longitude, or x and y. With --data, DEVICES lists
    the names and positions of sensor nodes, and the plan chooses a code, near or far nodes for it,
    and how often to verify.

    \b
    Examples:
      shardwell plan devices.csv --nines 8
      shardwell plan devices.csv --code rs:10+4 --code less:10+4 --bandwidth 100MB/s
      shardwell plan sites.csv --event radius=50km,every=200y
      shardwell plan nodes.csv --data 10MB --energy 500J --event radius=40m,every=10y
    """
    if options["afr_of_mttf"] is not None:
        refuse_options(["afr"], "and --mttf say the same: give one")
        options["afr"] = options["afr_of_mttf"]
    is_network = options["data_bytes_per_year"] is not None
    if is_network:
        refuse_options(_FOR_STORES, "is for a store, and --data plans a sensor network")
    else:
        refuse_options(_FOR_SENSORS, "is for a sensor network: give --data too")
    models = fit_with_progress(options["statistics"]) if options["statistics"] else []
    if is_network:
        nodes = shardwell.read_nodes(device_list, statistics=models, warn=warn)
        warn_of_misses(options["events"], nodes)
        return plan_network(device_list, nodes, plot, options)
    devices = shardwell.read_devices(
        device_list, statistics=models, warn=warn, positions=bool(options["events"])
    )
    warn_of_misses(options["events"], devices)
    return _plan_store(devices, store, plot, options)
