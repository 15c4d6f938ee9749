import pytest

from tests.tiny import grading, make_course


@pytest.fixture(scope="session")
def tiny_course(tmp_path_factory):
    return make_course(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="session")
def grade(tiny_course):
    """One worker serves many tests, as it does many students."""
    with grading(tiny_course) as grade:
        yield grade
