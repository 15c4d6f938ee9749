import pytest
from msgspec.structs import replace

from autograder.intake.fit import Judge
from autograder.model.records import Assignment, Question
from autograder.notebooks.reader import read_notebook
from tests.intake.handins import LAB, REGRESSION, STARTER, SYSTEMS, notebook

OURS = ("x_2x2 = 1", "def is_inverse(A, B):\n    return True")
THEIRS = ("def fit_line(x, y):\n    x_2x2 = 1", "%%time\ndesign_matrix, other = 1, (")
OTTER = Assignment("hw01", "", (Question("q1", "", 1),))


@pytest.mark.parametrize(
    "assignment, sources, label, made_for",
    [
        (SYSTEMS, OURS, None, ""),
        (SYSTEMS, (), None, ""),
        (SYSTEMS, ("print(1)", "fit_line = 1"), None, ""),
        (SYSTEMS, STARTER, "systems", ""),
        (SYSTEMS, THEIRS, None, "regression"),
        (SYSTEMS, THEIRS, "regression", "regression"),
        (SYSTEMS, THEIRS + OURS, "regression", ""),
        (SYSTEMS, THEIRS + OURS, "lab", ""),
        (SYSTEMS, THEIRS + STARTER, "lab", "lab"),
        (SYSTEMS, OURS, "last_year", ""),
        (SYSTEMS, ("x = 1",), "chemistry", "chemistry"),
        (LAB, OURS, "systems", "systems"),
        (LAB, OURS, None, ""),
        (OTTER, THEIRS, "anything", ""),
        (replace(OTTER, otter_config={"assignment_name": "hw01"}), OURS, "hw02", "hw02"),
    ],
)
def test_which_assignment(assignment, sources, label, made_for):
    read = read_notebook(notebook(*sources, made_for=label), "x.ipynb")
    assert Judge(assignment, [SYSTEMS, REGRESSION, LAB]).fit(read).made_for == made_for


def test_a_verdict_follows_a_change_to_the_assignment(course):
    course.hand_in({"ann.ipynb": notebook(*THEIRS)})
    assert course.notes("ann") == "ann.ipynb was made for the assignment regression."
    course.assignment = replace(SYSTEMS, questions=LAB.questions)
    course.take()
    assert course.entries["ann"].submission.problem is None
