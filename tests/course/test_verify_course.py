import pytest

from autograder.formats.loading import assignment_names
from autograder.formats.native.course import load_native
from tests.tiny import REPOSITORY, autograder

NAMES = assignment_names(REPOSITORY)


@pytest.mark.parametrize("name", NAMES)
def test_verify_passes(name):
    done = autograder(REPOSITORY, "verify", name, "--seeds", 1, "--no-weak-checks", "--jobs", 1)
    assert (done.returncode, f"{name}: passed" in done.stdout) == (0, True), done.stdout


@pytest.mark.parametrize("name", NAMES)
def test_each_question_has_its_known_answers(name):
    package = load_native(REPOSITORY, name)
    for question in package.assignment.questions:
        kinds = [answer.kind for answer in package.answers if answer.question == question.id]
        if not question.manual:
            assert kinds.count("right") >= 2 and "wrong" in kinds, question.id
        if any(f"def {defined}(" in question.solution for defined in question.defines):
            assert "hardcoded" in kinds, question.id
