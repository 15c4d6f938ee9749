import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.model.records import Cell, Question
from autograder.notebooks.code import (
    definitions,
    equivalence_key,
    imports,
    magics,
    segments,
    statements,
)
from autograder.notebooks.magics import to_python
from autograder.notebooks.passages import PLACEHOLDER
from autograder.notebooks.written import written_answer
from tests.tiny import notebook

PIECES = [
    "x = 1",
    "grader.check('q')",
    "if x:",
    "  pass",
    "'''",
    "%time y = 2",
    "!ls",
    "x = !ls \\",
    "np.mean?",
    "%%time",
    "?",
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
    assert to_python(source).count("\n") == source.count("\n")


@pytest.mark.parametrize(
    ("above", "bound"),
    [
        ("x = !ls", {"x"}),
        ("x = %timeit -o f()", {"x"}),
        ("np.mean?", set()),
        ("??np.mean", set()),
        ("\n\n%%time\nx = 1", {"x"}),
        ("%time x = f(\n  1)", {"x"}),
        ("!pip install \\\n  it's", set()),
        ("if True:\n    !ls (\n    x = 1", {"x"}),
        ("!ls\nx = (7\n  %n\n  != 1)", {"x"}),
        ("!ls\nx = '''why?\n%d\n!'''  # so?", {"x"}),
    ],
)
def test_ipython_syntax_is_read_and_keeps_its_lines(above, bound):
    *first, last = statements(f"{above}\ny = z")
    assert {name for each in first for name in each.binds} == bound
    assert (last.line, last.source, last.uses) == (above.count("\n") + 2, "y = z", {"y", "z"})
    assert not any("get_ipython" in each.uses for each in first)


def test_a_magic_is_not_seen_in_a_string_and_a_cell_may_hold_many():
    assert magics("%run -i helpers.py\nx = '''\n%run other'''") == (("run", "-i helpers.py"),)
    assert statements("!ls\n" * 5000 + "x = 1")[-1].line == 5001


@pytest.mark.parametrize("rest", ["", "\nx = !ls", "\nif x"])
def test_imports_and_definitions_are_found_even_beside_a_syntax_error(rest):
    cell = "import a.b, c as d\nfrom e import f\ndef g():\n    import h\n    i = ...\nj: int = 1"
    assert set(imports(cell + rest)) == {("a.b", "a"), ("c", "d"), ("e.f", "f"), ("h", "h")}
    left = {name: is_left for names, is_left in definitions(cell + rest) for name in names}
    assert (left["g"], left["j"], "i" in left) == (True, False, False)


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
