"""Reading nbgrader's sources, and the handout that they give."""

import io
import json
import zipfile

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from autograder.formats.loading import load_assignment
from autograder.model.errors import Problem
from tests.formats.nbgrader.course import (
    ONE,
    graded,
    hidden,
    marked,
    solution,
    write,
    write_sources,
)


def load(course, one=ONE):
    write_sources(course / "solutions/ps", one)
    return load_assignment(course, "ps")


def test_questions_have_their_prompts_and_staff_get_the_mark_scheme(tmp_path):
    questions = {q.id: q for q in load(tmp_path).assignment.questions}
    assert [(q.id, q.points) for q in questions.values() if q.manual] == [
        ("one.why", 2),
        ("two.plot", 4),
    ]
    assert questions["one.t2"].prompt == "## Squares\n\nWrite `square`."
    assert questions["two.plot"].prompt == "Plot it."
    assert "1 for the axes" in questions["two.plot"].solution


def test_no_handout_holds_a_secret(tmp_path):
    why = ONE[-1] | {"attachments": {"a.png": {"image/png": "SECRET"}}}
    output = {"output_type": "stream", "name": "stdout", "text": "SECRET"}
    loaded = load(tmp_path, [*ONE[:-1], why, new_code_cell("square(2)") | {"outputs": [output]}])
    with zipfile.ZipFile(io.BytesIO(loaded.hand_out(tmp_path))) as handout:
        assert handout.namelist() == ["ps/data.txt", "ps/one.ipynb", "ps/two.ipynb"]
        assert not any(b"SECRET" in handout.read(name) for name in handout.namelist())


def test_the_config_is_read_and_not_run(tmp_path):
    (tmp_path / "nbgrader_config.py").write_text(
        "import no_such_module\n"
        "c.ClearSolutions.begin_solution_delimeter = 'DEBUT'\n"
        "c.ClearSolutions.end_solution_delimeter = 'FIN'\n"
        "c.ClearSolutions.code_stub = dict(python='...')\n"
        "c.IncludeHeaderFooter.header = 'source/header.ipynb'\n"
        "c.Execute.timeout = 90\n"
    )
    with pytest.raises(Problem, match=r"names source/header\.ipynb, which is not here\. Copy it"):
        load(tmp_path)
    write(tmp_path / "solutions/header.ipynb", [new_markdown_cell("Name:")])
    answer = marked("x = 1\n# DEBUT\ny = 2\n# FIN", "a", "solution")
    write(tmp_path / "solutions/new/new.ipynb", [answer, graded("assert y", "t", 1)])
    loaded = load_assignment(tmp_path, "new")
    assert [cell.source for cell in loaded.notebooks[0].blank.cells[:2]] == ["Name:", "x = 1\n..."]
    assert loaded.limits.cell_seconds == 90


def test_mistyped_markers_still_hide_their_tests(tmp_path):
    test = graded("# hidden tests follow\n### Begin hidden test\nx\n### END HIDDENT TEST", "t", 1)
    assert load(tmp_path, [test]).notebooks[0].blank.cells[0].source == "# hidden tests follow"


def test_the_first_schema_is_read(tmp_path):
    marks = {"grade": True, "grade_id": "t", "points": "1.5"}
    old = new_code_cell("assert True", metadata={"nbgrader": marks})
    assert load(tmp_path, [old]).assignment.questions[0].points == 1.5


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        (new_code_cell(solution("x = 1")), "holds a solution, but is no answer cell"),
        (new_code_cell(hidden("assert x")), "holds hidden tests, but is no test cell"),
        (marked("### BEGIN SOLUTION\nx", "a", "solution"), "with no 'END SOLUTION' below"),
        (graded("# Begin hidden\nx\n# END HIDDEN TESTS", "a", 1), "no 'BEGIN HIDDEN TESTS' above"),
        (graded("x", "setup", 1), "has the id 'setup' of a cell above"),
        (graded("x", "", 1), "has no id"),
        (graded("x", "a", "two"), "is worth 'two' points"),
        (graded("### AUTOTEST x", "a", 1), "--source_with_tests"),
    ],
)
def test_a_bad_source_gets_the_file_the_cell_and_the_fix(tmp_path, cell, said):
    with pytest.raises(Problem, match=rf"one\.ipynb: cell 3 .*{said}"):
        load(tmp_path, [*ONE[:2], cell])


@pytest.mark.parametrize("language", ["R", "java", "fortran"])
def test_other_kernels_are_refused_by_name(tmp_path, language):
    load(tmp_path)
    path = tmp_path / "solutions/ps/two.ipynb"
    notebook = json.loads(path.read_text())
    notebook["metadata"]["kernelspec"]["language"] = language
    path.write_text(json.dumps(notebook))
    with pytest.raises(Problem, match=rf"two\.ipynb .* {language}\b"):
        load_assignment(tmp_path, "ps")


def test_a_mistyped_marker_hands_out_no_second_solution(tmp_path):
    second = solution("return SECRET").replace("BEGIN SOLUTION", "BEGIN SOLUTON")
    answer = marked(f"def f():\n{solution('x = 1')}\n{second}", "a", "solution")
    given = load(tmp_path, [answer, graded("f()", "t", 1)]).notebooks[0].blank.cells[0].source
    assert given == "def f():" + "\n    # YOUR CODE HERE\n    raise NotImplementedError()" * 2
