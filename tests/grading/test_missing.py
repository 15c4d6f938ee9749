import pytest

from autograder.model.records import Cell, Why
from tests.tiny import DOUBLE, FULL, QUADRUPLE, RIGHT, VALUE, failure, scores

BLANK = ["x = ...", "def double(n):\n    ...", "quadruple = ..."]


def doubts(run):
    return [doubt.why for doubt in run.doubts]


def test_a_notebook_with_none_of_the_answers_is_in_doubt(grade):
    run = grade("import math\nprint(math.pi)")
    assert doubts(run) == [Why.NO_ANSWERS]
    assert "none of this assignment's answers" in run.notes[0]


@pytest.mark.parametrize("cells", [[], [" "], BLANK, ["x = 1 / 0"], [VALUE], ["exec('x = 42')"]])
def test_an_empty_or_unfinished_notebook_is_not(grade, cells):
    assert doubts(grade(*cells)) == []


@pytest.mark.parametrize("kind", ["markdown", "raw"])
@pytest.mark.parametrize("blank", ["pass", BLANK[1]])
@pytest.mark.parametrize(
    "text",
    [
        DOUBLE,
        f"Here it is, I think:\n\n```python\n{DOUBLE}\n```\nIt doubles.",
        "My answer:\n\n    def double(\n        n,\n    ):\n\n        return 2 * n\nThat's all.",
        "double = lambda n: 2 * n",
    ],
)
def test_an_answer_in_a_cell_that_is_not_run_is_pointed_out(grade, kind, blank, text):
    run = grade(VALUE, blank, Cell(kind, text), "quadruple = lambda n: 4 * n")
    found = failure(run, "double")
    assert doubts(run) == [Why.MISPLACED]
    assert (found.cell, "Cell 3 has code that defines `double`" in found.message) == (3, True)
    assert scores(run) == FULL | {"double": 0}


@pytest.mark.parametrize(
    "cells",
    [
        [*RIGHT, Cell("markdown", DOUBLE)],
        ["x = 41", DOUBLE, QUADRUPLE, Cell("markdown", VALUE)],
        [*BLANK, Cell("markdown", "I could not write `double`, and x = my guess is no code.")],
        [*BLANK, Cell("markdown", f"```\n{BLANK[1]}\n```")],
    ],
)
def test_other_text_raises_no_doubt(grade, cells):
    assert doubts(grade(*cells)) == []
