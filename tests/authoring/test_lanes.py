import threading

import pytest

from autograder.authoring import lanes
from autograder.authoring.lanes import Batch, Lanes
from autograder.model.errors import Problem


class Workers:
    """Gives back which lane graded what."""

    def __init__(self, size):
        pass

    def grade(self, config, job):
        if config == "broken":
            raise Problem("It does not load.")
        return self, job

    def close(self):
        pass


@pytest.fixture(autouse=True)
def no_processes(monkeypatch):
    monkeypatch.setattr(lanes, "WarmWorkers", Workers)


def test_a_lane_keeps_to_its_assignment_and_then_helps_from_the_far_end():
    begun, helped = threading.Event(), threading.Event()

    def slow(grade):
        begun.set()
        assert helped.wait(60)
        return grade("slow")

    def quick(grade):
        assert begun.wait(60)
        return grade("quick")

    def last(grade):
        helped.set()
        return grade("last")

    long, short = Batch("long", [slow, last]), Batch("short", [quick] * 3)
    with Lanes(2, [long, short]):
        (first, _), (helper, job) = (run.result() for run in long.runs)
        assert {run.result()[0] for run in short.runs} == {helper}
    assert (first is not helper, job) == (True, "last")


def test_an_assignment_that_does_not_load_is_tried_once_and_stops_no_other():
    tried = []
    broken = Batch("broken", [lambda grade: grade(tried.append(1))] * 3)
    sound = Batch("sound", [lambda grade: grade("job")])
    with Lanes(1, [broken, sound]):
        assert sound.runs[0].result()[1] == "job"
        assert all(isinstance(run.exception(), Problem) for run in broken.runs)
    assert tried == [1]
