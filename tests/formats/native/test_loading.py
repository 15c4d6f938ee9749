"""Mistakes that authors make are caught at load time, with the file and the fix."""

import json

import pytest

from autograder.authoring import scaffold
from autograder.formats.config import PLUGIN
from autograder.formats.native.course import load_native
from autograder.model.errors import Problem
from autograder.model.records import Cell, Notebook
from autograder.notebooks.writer import to_file
from tests.tiny import ANSWERS, MASTER, make_course, question


def ours(**settings):
    return {"plugins": [{PLUGIN: settings}]}


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"show_hiden": True}, "Did you mean 'show_hidden'"),
        ({"seed": "seven"}, "'seed': Expected `int"),
        ({"limits": {}}, 'belongs in the "plugins" entry'),
        (ours(limit={}), "Did you mean 'limits'"),
        (ours(limits={"cell_second": 1}), "Did you mean 'cell_seconds'"),
        (ours(limits={"disk_mb": -1}), "disk_mb"),
        (ours(late={"deu": "2027-01-01"}), "Did you mean 'due'"),
        ({"plugins": ["autograder.otter_bridge.plugin.Sandbx"]}, "Did you mean"),
        ([], "Expected `object`"),
    ],
)
def test_config(tmp_path, config, said):
    make_course(tmp_path)
    (tmp_path / "solutions/tiny/otter_config.json").write_text(json.dumps(config))
    with pytest.raises(Problem, match=f"tiny/otter_config.json: .*{said}"):
        load_native(tmp_path, "tiny")


def test_an_assignments_config_is_laid_over_the_courses(tmp_path):
    make_course(tmp_path)
    config = {"seed": 1} | ours(limits={"cell_seconds": 99})
    (tmp_path / "solutions/tiny/otter_config.json").write_text(json.dumps(config), "utf-16")
    package = load_native(tmp_path, "tiny")
    assert (package.seed, package.limits.cell_seconds, package.limits.disk_mb) == (1, 99, 5)


ONE = question("one", 1, "x", "x = 1")


def with_rubric(text):
    return [Cell("raw", f"{ONE[0].source}\nrubric: [{{text: {text}, points: 1}}]"), *ONE[1:]]


@pytest.mark.parametrize(
    ("master", "said"),
    [
        (ONE[:-1], "cell 1: this block is never closed"),
        ([*ONE[:4], ONE[5]], "cell 5: `# END QUESTION` does not fit"),
        ([*ONE[:2], Cell("raw", "# BEGIN SOLUTON"), *ONE[3:]], "cell 3: .* not a known marker"),
        (ONE + ONE, "cell 7: there is already a question 'one'"),
        ([Cell("raw", ONE[0].source.replace("points", "pionts")), *ONE[1:]], "mean 'points'"),
        (question("one", 1, "", "x = 1"), "say what the student defines"),
        ([Cell("markdown", ONE[0].source), *ONE[1:]], "cell 1: .* must be in a raw cell"),
        ([Cell("code", ONE[0].source), *ONE[1:]], "cell 1: .* must be in a raw cell"),
        (with_rubric("Says why, in words"), "\n.*needs quotes"),
        (with_rubric("Says why: heat: yes"), "(?s:.*)needs quotes"),
        ([Cell("raw", "# INCLUDE tiny")], "includes itself"),
    ],
)
def test_master(tmp_path, master, said):
    with pytest.raises(Problem, match=f"tiny.ipynb.*{said}"):
        load_native(make_course(tmp_path, master, answers=""), "tiny")


@pytest.mark.parametrize(
    ("answers", "said"),
    [
        ("## duoble", "line 1: the question .*Did you mean 'double'"),
        ("## double\n### rihgt: a", "line 2: .*Did you mean 'right'"),
        ("## double\n### wrong: a\n```python\n1\n```", "line 3: .*its hint"),
    ],
)
def test_answers(tmp_path, answers, said):
    with pytest.raises(Problem, match=f"answers.md, {said}"):
        load_native(make_course(tmp_path, answers=answers), "tiny")


def test_no_break_spaces_in_answers_are_spaces(tmp_path):
    plain = load_native(make_course(tmp_path), "tiny").answers
    pasted = make_course(tmp_path, answers=ANSWERS.replace(" ", "\xa0"))
    assert load_native(pasted, "tiny").answers == plain


def test_an_assignment_includes_anothers_questions_checks_and_data(tmp_path):
    make_course(tmp_path, MASTER)
    (tmp_path / "solutions/all").mkdir()
    (tmp_path / "solutions/all/all.ipynb").write_bytes(
        to_file(Notebook((Cell("raw", "# INCLUDE tiny"),)))
    )
    whole, part = (load_native(tmp_path, name) for name in ("all", "tiny"))
    assert whole.assignment.questions == part.assignment.questions
    assert (whole.answers, whole.check_files) == (part.answers, part.check_files)
    assert whole.data == {"data/numbers.csv": b"1,2,3\n"}


def test_each_new_course_has_its_own_seed(tmp_path):
    for name in "ab":
        scaffold.make_course(tmp_path / name)
    assert len({42, *(load_native(tmp_path / name, "polyfit").seed for name in "ab")}) == 3
