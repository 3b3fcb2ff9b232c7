"""Reads coordinates as people and spreadsheets write them: `-122.33`, `47,37`, `47°22'37"N`."""

import re
import unicodedata
from collections.abc import Mapping

from shardwell import _units
from shardwell._errors import InvalidArgument
from shardwell._reliability.regions import Position

COORDINATE_NAMES = {
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "long", "lng"),
    "coordinates": (
        "coordinates",
        "coords",
        "gps",
        "latlon",
        "latlong",
        "latlng",
        "latitudelongitude",
    ),
    "x": ("x", "easting"),
    "y": ("y", "northing"),
}
_HEMISPHERES = {"latitude": ("n", "s"), "longitude": ("e", "w")}
_SIDE = r"north|south|east|west|[nsew]"
_NUMBER = r"\d{1,3}(?:[.,]\d+)?"
_ANGLE = re.compile(
    rf"""(?P<before>{_SIDE})? \s* (?P<sign>[+-])? \s*
    (?P<degrees>{_NUMBER}(?:e[+-]\d\d?)?) \s* (?:°|deg(?:rees)?)?
    (?: (?:(?<!\d)|:) \s* (?P<minutes>{_NUMBER}) \s* '?
        (?: (?:(?<!\d)|:) \s* (?P<seconds>{_NUMBER}) \s* (?:"|'')? )? )?
    \s* (?P<after>{_SIDE})?""",
    re.VERBOSE,
)
# The marks that keyboards and word processors put in place of a degree, a prime and a minus.
_MARKS = str.maketrans("\xba\u02da\u2032\u2019\u2033\u201d\u2212\u2013", "°°''\"\"--")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text.translate(_MARKS)).casefold().strip()


def parse_degrees(text: str, axis: str, hemisphere: str = "") -> float:
    """Parse a "latitude" or a "longitude", and return degrees north or east.

    `hemisphere` is the letter to assume for a value that has none.
    """
    example = "47.377 or 47°22'37\"N" if axis == "latitude" else "-122.33 or 122°19'48\"W"
    wrong = InvalidArgument(f"{text[:60]!r} is not a {axis}, such as {example}")
    match = _ANGLE.fullmatch(_folded(text)) if len(text) <= 60 else None
    if not match or (match["before"] and match["after"]):
        raise wrong
    given = filter(None, match.group("degrees", "minutes", "seconds"))
    parts = [float(part.replace(",", ".")) for part in given]
    if any(part >= 60 for part in parts[1:]) or not all(part.is_integer() for part in parts[:-1]):
        raise wrong
    positive, negative = _HEMISPHERES[axis]
    written = (match["before"] or match["after"] or "")[:1]
    side = written or hemisphere or positive
    if side not in (positive, negative):
        raise InvalidArgument(f"a {axis} cannot be {side.upper()}, as {text!r} is. Is it swapped?")
    if match["sign"] == "-" and (written or side == negative):
        raise InvalidArgument(f"{text!r} has both a minus and a hemisphere: give just one")
    degrees = sum(part / 60.0**place for place, part in enumerate(parts))
    if degrees > (most := 90 if axis == "latitude" else 180):
        raise InvalidArgument(f"a {axis} is from -{most} to {most} degrees, and {text!r} is not")
    return -degrees if match["sign"] == "-" or side == negative else degrees


def parse_pair(text: str) -> tuple[float, float]:
    """Parse a latitude and then a longitude, as a map gives them: `47.377, 8.541`."""
    plain = _folded(text).strip("()[] ")
    for separator in (r"[;/]", r",\s", r"(?<=[ns]),?\s*(?=\d)", r"\s+", ","):
        if len(halves := re.split(separator, plain)) == 2:
            if re.fullmatch(
                r"[+-]?\d+,\d+", plain
            ):  # This may be one number, with a decimal comma.
                break
            return parse_degrees(halves[0], "latitude"), parse_degrees(halves[1], "longitude")
    raise InvalidArgument(f"{text[:60]!r} is not a latitude and a longitude, such as 47.377, 8.541")


def parse_offset(text: str, unit: str = "") -> float:
    """Parse an x or a y, which is a distance that may be negative, and return metres."""
    plain = _folded(text)
    meters = _units.parse_meters(plain.removeprefix("-"), unit or "m")
    return -meters if plain.startswith("-") else meters


class PositionReader:
    """Reads the positions of one list, and refuses a list whose positions do not fit together."""

    def __init__(self) -> None:
        self._first: Position | None = None
        self._bare: list[Position] = []  # Those with an x and a y that state no unit.
        self._numbers: list[str] = []  # Each x and y, as it was written.

    def read(self, cells: Mapping[str, tuple[str, str]]) -> Position | None:
        """Return the position in a row, if it has one. A cell is its text and its title's unit."""
        match [field for field in COORDINATE_NAMES if field in cells]:
            case []:
                return None
            case ["latitude", "longitude"]:
                (north, north_side), (east, east_side) = cells["latitude"], cells["longitude"]
                position = Position(
                    latitude=parse_degrees(north, "latitude", north_side),
                    longitude=parse_degrees(east, "longitude", east_side),
                )
            case ["coordinates"]:
                latitude, longitude = parse_pair(cells["coordinates"][0])
                position = Position(latitude=latitude, longitude=longitude)
            case ["x", "y"]:
                x, y = cells["x"], cells["y"]
                position = Position(x_meters=parse_offset(*x), y_meters=parse_offset(*y))
                self._numbers += re.findall(r"[\d.,]+", f"{x[0]} {y[0]}")
                if not x[1] and x[0][-1].isdigit():
                    self._bare.append(position)
            case given:
                raise InvalidArgument(
                    f"a position is latitude and longitude, or x and y, "
                    f"but this has {'only ' * (len(given) == 1)}{' and '.join(given)}"
                )
        self._first = self._first or position
        self._first.distance_meters(position)  # Refuses positions of two kinds.
        return position

    def check(self) -> None:
        """Refuse a list whose x and y, taken together, can be read in two ways."""
        self._check_points()
        self._check_degrees()

    def _check_points(self) -> None:
        """Refuse `1.200`, unless the other numbers show that the point marks decimals."""
        doubtful = [one for one in self._numbers if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", one)]
        others = [one for one in self._numbers if one not in doubtful]
        has_decimals = any(re.fullmatch(r"[\d,]*\.\d+", one) for one in others)
        is_fixed_width = not others and not all(one.endswith("0") for one in doubtful)
        if doubtful and not has_decimals and not is_fixed_width:
            raise InvalidArgument(
                f"the point in {doubtful[0]!r} may mark thousands or decimals: "
                f"write {doubtful[0].replace('.', '')} or {doubtful[0]}0"
            )

    def _check_degrees(self) -> None:
        """Refuse x and y that are probably degrees, as mapping programs export them.

        They are if they are in the range of degrees, and some are finer than a millimetre.
        """
        pairs = [(one.x_meters or 0, one.y_meters or 0) for one in self._bare]
        is_in_range = all(abs(x) <= 180 and abs(y) <= 90 for x, y in pairs)
        if is_in_range and any(round(value, 3) != value for pair in pairs for value in pair):
            raise InvalidArgument(
                "x and y may be degrees or metres. Call them longitude and latitude, or x_m and y_m"
            )
