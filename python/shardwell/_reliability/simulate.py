"""How likely a code is to lose data, by simulation."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, NamedTuple

from shardwell import _units
from shardwell._arguments import ProgressCallback, as_integer, as_list, unsigned
from shardwell._codes.blocks import BlockCode, block_indices
from shardwell._core import simulate as native
from shardwell._errors import InvalidArgument
from shardwell._reliability.analysis import as_code
from shardwell._reliability.regions import RegionalEvent, StorageNode, list_of
from shardwell._reliability.sensors import group_code
from shardwell._reliability.simulation import Simulation

if TYPE_CHECKING:
    from concurrent.futures import Executor

__all__ = ["Domains", "simulate"]

_TASKS_PER_ROUND = 32
_MIN_BATCHES_PER_TASK = 4


class Domains(NamedTuple):
    """Things that fail as one, such as hosts or sites, and lose all their blocks when they do."""

    kind: str
    """The name of one such domain in messages, such as "host"."""
    blocks: int | Sequence[Sequence[int]]
    """The blocks of each domain, or the number of domains to deal the disks or nodes to in turn."""
    failure: str
    """The distribution of the time to failure, as in `simulate`."""
    repair: str | None = None
    """The distribution of the time to repair. The default is that of a disk."""


class _Part(NamedTuple):
    """A disk or a domain. If `deal` is set, it stands for that many, which share all the blocks."""

    kind: str
    blocks: list[int]
    deal: int | None
    failure: bytes
    repair: bytes


class _Job(SimpleNamespace):
    """The arguments of a simulation in the engine's units.

    It can be pickled for other processes.
    """


def _distribution(text: object, what: str) -> bytes:
    if not isinstance(text, str):
        raise InvalidArgument(f'{what} must be a distribution such as "exp:24", not {text!r}')
    # Pasted text may hold spaces that are not ASCII.
    return " ".join(text.split()).encode(errors="backslashreplace")


def _amount(value: object, what: str, parse: Callable[[str], float]) -> float:
    try:
        if isinstance(value, str):
            return float(parse(value))
        if isinstance(value, numbers.Real) and not isinstance(value, bool):
            return float(value)
    except (InvalidArgument, OverflowError) as error:
        raise InvalidArgument(f"{what}: {error}") from None
    raise InvalidArgument(f"{what} must be a number, or text with a unit, not {value!r}")


def _optional(value: object, what: str, parse: Callable[[str], float]) -> float:
    """Like `_amount`, but None becomes zero, as the engine expects. An explicit zero is refused."""
    if value is None:
        return 0
    if (amount := _amount(value, what, parse)) == 0:
        raise InvalidArgument(f"{what} must be more than zero, or left out")
    return amount


def _holders(
    n: int, count: int, nodes: list[StorageNode], failure: object, repair: bytes
) -> list[_Part]:
    """Return the `count` disks or nodes to which the n blocks are dealt in turn."""
    kind = "node" if nodes or count < n else "disk"
    is_one = failure is None or isinstance(failure, str | numbers.Real)
    failures = [failure] * count if is_one else as_list(failure, "failure")
    if len(failures) != count:
        raise InvalidArgument(f"give one failure or {count}, one a {kind}, not {len(failures)}")
    for index, node in enumerate(nodes):
        if node.afr is not None:
            failures[index] = f"exp:{_units.HOURS_PER_YEAR / node.afr}"
        elif failure is None:
            raise InvalidArgument(f"{node.name} has no afr, so give a failure such as afr:2%")
    return [
        _Part(kind, list(range(first, n, count)), None, _distribution(text, "failure"), repair)
        for first, text in enumerate(failures)
    ]


def _block_bytes(nodes: list[StorageNode], holders: list[_Part]) -> float:
    """Return the largest block for which every node has room, or the default if none says."""
    rooms = (
        node.capacity_bytes / len(holder.blocks)
        for node, holder in zip(nodes, holders, strict=False)
        if node.capacity_bytes is not None
    )
    return min(rooms, default=native.DEFAULT_CAPACITY)


def _dealt(model: _Part, count: int, holders: list[_Part]) -> list[_Part]:
    """Return `count` domains like `model`, to which whole nodes are dealt in turn."""
    if not 1 <= count <= len(holders):
        raise InvalidArgument(
            f"the number of {model.kind}s must be from 1 to {len(holders)}, "
            f"the number of nodes, not {count}"
        )
    return [
        model._replace(blocks=[block for one in holders[first::count] for block in one.blocks])
        for first in range(count)
    ]


def _domain_parts(domains: object, holders: list[_Part], usual: bytes) -> list[_Part]:
    """Return the parts of `domains`, which are repaired in the `usual` time unless they say."""
    parts = []
    for level in [domains] if isinstance(domains, Domains) else as_list(domains, "domains"):
        if not isinstance(level, Domains):
            raise InvalidArgument(f"domains must be made with Domains(...), not {level!r}")
        kind = str(level.kind).encode(errors="backslashreplace").decode()
        own = usual if level.repair is None else _distribution(level.repair, f"a {kind}'s repair")
        part = _Part(kind, [], None, _distribution(level.failure, f"a {kind}'s failure"), own)
        if as_integer(level.blocks) is not None:
            count = unsigned(level.blocks, f"the number of {kind}s", 32)
            if len(holders[0].blocks) == 1:  # The engine deals blocks, which would split a node.
                parts.append(part._replace(deal=count))
            else:
                parts += _dealt(part, count, holders)
        else:
            for blocks in as_list(level.blocks, f"the {kind}s"):
                parts.append(part._replace(blocks=block_indices(blocks, f"a {kind}'s blocks")))
    return parts


def resolve_code(given: BlockCode | str, nodes: int) -> tuple[str, BlockCode, int]:
    """Return the name of a code, which may be "xor1" or "xor2", the code, and how many hold it.

    `nodes` is the number of nodes that were given for it, or zero.
    """
    if isinstance(given, str) and ":" not in given:
        name, spec, most = group_code(given)
        code, least = as_code(spec), most
    else:
        code = as_code(given)
        name, least, most = code.spec, 1, code.n
    if nodes and not least <= nodes <= most:
        raise InvalidArgument(
            f"{name} takes {'at most ' * (least < most)}{most} nodes, not {nodes}. "
            "Give just the group that holds its blocks, as with --group"
        )
    return name, code, nodes or most


def _run_batches(job: _Job, batches: range) -> list[list[float]]:
    simulator = native.Simulator(job)
    return [simulator.run_batch(number) for number in batches]


def _simulate_on(job: _Job, executor: Executor, progress: ProgressCallback | None) -> Simulation:
    """Run batches of missions on `executor` until the simulator needs no more."""
    simulator = native.Simulator(job)
    done: list[list[float]] = []
    while count := simulator.batches_wanted(done):
        wanted = range(len(done), len(done) + count)
        size = max(_MIN_BATCHES_PER_TASK, count // _TASKS_PER_ROUND)
        tasks = [
            executor.submit(_run_batches, job, wanted[at : at + size])
            for at in range(0, count, size)
        ]
        try:
            for task in tasks:
                done += task.result()
                if progress is not None:
                    progress(len(done), wanted.stop)
        except BaseException:
            for task in tasks:
                task.cancel()
            raise
    return simulator.report(job, done)


def simulate(
    code: BlockCode | str,
    *,
    failure: str | Sequence[str] | None = None,
    repair: str | None = None,
    years: float | str = 1,
    domains: Domains | Iterable[Domains] = (),
    nodes: Iterable[StorageNode] = (),
    events: RegionalEvent | Iterable[RegionalEvent] = (),
    verify_hours: float | str | None = None,
    capacity_bytes: float | str | None = None,
    bandwidth_bytes_per_second: float | str | None = None,
    sector_errors_per_year: float | str = 0,
    scrub_hours: float | str | None = None,
    read_errors_per_bit: float | str = 0,
    sector_bytes: float | str = 4096,
    critical_regions: bool = True,
    seed: int = 0,
    precision: float | str = native.DEFAULT_PRECISION,
    max_missions: int = native.DEFAULT_MAX_MISSIONS,
    rare_events: bool = True,
    threads: int = 0,
    executor: Executor | None = None,
    progress: ProgressCallback | None = None,
) -> Simulation:
    """Estimate the chance that a stripe of `code`, a disk to a block, loses data within `years`.

    `failure` (one, or one for each disk) and `repair` are distributions in hours: `exp:MEAN`,
    `weibull:SCALE,SHAPE[,LOCATION]`, `fixed:TIME` or `afr:1.5%`. "1.5%" is short for `afr:1.5%`,
    and "7d" for `exp:7d`. With a bandwidth, rebuilds share it and read what the code's repair plan
    does, `capacity_bytes` a block; `repair` is then the wait before one starts, and may be left
    out.

    With `nodes`, the blocks are dealt in turn to those, in place of a disk each. A node's own rate
    replaces `failure`, and `events` destroy the nodes within their radius. By default a block is
    as large as the nodes' capacities allow, or else 10 TB. With `verify_hours`, a repair waits
    until the next verification has found the failure. `code` may also be "xor1" or "xor2", which
    take five nodes.

    Sectors of each disk go bad at `sector_errors_per_year` and are checked every `scrub_hours`. A
    rebuild fails to read a bit with a chance of `read_errors_per_bit`. Amounts may be text with a
    unit, such as "8 TB", "100 MB/s" or "2 weeks".

    It samples until the 95% interval is within `precision`, as a share of the estimate. The result
    depends on `seed`, and never on `threads` or on the `concurrent.futures` `executor` that does
    the work. `progress(done, total)` counts batches of missions.
    """
    nodes, events = list_of(StorageNode, nodes, "nodes"), list_of(RegionalEvent, events, "events")
    name, code, count = resolve_code(code, len(nodes))
    if events and not nodes:
        raise InvalidArgument("regional events need nodes, which say where the blocks are")
    if repair is None and bandwidth_bytes_per_second is None:
        raise InvalidArgument("give a repair time such as exp:24, or a bandwidth for rebuilds")
    if executor is not None and not hasattr(executor, "submit"):
        raise InvalidArgument(f"executor must be a concurrent.futures.Executor, not {executor!r}")

    def parse_years(text: str) -> float:
        return _units.parse_hours(text, "y") / _units.HOURS_PER_YEAR

    usual_repair = _distribution("fixed:0" if repair is None else repair, "repair")
    holders = _holders(code.n, count, nodes, failure, usual_repair)
    if capacity_bytes is None:
        capacity_bytes = _block_bytes(nodes, holders)
    job = _Job(
        spec=code.spec,
        parts=holders + _domain_parts(domains, holders, usual_repair),
        events=events,
        positions=[nodes[block % len(nodes)].position for block in range(code.n) if events],
        verify_hours=_optional(verify_hours, "verify", _units.parse_hours),
        years=_amount(years, "years", parse_years),
        capacity_bytes=_amount(capacity_bytes, "capacity", _units.parse_capacity),
        bandwidth_bytes_per_second=_optional(
            bandwidth_bytes_per_second, "bandwidth", _units.parse_bandwidth
        ),
        sector_errors_per_year=_amount(
            sector_errors_per_year, "sector errors", _units.parse_number
        ),
        scrub_hours=_optional(scrub_hours, "scrub", _units.parse_hours),
        read_errors_per_bit=_amount(read_errors_per_bit, "read errors", _units.parse_number),
        sector_bytes=_amount(sector_bytes, "sector size", _units.parse_size),
        critical_regions=bool(critical_regions),
        seed=unsigned(seed, "seed", 64),
        precision=_amount(precision, "precision", _units.parse_share),
        max_missions=unsigned(max_missions, "max_missions", 63),
        rare_events=bool(rare_events),
        threads=unsigned(threads, "threads", 32),
    )
    if executor is None:
        return native.simulate(job, progress)._replace(code=name)
    return _simulate_on(job, executor, progress)._replace(code=name)
