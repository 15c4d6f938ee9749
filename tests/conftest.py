import gc

import pytest

from tests.tiny import grading, make_course

# Collecting the tests imports a million objects, which are not worth walking again and again.
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def tiny_course(tmp_path_factory):
    return make_course(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="session")
def grade(tiny_course):
    """One worker serves many tests, as it does many students."""
    with grading(tiny_course) as grade:
        yield grade
