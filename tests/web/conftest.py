from contextlib import closing

import pytest

from autograder.model.records import Failure
from tests.classroom import MULTIPLIED, hand_in, make_run, quiz_book  # noqa: F401
from tests.tiny import make_course
from tests.web.client import app_for, signed_in
from tests.web.served import Served


@pytest.fixture
def out(book, tmp_path):
    """Three students share a mistake, in two forms; one has another; one is right."""
    for student, name, failure, code, written in [
        ("s1", "Avery", MULTIPLIED, "x = A @ b", "First answer."),
        ("s2", "Blake", MULTIPLIED, "x = A@b", "Second answer."),
        ("s3", "Casey", MULTIPLIED, "x = A.dot(b)", "Third answer."),
        ("s4", "Devon", Failure("It is not the solution."), "x = b", ""),
        ("s5", "Emery", None, "x = solve(A, b)", ""),
    ]:
        hand_in(book, student, make_run(failure, code, written), name)
    return tmp_path


@pytest.fixture
def app(out):
    return app_for(out)


@pytest.fixture
def ana(app):
    return signed_in(app, "token-a")


@pytest.fixture
def bo(app):
    return signed_in(app, "token-b")


@pytest.fixture
def served(tmp_path):
    with closing(Served(make_course(tmp_path / "course"), tmp_path / "served")) as running:
        yield running
