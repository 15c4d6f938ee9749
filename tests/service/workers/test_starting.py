import os

import psutil
import pytest

from autograder.service.workers.starting import head_start
from tests import tiny

SEARCH = """
import gc, os
mark = "-".join(["only", "for", "checks"])
held = (each for parent in gc.get_objects() for each in gc.get_referents(parent))
print(mark in str(os.environ), any(type(each) is bytes and each == mark.encode() for each in held))
"""


def test_a_forked_parent_has_none_of_the_environment_that_the_checks_get(tmp_path, monkeypatch):
    course = tiny.make_course(tmp_path)
    monkeypatch.setenv("COURSE_TOKEN", "only-for-checks")
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    (course / "solutions/conftest.py").write_text(
        "import os, time\nassert os.environ['COURSE_TOKEN'] and time.tzname[0] == 'JST'\n"
    )
    with tiny.grading(course) as grade:
        run = grade("import gc; gc.unfreeze()", SEARCH)
    assert tiny.printed(run.cells[1]) == "False False\n"


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="a head start needs a second core")
def test_a_worker_with_a_head_start_is_used_or_else_ended(tiny_course):
    before = set(psutil.Process().children())
    with head_start():
        (unused,) = set(psutil.Process().children()) - before
    assert not unused.is_running()
    with head_start(), tiny.grading(tiny_course):
        assert len(set(psutil.Process().children()) - before) == 1
