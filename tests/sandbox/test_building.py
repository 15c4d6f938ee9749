"""Figures that are built with the shortcuts are those that plain matplotlib builds."""

import itertools
import pickle
import weakref
from collections import OrderedDict
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from types import MethodType
from unittest.mock import patch

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from matplotlib import colors, patches
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import BboxBase, TransformNode

from autograder.model.limits import Limits
from autograder.notebooks.code import Segment
from autograder.probe.matplotlib_internals import (
    building,
    drawing_unseen,
    noting_figures,
    ready_made,
)
from autograder.probe.matplotlib_internals.template import Template
from autograder.sandbox.host import protection
from autograder.sandbox.host.session import Session
from autograder.sandbox.host.warm_parent import WarmParent
from autograder.sandbox.messages import Setup

x = np.linspace(0.1, 5, 12)
y = np.random.default_rng(0).normal(size=12)
NAMES = {"plt": plt, "np": np, "pd": pd, "sns": sns, "patches": patches, "x": x, "y": y}
CACHES = ("_parents", "_invalid", "_inverted", "_mtx", "_affine")
PLOTS = {
    "empty": "plt.gca()",
    "legend": "for m in 'o', '$a$', (5, 1): plt.plot(x, y, marker=m, label='a')\n"
    "plt.plot(y, 's', fillstyle='left', label='b'); plt.legend(); plt.title('T'); plt.grid()",
    "size": "f = plt.figure(figsize=(3, 2), dpi=70); f.subplots_adjust(left=0.3); plt.plot(x)\n"
    "f.set_size_inches(2, 3); f.set_dpi(50)",
    "shared": "a, b = plt.subplots(2, sharex=True)[1]; a.plot(x); b.twinx().semilogy(x)",
    "shared later": "a = plt.subplot(221); a.loglog(x, x); a.invert_xaxis()\n"
    "plt.subplot(222, sharex=a, sharey=a).plot(x * 9); b = plt.subplot(223); b.bar(['a'], 1)\n"
    "b.set_ylim(3, 0); plt.subplot(224, sharex=b, sharey=b)",
    "constrained": "plt.subplots(1, 2, layout='constrained', width_ratios=[1, 2])[1][1].plot(y)",
    "colour bar": "plt.contourf(np.outer(x, y)); plt.colorbar(); plt.tight_layout()",
    "polar and 3d": "plt.subplot(121, polar=True).bar(x, x)\n"
    "plt.subplot(122, projection='3d').plot(x, y, x)",
    "dates": "plt.bar(np.arange(12).astype('M8[D]'), y); plt.xticks(rotation=30)",
    "units later": "plt.plot([0, 1]); plt.plot(['a', 'b'], [1, 2]); plt.barh(4, [0, np.nan, 2])",
    "patches": "plt.hist(y); a = plt.gca(); a.add_patch(patches.Ellipse((1, 9), 9, 2, angle=20))\n"
    "a.add_patch(plt.Circle((-7, 0), 2)); a.axvspan(8, 9)\n"
    "a.add_patch(plt.Rectangle((0, -3), 2, -1, angle=50)); a.autoscale()",
    "spines": "plt.plot(y); plt.gca().spines['left'].set_position('center'); plt.minorticks_on()\n"
    "plt.tick_params(direction='in', colors=(1, 0, 0), axis='x'); plt.tick_params(labelsize=6)",
    "cleared": "plt.loglog(x); plt.cla(); plt.scatter(x, y); plt.gca().inset_axes([0, 0, .4, .4])",
    "style": "plt.style.use('ggplot'); plt.subplots(1, 2)[1][1].plot(x, y)",
    "settings": "plt.subplot(121); plt.rc('xtick', top=True); plt.rc('font', size=6)\n"
    "plt.plot(x); plt.subplot(122)",
    "changed in place": "plt.rc('font', family=['serif']); plt.subplot(131); plt.subplot(132)\n"
    "plt.rcParams['font.family'][0] = 'monospace'; plt.subplot(133)",
    "array colours": "plt.rc('axes', prop_cycle=plt.cycler(color=plt.cm.jet(x / 5)))\n"
    "plt.rc('xtick', color=np.ones(3) / 2); plt.subplots(2)[1][1].plot(y)",
    "sketched": "plt.xkcd(); plt.rc('font', family='serif'); plt.subplots(2)[1][1].plot(y)",
    "colour codes": "plt.rc('axes', edgecolor='b'); plt.subplot(121)\n"
    "sns.set_color_codes(); plt.subplot(122)",
    "seaborn": "sns.set_theme(); plt.subplot(121); plt.subplot(122)\n"
    "sns.histplot(y); sns.despine()",
    "pandas": "pd.DataFrame({'x': x, 'y': y}).plot(x='x')",
}


@contextmanager
def with_shortcuts():
    """Gives a spy on the copying. The usual templates have been made."""
    with ExitStack() as stack:
        for owner, name, replacement in building.REPLACEMENTS:
            stack.enter_context(patch.object(owner, name, replacement))
        for name in ("AXES", "TICKS"):
            stack.enter_context(patch.object(ready_made, name, ready_made.Templates(patience=1)))
        Figure(figsize=(9, 7), dpi=33).add_subplot(2, 3, 4).get_xticklabels()
        spy = patch.object(Template, "fill", autospec=True, side_effect=Template.fill)
        yield stack.enter_context(spy)


def state(value, seen):
    """All that it holds, and which parts are the same object."""
    if isinstance(value, np.ndarray):
        return value.shape, value.flags.writeable, value.tobytes() if value.dtype != object else 0
    if isinstance(value, weakref.ref):
        return state(value(), seen)
    if isinstance(value, MethodType):
        return value.__name__, type(value.__self__)
    if isinstance(value, partial):
        return state((value.func, value.args), seen)
    if isinstance(value, list | tuple):
        return [state(each, seen) for each in value]
    if type(value) in (dict, OrderedDict):
        return [(str(key)[:9], state(each, seen)) for key, each in value.items()]
    if isinstance(value, str | int | float | np.number | set | itertools.count | None):
        return type(value), repr(value)
    if not type(value).__module__.startswith("matplotlib") or not hasattr(value, "__dict__"):
        return type(value)
    if id(value) not in seen:
        seen[id(value)] = len(seen), value
    return seen[id(value)][0]


def attributes(value):
    """For a transform, what it works out stands for what it has cached."""
    if not isinstance(value, TransformNode):
        return {name: each for name, each in vars(value).items() if name != "manager"}
    result = value.get_points() if isinstance(value, BboxBase) else value.get_affine().get_matrix()
    return vars(value) | dict.fromkeys(CACHES) | {"result": result}


def states(figure):
    seen, found = {}, []
    state(figure, seen)
    while waiting := [value for _, value in list(seen.values())[len(found) :]]:
        for value in waiting:
            found.append((type(value), state(attributes(value), seen)))
    for (_, value), each in zip(seen.values(), found, strict=True):
        if isinstance(value, TransformNode):  # which transforms it would invalidate
            each[1].append(sorted(seen[key][0] for key in list(value._parents) if key in seen))
    return found


def pixels(figure):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return bytes(canvas.buffer_rgba())


def built(code):
    named = colors.get_named_colors_mapping()
    with drawing_unseen(), patch.dict(named):
        plt.rc("figure", dpi=40)
        exec(code, dict(NAMES))
        result = states(plt.gcf()), pixels(plt.gcf())
    named.cache.clear()
    return result


@pytest.mark.parametrize("name", PLOTS)
def test_a_figure_has_the_same_state_and_pixels(name):
    expected_states, expected_pixels = built(PLOTS[name])
    with with_shortcuts():
        found_states, found_pixels = built(PLOTS[name])
    for found, expected in zip(found_states, expected_states, strict=True):
        assert found == expected
    assert found_pixels == expected_pixels


def test_axes_and_ticks_are_copied_and_share_nothing_that_changes():
    with with_shortcuts() as copying, plt.rc_context({"figure.figsize": (2, 2)}):
        with noting_figures() as noted:
            first = Figure().add_subplot()
        assert list(noted) == [first.figure]
        assert copying.call_count == 1
        before = states(Figure().add_subplot().figure)
        first.plot(["a", "b"], [5, 9])
        first.set(title="T", yscale="log", facecolor="red", position=(0, 0, 0.5, 0.5))
        first.tick_params(colors="blue")
        assert pixels(pickle.loads(pickle.dumps(first.figure))) == pixels(first.figure)
        assert copying.call_count > 3
        assert states(Figure().add_subplot().figure) == before


def test_a_class_that_the_notebook_changed_is_built_by_matplotlib():
    with with_shortcuts(), patch.object(Axes, "grid") as grid:
        Figure().add_subplot()
    assert grid.called


def test_a_class_that_was_changed_before_any_template_is_noticed_too():
    with with_shortcuts(), patch.dict(ready_made._classes_at_first):
        ready_made.note_classes()
        ready_made.AXES = ready_made.Templates(patience=1)
        with patch.object(Axes, "grid") as grid:
            Figure().add_subplot()
            grid.reset_mock()
            Figure().add_subplot()
    assert grid.called


def test_a_copied_marker_has_its_own_shape():
    with with_shortcuts():
        twin = MarkerStyle(square := MarkerStyle("s"))
    twin.get_path().vertices[:] = 0
    twin._transform.scale(2)
    assert states(square) == states(MarkerStyle("s"))


def test_a_kernel_copies_its_first_axes_and_ticks(tmp_path):
    source = """
import sys, matplotlib.pyplot as plt
built = set()
sys.setprofile(lambda frame, *_: built.add(frame.f_code.co_qualname))
plt.gca().get_yticklabels()
sys.setprofile(None)
assert "Template.fill" in built and not {"Tick.__init__", "Axis.__init__"} & built
"""
    with closing(WarmParent(tmp_path)) as parent:
        parent.set_up(Setup(Limits(), protection.choose(), (), ""))
        with closing(Session(parent, {})) as session:
            assert session.run_cell(Segment(1, 1, source)).error is None
