"""The options for regional events and for sensor networks, which `plan` and `simulate` share."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from shardwell import (
    EnergyModel,
    InvalidArgument,
    PlannedDevice,
    Position,
    RegionalEvent,
    StorageNode,
    _units,
)
from shardwell._reliability.coordinates import parse_degrees, parse_offset
from shardwell.cli._options import Quantity, option_with_default
from shardwell.cli._output import warn

_Result = TypeVar("_Result")

METERS = Quantity("distance", _units.parse_meters)
_JOULES = Quantity("energy", _units.parse_joules)
_EVENT_KEYS = ("radius", "rate", "every", "repair", "lat", "lon", "x", "y")
_ENERGY_OPTIONS = {
    "range_meters": ("--range", METERS, "{:g}m", "How far a node's radio reaches."),
    "send_joules_per_byte": ("--send-energy", _JOULES, "{:g}J", "To send a byte one hop."),
    "receive_joules_per_byte": ("--receive-energy", _JOULES, "{:g}J", "To receive a byte."),
    "flash_joules_per_byte": ("--flash-energy", _JOULES, "{:g}J", "To read or write a byte."),
}
ENERGY_OPTIONS = tuple(_ENERGY_OPTIONS)


def _event_fields(text: str) -> dict[str, str]:
    fields: dict[str, str] = {}
    for part in text.split(","):
        written, equals, value = part.partition("=")
        key = written.strip().casefold()
        key = {"latitude": "lat", "longitude": "lon"}.get(key, key)
        if not equals or key not in _EVENT_KEYS:
            raise InvalidArgument(
                f"{part[:60]!r} is not KEY=VALUE, as in radius=50km,every=100y. "
                f"The keys are {', '.join(_EVENT_KEYS)}"
            )
        if key in fields:
            raise InvalidArgument(f"{key} is given twice. Give one --event for each kind")
        fields[key] = value
    return fields


def parse_event(text: str) -> RegionalEvent:
    """Parse text such as `radius=50km,every=100y,repair=60d`."""
    fields = _event_fields(text)
    if "radius" not in fields or ("rate" in fields) == ("every" in fields):
        raise InvalidArgument("give a radius, and either rate or every: radius=50km,every=100y")
    for key, example in (("radius", "50km"), ("every", "100y"), ("repair", "60d")):
        if fields.get(key, "").rstrip()[-1:].isdigit():
            raise InvalidArgument(f"{key}={fields[key][:60]} needs a unit, as in {key}={example}")
    if "rate" in fields:
        per_year = _units.parse_afr(fields["rate"])
    else:
        per_year = _units.parse_recurrence(fields["every"], "")
    centre = {
        **{
            a: parse_degrees(fields[a[:3]], a) for a in ("latitude", "longitude") if a[:3] in fields
        },
        **{f"{axis}_meters": parse_offset(fields[axis]) for axis in "xy" if axis in fields},
    }
    repair = fields.get("repair")
    return RegionalEvent(
        radius_meters=_units.parse_meters(fields["radius"]),
        per_year=per_year,
        repair_hours=RegionalEvent.repair_hours if repair is None else _units.parse_hours(repair),
        at=Position(**centre) if centre else None,
    )


def event_text(event: RegionalEvent) -> str:
    """Return the text that `parse_event` reads as `event`."""
    text = f"radius={event.radius_meters:.10g}m,every={1 / event.per_year:.10g}y"
    if event.repair_hours != RegionalEvent.repair_hours:
        text += f",repair={event.repair_hours:.10g}h"
    if at := event.at:
        axes = {"lat": at.latitude, "lon": at.longitude, "x": at.x_meters, "y": at.y_meters}
        text += "".join(
            f",{key}={value:.8f}".rstrip("0").rstrip(".")
            for key, value in axes.items()
            if value is not None
        )
    return text


def warn_of_misses(
    events: Iterable[RegionalEvent], devices: Sequence[PlannedDevice | StorageNode]
) -> None:
    """Warn of each event whose fixed centre is out of reach, as it is if a minus was left out."""
    for event in events:
        if (centre := event.at) is None:
            continue
        distances = [centre.distance_meters(one.position) for one in devices if one.position]
        if (nearest := min(distances, default=0)) > event.radius_meters:
            warn(
                f"the event {event_text(event)} destroys nothing: "
                f"its centre is {nearest:,.0f} m from the nearest device"
            )


event_option = click.option(
    "--event",
    "events",
    multiple=True,
    type=Quantity("event", parse_event),
    help="A kind of event that destroys all within a radius, such as radius=50km,every=100y. "
    "Add repair=60d if it is not 30 days, and lat=,lon= or x=,y= for a fixed centre.",
)
data_option = functools.partial(
    click.option,
    "--data",
    "data_bytes_per_year",
    type=Quantity("size", lambda text: _units.parse_yearly(text, _units.parse_size)),
)


def energy_options(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """Add the options to a command, which receives them as one EnergyModel named `energy`."""

    @functools.wraps(function)
    def run(**arguments: Any) -> _Result:
        figures = {name: arguments.pop(name) for name in _ENERGY_OPTIONS}
        return function(energy=EnergyModel(**figures), **arguments)

    for name, (flag, kind, form, meaning) in reversed(_ENERGY_OPTIONS.items()):
        default = form.format(getattr(EnergyModel, name))
        option_with_default(flag, name, type=kind, default=default, help=meaning)(run)
    return run


def refuse_options(names: Iterable[str], cause: str) -> None:
    """Raise a usage error if one of these parameters was given, since it would have no effect."""
    context = click.get_current_context()
    unused = set(names)
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in unused and source is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[0]} {cause}")
