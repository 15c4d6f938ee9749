"""An assignment that never plots has no matplotlib loaded, and no notebook can tell."""

import subprocess
import sys
from contextlib import closing

import pytest

from autograder.formats.libraries import PLOTS, usual_for, wanted_by
from autograder.formats.native.course import load_native
from autograder.formats.protocol import Job
from autograder.model.records import Cell
from autograder.sandbox.host import protection
from autograder.service.workers.worker import Worker
from autograder.service.workers.worker_config import WorkerConfig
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


def test_the_modules_that_came_with_matplotlib_are_still_found(grade):
    files = {"sizes.py": b"import PIL\nSIZE = PIL.Image.new('L', (2, 3)).size"}
    version = grade("import packaging\nprint(packaging.version.parse('1.0'))").cells[0]
    size = grade("import sizes\nprint(sizes.SIZE)", files=files).cells[0]
    assert (tiny.printed(version), tiny.printed(size)) == ("1.0\n", "(2, 3)\n")


def test_a_worker_for_a_notebook_or_two_reads_a_plot(tmp_path):
    """It does not warm plotting, and its kernels cannot import our modules."""
    asked = tiny.question("line", "1\nplot: true", "", DRAW)
    check = "@check('line', points=1)\ndef test_line(plot): assert plot"
    course = tiny.make_course(
        tmp_path, [*tiny.MASTER, *asked], hidden=tiny.HIDDEN + check, cell_seconds=20
    )
    with tiny.grading(course, is_brief=True) as grade:
        run = grade(*tiny.RIGHT, asked[1], DRAW, "grader.check('line')")
    assert tiny.scores(run) == tiny.FULL | {"line": 1}


def test_a_style_file_in_the_graders_folder_changes_no_picture(grade, tmp_path, monkeypatch):
    course = tiny.make_course(tmp_path, [*tiny.MASTER, Cell("code", DRAW)], cell_seconds=20)
    (course / "matplotlibrc").write_text("axes.facecolor: red")
    monkeypatch.chdir(course)
    with tiny.grading(course, is_brief=True) as in_course:
        assert pictures(in_course(DRAW)) == pictures(grade(DRAW)) != []


def test_a_plot_question_needs_no_word_of_plotting(tmp_path):
    asked = tiny.question("line", "1\nplot: true", "", "pass")
    course = tiny.make_course(tmp_path, [*tiny.MASTER, *asked], cell_seconds=20)
    public = load_native(course, "tiny").public_part(course)
    config = WorkerConfig(public, protection.choose(), (str(course),), is_brief=True)
    notebook = tiny.notebook(*tiny.RIGHT, asked[1], "y = 1", "grader.check('line')")
    with closing(Worker(config)) as worker:
        assert tiny.scores(worker.grade(Job(notebook))) == {"double": 0.5}
    assert not config.has_plots


@pytest.mark.parametrize(
    ("module", "library"),
    [("formats.native.native_grader", "matplotlib"), ("cli.grade_summary", "numpy")],
)
def test_a_slow_import_is_left_to_those_that_need_it(module, library):
    code = f"import sys, autograder.{module}; sys.exit({library!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
