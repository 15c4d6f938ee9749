"""Builds artists with less work, to the same state. Anything unusual is left to matplotlib."""

from copy import copy
from functools import cache, wraps
from types import MethodType
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axes._base import _AxesBase
from matplotlib.axis import Axis
from matplotlib.markers import MarkerStyle
from matplotlib.patches import Circle, Ellipse, Rectangle
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, IdentityTransform
from numpy.typing import NDArray

from autograder.probe.matplotlib_internals import ready_made

_update_patch_limits: Any = vars(_AxesBase)["_update_patch_limits"]
_set_marker: Any = vars(MarkerStyle)["_set_marker"]


@wraps(_update_patch_limits)
def update_patch_limits(axes: Any, patch: Any) -> None:
    """Every bar and every ellipse has the same outline, whose extremes are slow to find."""
    is_usual = type(patch) in (Ellipse, Circle) or (type(patch) is Rectangle and patch.get_width())
    if is_usual and type(axes) is Axes and Artist.get_transform(patch) is axes.transData:
        axes.update_datalim(patch.get_patch_transform().transform(_extremes(patch.get_path())))
    else:
        _update_patch_limits(axes, patch)


@cache
def _extremes(path: Path) -> NDArray[np.float64]:
    curves: Any = path.iter_bezier(simplify=False)  # its stub leaves out the codes
    return np.vstack([curve([0, *curve.axis_aligned_extrema()[1], 1]) for curve, _ in curves])


@wraps(_set_marker)
def set_marker(style: Any, marker: Any) -> None:
    """Each tick after the first, and each entry of a legend, would `deepcopy` its markers."""
    if type(marker) is not MarkerStyle or not _is_simple(state := vars(marker)):
        _set_marker(style, marker)
        return
    path, transform = map(_twin, (state["_path"], state["_transform"]))
    path._vertices, path._codes, path._readonly = path._vertices.copy(), copy(path._codes), False
    transform._parents = {}
    if "_mtx" in vars(transform):
        transform._mtx = transform._mtx.copy()
    function = MethodType(state["_marker_function"].__func__, style)
    style.__dict__ = state | {"_path": path, "_transform": transform, "_marker_function": function}


def _is_simple(state: dict[str, Any]) -> bool:
    return (
        type(state["_marker"]) in (str, int)
        and type(state["_path"]) is Path
        and type(state["_transform"]) in (Affine2D, IdentityTransform)
        and state["_user_transform"] is state["_alt_path"] is None
    )


def _twin(original: object) -> Any:
    twin = object.__new__(type(original))
    vars(twin).update(vars(original))
    return twin


REPLACEMENTS = (
    (_AxesBase, "__init__", ready_made.init_axes),
    (Axis, "_get_tick", ready_made.get_tick),
    (_AxesBase, "_update_patch_limits", update_patch_limits),
    (MarkerStyle, "_set_marker", set_marker),
)


@cache
def install() -> None:
    for owner, name, replacement in REPLACEMENTS:
        setattr(owner, name, replacement)
    ready_made.note_classes()
