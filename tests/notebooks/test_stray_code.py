"""Hand-marked code that stands in the wrong place is never taken for a blank."""

import pytest

from autograder.model.records import Cell, Notebook, Question
from autograder.notebooks.passages import Given
from autograder.notebooks.written import written_result

TASK = Cell("markdown", "<!-- BEGIN QUESTION -->\n\n### Draw it\n\nDraw the waits.")
NEXT = Cell("markdown", "<!-- END QUESTION -->\n\n### The mean")
ASKED = Question("draw", "Draw it", 1, True, "Draw the waits.", extra_credit=True, stubs=("...",))
GIVEN = Given((TASK.source, NEXT.source), ("import math",), frozenset({"mean"}))
MEAN = [NEXT, "total = 6", "mean = total / 3", "grader.check('mean')"]


@pytest.mark.parametrize(
    ("cells", "found"),
    [
        (["import math", TASK, "...", *MEAN], False),
        (["find_checks()", "grader = Notebook()", TASK, NEXT, "mean = 2"], False),
        (["import math", "scratch = 1", TASK, "...", *MEAN, "", "grader.export()"], False),
        (["import math", TASK, "...", *MEAN, "plt.hist(waits)"], True),
        (["import math", "plt.hist(waits)", *MEAN], True),
        (["import math", "plt.hist(waits)", TASK, *MEAN], True),
    ],
)
def test_code_in_the_wrong_place_is_shown_to_staff(cells, found):
    notebook = Notebook(tuple(Cell("code", c) if isinstance(c, str) else c for c in cells))
    answer = written_result(notebook, ASKED, GIVEN, (), {}).answer
    assert ("plt.hist" in answer) if found else not answer
