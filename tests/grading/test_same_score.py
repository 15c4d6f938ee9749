"""One answer gets one score, whatever its luck, its classmates, its pace or the grader's home."""

import pytest

from autograder.authoring.synthetic import solved, with_cell
from autograder.formats.native.course import load_native
from tests.tiny import (
    DOUBLE,
    FULL,
    HIDDEN,
    MASTER,
    QUADRUPLE,
    REPOSITORY,
    RIGHT,
    VALUE,
    grading,
    make_course,
    question,
    scores,
)

# Wrong only where rounding hides that a matrix is singular.
TRUSTING_ZERO = {
    "classify": """
def system_kind(A, b):
    rank, unknowns = np.linalg.matrix_rank(A), A.shape[1]
    if len(A) == unknowns and np.linalg.det(A) != 0:
        return "unique"
    if np.linalg.matrix_rank(np.column_stack([A, b])) > rank:
        return "none"
    return "unique" if rank == unknowns else "infinite"
""",
    "solve_any": """
def solve_system(A, b):
    try:
        return np.linalg.solve(A, b)
    except np.linalg.LinAlgError:
        return np.linalg.pinv(A) @ b
""",
}
DRAWS = """
@check("draw", points=1)
def test_draws(nb):
    '''Draws anew each time'''
    assert len({nb.draw() for _ in range(8)}) == 8
"""


def test_trusting_an_exact_zero_loses_the_same_points_under_any_comment():
    package = load_native(REPOSITORY, "linear_systems")
    work = solved(package, TRUSTING_ZERO)
    with grading(REPOSITORY, "linear_systems") as grade:
        found = [scores(grade(*with_cell(work, 1, f"# {n}").cells)) for n in range(12)]
    assert len({sum(each.values()) for each in found}) == 1
    points = {question.id: question.points for question in package.assignment.questions}
    assert all(found[0][name] < points[name] for name in TRUSTING_ZERO)


def test_a_submodule_that_only_a_classmate_imported_is_not_there(tmp_path):
    cell = "import multiprocessing\nmultiprocessing.connection\nx = 42"
    with grading(make_course(tmp_path, cell_seconds=20)) as grade:
        alone = scores(grade(cell))
        grade("from sklearn.linear_model import LinearRegression")
        assert scores(grade(cell)) == alone


def test_a_setting_that_a_checked_function_changes_is_undone_at_any_pace(tmp_path):
    double = "def double(n):\n    plt.rcParams['font.size'] = 50\n    return 2 * n"
    cells = ["import time, matplotlib.pyplot as plt", double, "grader.check('double')", QUADRUPLE]
    cells.append("x = 42 if plt.rcParams['font.size'] < 50 else 0")
    with grading(make_course(tmp_path, cell_seconds=20, call_seconds=5)) as grade:
        quick, slow = (grade(cells[0], f"time.sleep({s})", *cells[1:]) for s in (0, 3.5))
    assert (scores(quick), scores(slow)) == (FULL, FULL)


def test_a_check_that_takes_long_is_not_seeded_again_halfway(tmp_path):
    draw = "import numpy as np\ndef draw():\n    {}\n    return np.random.rand()"
    master = [*MASTER, *question("draw", 1, "draw", draw.format("pass"))]
    limits = {"cell_seconds": 20, "call_seconds": 10, "notebook_seconds": 40}
    with grading(make_course(tmp_path, master, hidden=HIDDEN + DRAWS, **limits)) as grade:
        found = [scores(grade(draw.format(f"sum(range({n}))")))["draw"] for n in (1, 10**7)]
    assert found == [1, 1]


def test_cd_into_drive_costs_nothing_with_a_new_or_a_used_home(tmp_path, monkeypatch):
    course = make_course(tmp_path / "course", cell_seconds=20)
    (tmp_path / "new").mkdir()
    (tmp_path / "used/.ipython/profile_default/db").mkdir(parents=True)
    found = []
    for home in ("new", "used"):
        monkeypatch.setenv("HOME", str(tmp_path / home))
        with grading(course) as grade:
            found.append(scores(grade(f"%cd /content/drive/MyDrive\n{VALUE}", DOUBLE, QUADRUPLE)))
    assert found == [FULL, FULL]


def test_the_words_of_a_message_change_no_score(tmp_path):
    found = []
    for n, words in enumerate(["It is not the answer.", "It is neither `None` nor the answer."]):
        body = f"if nb.x != 42: raise Mismatch({words!r})"
        hidden = HIDDEN.replace("expect(nb.x).close_to(solution.x)", body)
        hidden = hidden.replace("import check", "import Mismatch, check")
        with grading(make_course(tmp_path / str(n), hidden=hidden)) as grade:
            found.append(scores(grade("x = 1", "grader.check('value')", *RIGHT)))
    assert found == [FULL, FULL]


@pytest.mark.parametrize("module", ["tqdm", "absent"])
def test_a_missing_library_above_numpy_costs_nothing(grade, module):
    imports = f"from {module} import tqdm\nimport numpy as np"
    assert scores(grade(imports, "x = np.sum([40, 2])", DOUBLE, QUADRUPLE)) == FULL
