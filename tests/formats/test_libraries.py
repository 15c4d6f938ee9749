"""An assignment that never plots has no matplotlib loaded, and no notebook can tell."""

import subprocess
import sys

import pytest

from autograder.formats.libraries import PLOTS, usual_for, wanted_by
from autograder.formats.native.course import load_native
from autograder.model.records import Cell
from tests import tiny

IS_LOADED = "import sys\nprint('matpl' 'otlib' in sys.modules)"
DRAW = "import matplotlib.pyplot as plt\nplt.plot([1, 3, 2])\nplt.title('$x_1$')\nplt.show()"
OWN_MODULE = {"drawing.py": DRAW.encode()}


def pictures(run):
    return [output.image for cell in run.cells for output in cell.outputs if output.image]


@pytest.mark.parametrize(
    ("code", "has_plots"),
    [
        ("import math, numpy, scipy.linalg", False),
        ("import pandas", True),
        ("import skimage", True),
        ("%pylab inline", True),
    ],
)
def test_an_assignment_has_matplotlib_if_it_may_plot(tmp_path, code, has_plots):
    course = tiny.make_course(tmp_path, [Cell("code", code), *tiny.MASTER])
    assert (PLOTS in usual_for(load_native(course, "tiny"))) == has_plots


@pytest.mark.parametrize("library", ["pandas", "seaborn", "sklearn", "statsmodels", "sympy"])
def test_a_library_that_may_plot_comes_with_matplotlib(library):
    assert PLOTS in wanted_by([f"import {library}"])


def test_only_a_notebook_that_plots_finds_matplotlib(grade):
    runs = [grade(IS_LOADED, *more, *tiny.RIGHT) for more in ([], [DRAW], [])]
    assert [tiny.printed(run.cells[0]) for run in runs] == ["False\n", "True\n", "False\n"]


@pytest.mark.parametrize(
    "hidden_import",
    [
        "import drawing",
        "try:\n    import drawing\nexcept ImportError:\n    pass",
        "import os\nif not os.fork():\n    try:\n        import drawing\n    finally:\n"
        "        os._exit(0)\nos.wait()\nif 'matpl' 'otlib' in sys.modules:\n    import drawing",
    ],
)
def test_an_import_that_the_cells_do_not_show_draws_the_same(grade, hidden_import):
    run = grade(IS_LOADED, hidden_import, *tiny.RIGHT, files=OWN_MODULE)
    assert pictures(run) == pictures(grade(DRAW)) != []
    assert tiny.scores(run) == tiny.FULL
    assert tiny.printed(grade(IS_LOADED).cells[0]) == "False\n"


@pytest.mark.parametrize(
    ("module", "library"),
    [("formats.native.native_grader", "matplotlib"), ("cli.grade_summary", "numpy")],
)
def test_a_slow_import_is_left_to_those_that_need_it(module, library):
    code = f"import sys, autograder.{module}; sys.exit({library!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
