import json

import pytest

from autograder.formats.loading import assignment_names
from autograder.formats.native.course import starter_path
from autograder.formats.native.master import read_master
from autograder.formats.native.starter import make_starter, refresh_starter, starter_files
from autograder.model.errors import Problem
from autograder.model.records import Cell
from autograder.notebooks.reader import read_notebook
from autograder.notebooks.written import written_answer
from tests.tiny import MASTER, REPOSITORY, make_course

ANSWER = 4  # the position of the first answer cell


def starter(root, *, answer=MASTER[ANSWER].source, after=()):
    master = [*MASTER[:ANSWER], Cell("code", answer), *MASTER[ANSWER + 1 :], *after]
    return read_notebook(make_starter(make_course(root, master), "tiny"), "tiny")


@pytest.mark.parametrize("name", assignment_names(REPOSITORY))
def test_the_committed_starter_is_fresh_and_unanswered(name):
    for path, content in starter_files(REPOSITORY, name).items():
        assert path.read_bytes() == content, f"{path} is stale. Run `autograder build {name}`."
    master = read_master(REPOSITORY, name)
    notebook = read_notebook(starter_path(REPOSITORY, name).read_bytes(), name)
    for question in master.questions:
        assert any(f"**{question.points:g} point" in cell.source for cell in notebook.cells)
        if question.manual:
            assert written_answer(notebook, question, master.given_text) == ("", ())


@pytest.mark.parametrize(
    ("answer", "line", "cause"),
    [
        ("y = 1  # SOLUTION\nx = 42  # SOLUTON", 2, "Did you mean `# SOLUTION`"),
        ("y = 1  # SOLUTION\nx = 42  # solution", 2, "not a known marker"),
        ("y = 1  # SOLUTION\nx = 42  #  SOLUTION", 2, "not a known marker"),
        ("y = 1  # SOLUTION\nx = 42  # Soluiton", 2, "not a known marker"),
        ("#BEGIN SOLUTION\nx = 42\n# END SOLUTION", 1, "Did you mean `# BEGIN SOLUTION`"),
        ("### BEGIN SOLUTION\nx = 42\n### END SOLUTION", 1, "not a known marker"),
        ("# START SOLUTION\nx = 42\n# END SOLUTION", 1, "not a known marker"),
        ("x = 42  # SOLUTION\n# BEGIN HIDDEN TESTS\nassert x == 42", 2, "not a known marker"),
        ("y = 1\n# BEGIN SOLUTION\nx = 42", 2, "never closed"),
        ("x = 42\n# END SOLUTION", 2, "no `# BEGIN SOLUTION`"),
        ("# BEGIN SOLUTION\n# BEGIN SOLUTION\nx = 42\n# END SOLUTION", 2, "still open"),
        ("x = 42  # BEGIN SOLUTION\n# END SOLUTION", 1, "line of its own"),
        ("# SOLUTION\nx = 42", 1, "only the line that it ends"),
        ("x = 42", 1, "has no marker"),
        ("x = (40  # SOLUTION\n     + 2)", 1, "one line of several"),
        ("%time y = 1\nx = sum([\n    40, 2,\n])  # SOLUTION", 4, "one line of several"),
        ("x = 40 + \\\n    2  # SOLUTION", 2, "one line of several"),
        ("for i in [42]:  # SOLUTION\n    x = i", 1, "is not Python"),
    ],
)
def test_a_marker_that_would_leak_stops_it(tmp_path, answer, line, cause):
    with pytest.raises(Problem) as raised:
        starter(tmp_path, answer=answer)
    assert f"tiny.ipynb, cell {ANSWER + 1}, line {line}: " in str(raised.value)
    assert cause in str(raised.value)


@pytest.mark.parametrize(
    "cell",
    [
        Cell("code", "y = 1\nz = 2  # SOLUTION"),
        Cell("markdown", "Text\n# BEGIN SOLUTION\nThe answer\n# END SOLUTION"),
    ],
)
def test_a_marker_outside_a_solution_block_stops_it(tmp_path, cell):
    with pytest.raises(Problem, match=rf"cell {len(MASTER) + 1}, line 2: .* hides nothing here"):
        starter(tmp_path, after=[cell])


@pytest.mark.parametrize(
    ("answer", "left"),
    [
        ("x = 42  # the solution  # SOLUTION", "x = ..."),
        ("# resolution\n# no solution\nx = 42  # SOLUTION", "# resolution\n# no solution\nx = ..."),
        ("def f():\n    # BEGIN SOLUTION\n    return 42\n    # END SOLUTION", "def f():\n    ..."),
        (
            '# BEGIN SOLUTION NO PROMPT\nx = 42\n# END SOLUTION\n""" # BEGIN PROMPT\nx = 0\n'
            '"""; # END PROMPT',
            "x = 0",
        ),
    ],
)
def test_otters_markers_and_ordinary_comments_pass(tmp_path, answer, left):
    assert left in [cell.source for cell in starter(tmp_path, answer=answer).cells]


def test_points_are_left_out_where_they_would_pass_for_a_written_answer(tmp_path):
    master = [Cell(c.kind, c.source.replace("tiny_why", "Why-1")) for c in MASTER]
    root = make_course(tmp_path, master)
    notebook, question = read_notebook(make_starter(root, "tiny"), ""), read_master(root, "tiny")
    assert written_answer(notebook, question.questions[-1], question.given_text)[0] == ""


def test_refreshing_writes_an_outline_without_solutions(tmp_path):
    refresh_starter(make_course(tmp_path), "tiny")
    outline = json.loads((tmp_path / "assignments/tiny/.grader.json").read_bytes())
    assert [question["points"] for question in outline["questions"]] == [1, 2, 1, 1]
    assert not any({"solution", "rubric"} & set(question) for question in outline["questions"])
