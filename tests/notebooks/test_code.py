import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.model.records import Cell, Question
from autograder.notebooks.code import equivalence_key, segments, statements
from autograder.notebooks.written import PLACEHOLDER, written_answer
from tests.tiny import notebook

PIECES = [
    "x = 1",
    "grader.check('q')",
    "if x:",
    "  pass",
    "'''",
    "%time y = 2",
    "!ls",
    "",
    "\0",
    "(",
]


@settings(derandomize=True, database=None)
@given(st.lists(st.sampled_from(PIECES)).map("\n".join))
def test_any_cell_is_read_and_its_segments_rejoin(source):
    assert (
        "\n".join(segment.source for segment in segments(notebook(Cell("code", source)))) == source
    )
    assert all(statement.line >= 1 for statement in statements(source))


def test_layout_and_local_names_do_not_tell_answers_apart():
    key = equivalence_key("def f(a):\n    b = a * 2\n    return b")
    assert key == equivalence_key('def f(x: int):\n  "Doc"\n  y=x*2 # twice\n\n  return (y)')
    assert key != equivalence_key("def f(a):\n    b = a * 3\n    return b")


WHY = Question("why", "Why so?", 1, True, "### Why so?\n\nExplain.")


def text(source):
    return Cell("markdown", source)


@pytest.mark.parametrize(
    ("cells", "answer"),
    [
        ([text(WHY.prompt), text(PLACEHOLDER)], ""),
        ([text(WHY.prompt), text("Because."), text("## Handing in\nSave.")], "Because."),
        (
            [text(f"{WHY.prompt}\n\nBecause."), "x = 1", text("Other.")],
            "Because.\n\n```python\nx = 1\n```\n\nOther.",
        ),
        ([text(WHY.prompt), "# Because."], "Because."),
        ([text(WHY.prompt), "", Cell("raw", f"{PLACEHOLDER} Because.")], "Because."),
        (
            [text("## 8. WHY SO\n#### Mine\nBecause."), text("## Next\nGiven.")],
            "#### Mine\nBecause.",
        ),
        ([text("Because.")], ""),
    ],
)
def test_written_answers(cells, answer):
    assert written_answer(notebook(*cells), WHY, [WHY.prompt, "## Next\nGiven."])[0] == answer
