"""Creates and saves figures. Import it only to draw: matplotlib is optional and slow to load."""

import io
import os

from shardwell._core import WITH_STORE
from shardwell._errors import Error, InvalidArgument, IoError

try:
    import matplotlib
    from matplotlib.axes import Axes as Axes
    from matplotlib.backend_bases import FigureCanvasBase
    from matplotlib.figure import Figure
    from matplotlib.patches import Rectangle as Rectangle
    from matplotlib.transforms import Bbox as Bbox
except ImportError as error:
    raise Error("plots need matplotlib. Install it with: pip install 'shardwell[plot]'") from error

# A colour-blind-safe palette. The first colour highlights what was chosen or proposed.
COLOURS = ("#d95f02", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#e6ab02", "#555555")

# Plots carry this text in their metadata. An existing file is replaced only if it has the text or
# is empty, so that a mistyped --plot cannot destroy other data.
_MARK = "Drawn by shardwell"
_METADATA: dict[str, dict[str, str | None]] = {
    "png": {"Software": _MARK},
    "svg": {"Creator": _MARK, "Date": None},
    "pdf": {"Creator": _MARK},
    "eps": {"Creator": _MARK},
    "ps": {"Creator": _MARK},
}
_MAX_PICTURE_BYTES = 64 << 20


def _format(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()


def _may_replace(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            content = file.read(_MAX_PICTURE_BYTES)
    except OSError as error:
        raise IoError(f"cannot read {path}: {error.strerror}") from None
    return not content or _MARK.encode() in content


def check_path(path: str) -> None:
    """Raise InvalidArgument if `path` has an unknown suffix, no folder, or a file to preserve."""
    if _format(path) not in FigureCanvasBase.get_supported_filetypes():
        raise InvalidArgument(f"cannot tell a picture format from {path}. End it in .png or .svg")
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise InvalidArgument(f"cannot write {path}: its folder does not exist")
    if os.path.lexists(path) and not _may_replace(path):
        raise InvalidArgument(
            f"will not write over {path}, which is not marked as a picture of shardwell's."
            " Delete it, or give another name"
        )


def new_figure(width_inches: float, height_inches: float) -> Figure:
    return Figure(figsize=(width_inches, height_inches), layout="constrained")


def style_axes(axes: Axes) -> None:
    """Add a faint grid and remove the top and right borders."""
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)


def save(figure: Figure, path: str) -> None:
    """Write `figure` in the format of the path's suffix. An SVG is reproducible and keeps its
    text."""
    check_path(path)
    picture = io.BytesIO()
    kind = _format(path)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "shardwell"}):
        figure.savefig(picture, format=kind, dpi=110, metadata=_METADATA.get(kind))
    _write(path, picture.getvalue())


def _write(path: str, picture: bytes) -> None:
    if WITH_STORE:
        from shardwell._core.files import write_file

        write_file(os.fsencode(os.path.realpath(path)), picture, _may_replace(path))
        return
    mode = "wb" if _may_replace(path) else "xb"
    try:
        with open(path, mode) as file:
            file.write(picture)
    except OSError as error:
        raise IoError(f"cannot write {path}: {error.strerror}") from None
