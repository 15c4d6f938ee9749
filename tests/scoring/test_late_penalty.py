from datetime import UTC, datetime

import pytest

from autograder.model.errors import Problem
from autograder.model.late_policy import read_policy
from autograder.model.students import DueDate, Student, Submission
from autograder.model.times import read_time
from autograder.scoring.late_penalty import penalty

POLICY = {"due": "2026-03-07", "timezone": "America/New_York", "percent_per_day": 10}
ANN = Student("401", ids={"username": "ann"})


def lost(time, student=ANN, earned=20, late=None, **policy):
    submission = Submission("a.ipynb", time=time and read_time(time), late=late)
    return penalty(read_policy(POLICY | policy), student, submission, earned, 20).points


@pytest.mark.parametrize(
    "time, points",
    [
        ("2026-03-07 23:59:59", 0),
        ("2026-03-08 00:00", 2),
        ("2026-03-08 04:59 UTC", 0),
        ("2026-03-08 05:00Z", 2),
        ("2026-03-08 23:59", 2),  # the clocks went forward that day
        ("2026-03-09 00:00", 4),
        ("2027-01-01 00:00", 20),
        (None, 0),
    ],
)
def test_each_day_begun(time, points):
    assert lost(time) == points


def test_grace_cap_and_floor():
    assert lost("2026-03-08 00:14", grace_minutes=15) == 0
    assert lost("2026-03-08 00:15", grace_minutes=15) == 2
    assert lost("2026-04-01", max_percent=25) == 5
    assert lost("2026-04-01", earned=3) == 3


@pytest.mark.parametrize("extension", [2, "2 days", "48h", "2026-03-09", "9 March 2026 11:59 PM"])
def test_extensions(extension):
    assert lost("2026-03-09 23:59", extensions={"ann": extension}) == 0
    assert lost("2026-03-10 00:00", Student("402", extension=str(extension))) == 2


def test_dotted_dates_put_the_day_first():
    assert read_time("02.03.2026") == datetime(2026, 3, 2, 23, 59)


def test_a_late_flag_without_a_time():
    assert lost(None, late=True) == 2
    assert lost(None, late=True, extensions={"401": 1}) == 0
    assert lost(None, Student("401", handed_in=datetime(2026, 3, 10, 1)), late=True) == 6


@pytest.mark.parametrize(
    "change, message",
    [
        ({"percent_a_day": 1}, "Did you mean 'percent_per_day'"),
        ({"timezone": ""}, "needs"),
        ({"timezone": "Mars/Olympus"}, "not a time zone"),
        ({"due": "03/04/2026"}, "more than one day"),
        ({"due": "March 7"}, "more than one day"),
        ({"due": "2026-03-07 17:00 CST"}, "not a date"),
        ({"percent_per_day": 200}, "percent_per_day"),
        ({"extensions": {"ann": "soon"}}, "'soon' is not a date"),
    ],
)
def test_a_bad_policy_is_named(change, message):
    with pytest.raises(Problem, match=message):
        read_policy(POLICY | change)


@pytest.mark.parametrize(
    "text", ["2026-03-13T12:00Z", "13/03/2026 1pm UTC+1", "3/13/2026 13:00 Europe/Paris"]
)
def test_zones(text):
    assert read_time(text) == datetime(2026, 3, 13, 12, tzinfo=UTC)


def test_an_overridden_due_date_is_not_called_an_extension():
    policy = read_policy({"due": "2026-03-01 12:00", "timezone": "UTC"})
    own, usual = datetime(2026, 3, 5, 12), datetime(2026, 3, 1, 12)
    student = Student("a", due=DueDate(own, usual))
    note = penalty(policy, student, Submission("a.ipynb", time=own), 1, 1).note
    assert note == "Own due date: 2026-03-05 12:00 UTC."
