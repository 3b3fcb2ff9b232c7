"""The `simulate` command."""

import csv
from typing import Any

import click

import shardwell
from shardwell import Domains, EnergyModel, EnergyUse, PlanAssumptions, Simulation, StorageNode
from shardwell._core import simulate as native
from shardwell._reliability.device_list import read_holders
from shardwell._reliability.simulate import resolve_code
from shardwell._units import HOURS_PER_YEAR, parse_hours
from shardwell.cli._options import (
    Quantity,
    option_with_default,
    plot_option,
    threads_option,
)
from shardwell.cli._output import human_bytes, print_result, progress_bar, warn
from shardwell.cli._region_options import (
    ENERGY_OPTIONS,
    data_option,
    energy_options,
    event_option,
    refuse_options,
    warn_of_misses,
)

# The defaults are those of `plan`, so that the two commands answer one question alike.
_ASSUMED = PlanAssumptions()
_REPAIR = f"{_ASSUMED.repair_hours / 24:g}d"
_NEVER = "never"


def _pop_hosts(options: dict[str, Any]) -> list[Domains]:
    count, failure, repair = (options.pop(key) for key in ("hosts", "host_failure", "host_repair"))
    if count and (sites := options["sites"]) and count % sites:
        raise click.UsageError(f"{count} hosts cannot be shared evenly among {sites} sites")
    if count is not None and failure is not None:
        return [Domains("host", count, failure, repair)]
    if (count, failure, repair) != (None, None, None):
        raise click.UsageError("give both --hosts and --host-failure, or neither")
    return []


def _pop_sites(options: dict[str, Any], nodes: list[StorageNode]) -> Domains | None:
    """Return how sites fail, if they do. As in a plan, a list's only site is by default safe."""
    count, failure, repair = (options.pop(key) for key in ("sites", "site_failure", "site_repair"))
    listed = {node.site for node in nodes}
    if count is None and not any(listed):
        needs = "needs sites in the list" if nodes else "needs --sites"
        refuse_options(["site_failure", "site_repair"], needs)
        return None
    if failure is None and len(listed) == 1:
        refuse_options(["site_repair"], "needs --site-failure, since the list has one site")
        return None
    if failure is None:
        failure = f"{_ASSUMED.site_afr:%}"
    return None if failure.casefold() == _NEVER else Domains("site", count or 0, failure, repair)


def _check_usage(node_list: str | None, data_bytes: float | None, options: dict[str, Any]) -> None:
    if node_list is None:
        refuse_options(["group", "events", "data_bytes_per_year"], "needs --nodes")
    else:
        by_count = ["hosts", "host_failure", "host_repair", "sites"]
        refuse_options(by_count, "cannot go with --nodes, whose list says where the blocks are")
    if data_bytes is None:
        refuse_options(ENERGY_OPTIONS, "needs --data")


def _group(nodes: list[StorageNode], names: str | None) -> list[int]:
    """Return the indices of the nodes that --group names, or of all of them."""
    if names is None:
        return list(range(len(nodes)))
    known = {node.name: index for index, node in enumerate(nodes)}
    group: list[int] = []
    for name in next(csv.reader([" ".join(names.splitlines())], skipinitialspace=True)) or [""]:
        if (index := known.get(name.strip())) is None or index in group:
            cause = "is not in the list of nodes" if index is None else "is named twice"
            raise click.UsageError(f"--group: {name!r} {cause}")
        group.append(index)
    return group


def _sites(holders: list[StorageNode], blocks: int) -> list[list[int]]:
    """Return the blocks at each site, when they are dealt to `holders` in turn.

    Nodes that name no site share one, as the devices of a store do.
    """
    sites: dict[str, list[int]] = {}
    for block in range(blocks):
        sites.setdefault(holders[block % len(holders)].site, []).append(block)
    return list(sites.values())


def _read_nodes(path: str | None, needs_positions: bool) -> list[StorageNode]:
    if path is None:
        return []
    return shardwell.read_nodes(path, warn=warn) if needs_positions else read_holders(path, warn)


def _energy(
    spec: str,
    nodes: list[StorageNode],
    group: list[int],
    data_bytes_per_year: float,
    energy: EnergyModel,
    options: dict[str, Any],
) -> EnergyUse:
    """Return what the network spends on the group. Repairs come at the mean rate of --failure."""
    failure = " ".join(options["failure"].split()).encode(errors="backslashreplace")
    return shardwell.energy_use(
        spec,
        nodes,
        group,
        data_bytes_per_year=data_bytes_per_year,
        verify_hours=options["verify_hours"],
        afr=HOURS_PER_YEAR / max(native.mean_hours(failure), 1),
        events=options["events"],
        energy=energy,
    )


def _as_json(run: Simulation, use: EnergyUse | None) -> dict[str, object]:
    return {
        **run._asdict(),
        "markov": run.markov._asdict() if run.markov else None,
        "curve": [point._asdict() for point in run.curve],
        **({"energy": use} if use else {}),
    }


def _span(interval: tuple[float, float]) -> str:
    return f"(95%: {interval[0]:.3g} to {interval[1]:.3g})"


def _describe(run: Simulation, use: EnergyUse | None) -> str:
    rows = {"Code": run.code, "Mission": f"{run.years:g} year{'' if run.years == 1 else 's'}"}
    chance = f"{run.loss_probability:.3g}"
    nomdl = f"{run.nomdl_bytes_per_tb:.3g} bytes per usable TB"
    if run.is_upper_bound:
        rows["Chance of loss"] = f"below {chance}: no loss was seen"
        rows["NOMDL"] = f"below {nomdl}"
    else:
        rows["Chance of loss"] = f"{chance} {_span(run.interval)}, or {run.nines:.1f} nines"
        rows["NOMDL"] = f"{nomdl} {_span(run.nomdl_interval)}"
    if run.mttdl_hours and run.mttdl_interval:
        hours = f"{run.mttdl_hours:.3g} hours {_span(run.mttdl_interval)}"
        rows["MTTDL"] = f"{hours}, or {run.mttdl_hours / HOURS_PER_YEAR:.3g} years"
    if exact := run.markov:
        mean = f", MTTDL {exact.mttdl_hours:.3g} hours" if exact.mttdl_hours else ""
        rows["Exact (Markov)"] = f"{exact.loss_probability:.3g}{mean}"
    if use:
        _, *parts = (f"{joules:.3g} to {key.split('_')[0]}" for key, joules in vars(use).items())
        rows["Energy"] = f"{use.joules:.4g} J a year: {', '.join(parts)}"
    rows["Model"] = run.model.replace("; ", "\n" + " " * 16)
    rows["Method"] = f"{run.method}; {run.missions:,} missions; seed {run.seed}"
    return "\n".join(f"{label + ':':16}{text}" for label, text in rows.items())


@click.command()
@click.argument("specs", metavar="SPEC...", nargs=-1, required=True)
@option_with_default(
    "--failure",
    "--afr",
    default=f"{_ASSUMED.afr:.0%}",
    metavar="DIST",
    help="The time until a disk fails, unless --nodes gives its rate.",
)
@click.option(
    "--repair",
    metavar="DIST",
    help="The time until a disk is rebuilt; with --bandwidth, until its rebuild starts.  "
    f"[default: {_REPAIR}, or with --bandwidth no wait]",
)
@option_with_default("--years", default="1", metavar="N", help="The time to simulate.")
@click.option(
    "--capacity",
    "capacity_bytes",
    metavar="SIZE",
    help="The capacity of a disk.  "
    f"[default: as --nodes gives, or {human_bytes(native.DEFAULT_CAPACITY)}]",
)
@click.option(
    "--bandwidth",
    "bandwidth_bytes_per_second",
    metavar="BANDWIDTH",
    help="The read speed that all rebuilds share, such as 100MB/s.",
)
@click.option(
    "--sector-errors",
    "sector_errors_per_year",
    default="0",
    metavar="N",
    help="Sectors that go bad on a disk in a year.",
)
@click.option(
    "--scrub",
    "scrub_hours",
    metavar="DURATION",
    help="The time between scrubs, such as 14d.  [default: never]",
)
@click.option(
    "--read-errors",
    "read_errors_per_bit",
    default="0",
    metavar="P",
    help="The chance of an error for each bit that a rebuild reads, such as 1e-15.",
)
@option_with_default(
    "--critical-regions/--no-critical-regions",
    default=True,
    help="Whether the part of a disk that is already rebuilt is safe.",
)
@click.option(
    "--hosts", type=click.IntRange(1), metavar="N", help="Spread the disks over this many hosts."
)
@click.option("--host-failure", metavar="DIST", help="The time until a host loses its disks.")
@click.option("--host-repair", metavar="DIST", help="[default: --repair]")
@click.option(
    "--sites",
    type=click.IntRange(1),
    metavar="N",
    help="Spread the hosts, or the disks, over this many sites.",
)
@click.option(
    "--site-failure",
    "--site-afr",
    metavar="DIST",
    help=f"The time until a site loses its disks, or {_NEVER}.  [default: {_ASSUMED.site_afr:.1%}]",
)
@option_with_default(
    "--site-repair", default=f"{_ASSUMED.site_repair_hours / 24:g}d", metavar="DIST"
)
@click.option(
    "--nodes",
    "node_list",
    metavar="FILE",
    help="Deal the blocks in turn to the devices of this list, with their rates and sites.",
)
@click.option("--group", metavar="NAME,...", help="Use only these of the nodes, in this order.")
@event_option
@click.option(
    "--verify",
    "verify_hours",
    type=Quantity("duration", parse_hours),
    help="A failure goes unnoticed until the next check, this often.  [default: noticed at once]",
)
@data_option(help="Also give the energy to keep this much a year from the first node.")
@energy_options
@option_with_default(
    "--precision",
    default=f"{native.DEFAULT_PRECISION:.0%}",
    metavar="SHARE",
    help="How far the 95% interval may reach from the estimate.",
)
@option_with_default(
    "--max-missions",
    type=int,
    default=native.DEFAULT_MAX_MISSIONS,
    help="Stop after this many runs, even if --precision is not reached.",
)
@option_with_default(
    "--rare-events/--no-rare-events",
    default=True,
    help="Use rare-event sampling. Without it, losses are counted in ordinary runs.",
)
@option_with_default("--seed", type=int, default=0)
@threads_option
@plot_option(
    help="Draw loss over time as .png, .svg or .pdf.",
)
def simulate(
    specs: tuple[str, ...],
    node_list: str | None,
    group: str | None,
    data_bytes_per_year: float | None,
    energy: EnergyModel,
    plot: str | None,
    **options: Any,
) -> None:
    """Estimate how likely a code is to lose data, with a disk for each block.

    DIST is an annual rate such as 1.5%, a mean time such as 6.5d, or exp:MEAN,
    weibull:SCALE,SHAPE[,LOCATION] or fixed:TIME, in which a time with no unit is in hours. With
    several SPECs, --json prints a list.

    An --event needs --nodes, a CSV or TOML file with each device's name and its latitude and
    longitude, or x and y. A SPEC may also be xor1 or xor2, the codes for five sensor nodes.

    \b
    Examples:
      shardwell simulate rs:17+3 --failure 0.405% --repair 6.5d
      shardwell simulate rs:10+4 less:10+4 --capacity 20TB --bandwidth 50MB/s
      shardwell simulate rs:4+2 --nodes sites.csv --event radius=50km,every=200y
    """
    _check_usage(node_list, data_bytes_per_year, options)
    if options["repair"] is None and options["bandwidth_bytes_per_second"] is None:
        options["repair"] = _REPAIR
    nodes = _read_nodes(node_list, bool(options["events"]) or data_bytes_per_year is not None)
    warn_of_misses(options["events"], nodes)
    members = _group(nodes, group)
    holders = [nodes[index] for index in members]
    hosts = _pop_hosts(options)
    sites = _pop_sites(options, nodes)
    codes = [resolve_code(spec, len(holders))[1] for spec in specs]
    uses = [
        None
        if data_bytes_per_year is None
        else _energy(spec, nodes, members, data_bytes_per_year, energy, options)
        for spec in specs
    ]
    runs = []
    for spec, code in zip(specs, codes, strict=True):
        if sites and nodes:
            sites = sites._replace(blocks=_sites(holders, code.n))
        domains = [*hosts, sites] if sites else hosts
        with progress_bar("Simulating", in_bytes=False) as bar:
            run = shardwell.simulate(spec, domains=domains, nodes=holders, progress=bar, **options)
        if not run.is_precise and not run.is_upper_bound:
            warn(f"{run.code} stopped at its limit of work, short of the precision asked for")
        runs.append(run)
    if plot is not None:
        shardwell.plot_loss(runs, plot)
    values = list(map(_as_json, runs, uses))
    print_result(values if len(runs) > 1 else values[0], "\n\n".join(map(_describe, runs, uses)))
