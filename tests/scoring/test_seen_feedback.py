"""Work that comes after its student has opened released results waits for staff."""

from datetime import UTC, datetime, timedelta

import pytest

from autograder.gradebook import people, readings
from autograder.model.records import Why
from autograder.model.students import UPLOAD, Sighting, Student, Submission
from autograder.scoring import scorer
from tests.classroom import MULTIPLIED, hand_in, make_run, quiz_book, set_quiz  # noqa: F401

READ = datetime(2026, 3, 4, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)
AGAIN = Sighting(f"{UPLOAD} 1", "", int((READ + HOUR).timestamp()))


def doubted(book, students=None):
    return [
        each.entry.student.id
        for each in scorer.standings(book, "quiz", students)
        if Why.SAW_FEEDBACK in {doubt.why for doubt in each.doubts}
    ]


@pytest.mark.parametrize(
    ("details", "is_doubted"),
    [
        ({"time": READ + HOUR}, True),
        ({"time": READ - HOUR}, False),  # a download that staff fetched late
        ({"time": datetime(2026, 3, 4, 20)}, False),  # 11:00 UTC
        ({"time": datetime(2026, 3, 4, 22)}, True),
        ({"time": READ - HOUR, "sightings": (AGAIN,)}, True),  # an earlier attempt, sent again
        ({}, True),
    ],
)
def test_only_work_that_came_after_the_reading_is_in_doubt(book, details, is_doubted):
    set_quiz(book, late={"timezone": "Asia/Tokyo"})
    first = hand_in(book, "ann", make_run(MULTIPLIED))
    hand_in(book, "bob", make_run(MULTIPLIED))
    readings.note(book, first, READ)
    assert doubted(book) == []
    for student in ("ann", "bob"):
        second = hand_in(book, student, make_run(None), submission=Submission("a", **details))
    readings.note(book, first, READ + 9 * HOUR)
    readings.note(book, second, READ + 9 * HOUR)
    assert doubted(book) == doubted(book, ["ann", "bob"]) == ["ann"] * is_doubted


def test_a_reading_of_a_groups_work_counts_for_each_member_under_any_id(book):
    readings.note(book, hand_in(book, "team", make_run(MULTIPLIED)), READ)
    own = hand_in(book, "ann", make_run(None))
    people.withdraw(book, "quiz", "ann")
    member = Student("4011", handed_in_as=("team", "ann"))
    people.enrol(book, "quiz", member, own)
    assert doubted(book) == doubted(book, ["4011"]) == ["4011"]
