"""A stripe on unequal devices: where its blocks belong, and how likely it is to be lost."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from shardwell._arguments import as_list, real, unsigned
from shardwell._codes.blocks import BlockCode, block_indices
from shardwell._core import analysis as native
from shardwell._errors import InvalidArgument
from shardwell._reliability.analysis import as_code, search_steps

__all__ = ["BlockPlacement", "FailureDomain", "place_blocks", "relative_mttdl", "yearly_loss"]

_SEARCHES = ("automatic", "exhaustive", "annealing")


@dataclass(frozen=True)
class BlockPlacement:
    """The result of `place_blocks`: block i belongs on device `devices[i]`."""

    devices: tuple[int, ...]
    rme: float
    """The placement's relative MTTDL estimate. See `relative_mttdl`."""
    is_optimal: bool
    """Whether the search proved that no placement has a higher `rme`."""


@dataclass(frozen=True)
class FailureDomain:
    """Something that fails as one and takes its blocks with it: a disk, a host, a site."""

    blocks: Sequence[int]
    afr: float
    """Failures a year, while it is working: 0.015 is 1.5%."""
    repair_hours: float


def _numbered(names: Iterable[Hashable] | None, count: int, what: str) -> list[int | None]:
    """Replace each device's name with a number, so that equal names get equal numbers."""
    listed = [None] * count if names is None else as_list(names, what)
    if len(listed) != count:
        raise InvalidArgument(f"{what} must have {count} names, one a device, not {len(listed)}")
    return [None if name is None else listed.index(name) for name in listed]


def _slots(
    unavailabilities: Iterable[float],
    disks: Iterable[Hashable] | None,
    sites: Iterable[Hashable] | None,
) -> list[tuple[float, int | None, int | None]]:
    given = as_list(unavailabilities, "unavailabilities")
    shares = [real(value, "an unavailability", 0, 1) for value in given]
    places = _numbered(disks, len(shares), "disks"), _numbered(sites, len(shares), "sites")
    return list(zip(shares, *places, strict=True))


def relative_mttdl(
    code: BlockCode | str,
    unavailabilities: Iterable[float],
    *,
    disks: Iterable[Hashable] | None = None,
    sites: Iterable[Hashable] | None = None,
    site_unavailability: float = native.SITE_UNAVAILABILITY,
) -> float:
    """Return the relative MTTDL estimate (RME) of a placement. Higher is more reliable.

    The device of block i is down for the share `unavailabilities[i]` of the time. The RME ranks the
    placements of one code by their mean time to data loss, but is not itself a time.

    Devices with the same name in `disks` fail together. Devices with the same name in `sites` are
    also lost together, for the share `site_unavailability` of the time.
    """
    return native.relative_mttdl(
        as_code(code)._native,
        _slots(unavailabilities, disks, sites),
        real(site_unavailability, "site_unavailability", 0, 1),
    )


def place_blocks(
    code: BlockCode | str,
    unavailabilities: Iterable[float],
    *,
    disks: Iterable[Hashable] | None = None,
    sites: Iterable[Hashable] | None = None,
    site_unavailability: float = native.SITE_UNAVAILABILITY,
    search: Literal["automatic", "exhaustive", "annealing"] = "automatic",
    effort: float = 1,
    seed: int = 0,
) -> BlockPlacement:
    """The placement with the highest RME that the search finds, on one device for each block.

    A device's unavailability is its time to repair over its time to fail. The search takes a
    second or so at most, times `effort`, which is at most 100. See `relative_mttdl` for the rest.
    """
    if search not in _SEARCHES:
        raise InvalidArgument(f"search must be one of {', '.join(_SEARCHES)}, not {search!r}")
    return native.place_blocks(
        as_code(code)._native,
        _slots(unavailabilities, disks, sites),
        real(site_unavailability, "site_unavailability", 0, 1),
        _SEARCHES.index(search),
        search_steps(effort, 100),
        unsigned(seed, "the seed", 64),
    )


def yearly_loss(
    code: BlockCode | str, domains: Iterable[FailureDomain], *, lost: Iterable[int] = ()
) -> float:
    """The chance that a stripe loses data within a year, estimated at once and without simulation.

    Domains fail and are repaired independently, and a block may be in several. The blocks in `lost`
    are gone all year, and the others that are in no domain never fail. The estimate is high by
    about the ratio of a repair to a year.
    """
    listed = as_list(domains, "domains")
    if not all(isinstance(domain, FailureDomain) for domain in listed):
        raise InvalidArgument("each domain must be a FailureDomain")
    rows = [
        (
            block_indices(one.blocks, "blocks"),
            real(one.afr, "afr"),
            real(one.repair_hours, "a repair"),
        )
        for one in listed
    ]
    return native.yearly_loss(as_code(code)._native, rows, block_indices(lost, "lost"))
