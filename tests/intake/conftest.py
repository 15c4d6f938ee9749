import pytest

from tests.intake.handins import course_in


@pytest.fixture
def course(tmp_path):
    yield from course_in(tmp_path)
