import json
import random
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from autograder.formats.config import PLUGIN, read_config
from autograder.formats.loading import load_assignment
from autograder.gradebook import (
    assignments,
    changes,
    decisions,
    regrade_requests,
    sent,
)
from autograder.gradebook.database import open_gradebook
from autograder.gradebook.decisions import Kind
from autograder.gradebook.settled_doubts import Verdict
from autograder.intake.take_in import take_in
from autograder.intake.uploads import take_upload
from autograder.model.errors import Problem
from autograder.model.late_policy import read_policy
from autograder.model.records import Schedule, Why
from autograder.model.students import Student
from autograder.notebooks.writer import to_file
from autograder.scoring import acts, ledger, scorer
from autograder.scoring.schedule import Closed, Timetable
from autograder.service.fingerprint import fingerprint
from tests import tiny
from tests.classroom import (  # noqa: F401
    MULTIPLIED,
    QUIZ,
    give,
    hand_in,
    make_run,
    quiz_book,
    set_quiz,
)
from tests.formats.nbgrader import test_sources
from tests.formats.otter import test_masters

LATE = {"due": "2026-03-02", "timezone": "Europe/London", "percent_per_day": 10}
PAST = datetime(2026, 3, 4, tzinfo=UTC)
ANN = Student("ann")


def config(path, **ours):
    path.write_text(json.dumps({"plugins": [{PLUGIN: ours}]}))
    return path


def timetable(book):
    return Timetable.load(book, assignments.load(book, "quiz"))


def act(book, make, *arguments):
    edit = make(timetable(book), *(arguments or [datetime.now(UTC)]))
    ledger.make_edit(book, assignments.load(book, "quiz"), edit, "ida", "")


@pytest.mark.parametrize(
    ("key", "text", "utc"),
    [
        ("opens", "2026-07-01", "2026-06-30 23:00"),
        ("release", "2026-07-01", "2026-07-01 22:59"),
        ("opens", " 1 July 2026 9am ", "2026-07-01 08:00"),
        ("release", "2026-07-01T09:00:00Z", "2026-07-01 09:00"),
        ("release", "2026-07-01 09:00 America/New_York", "2026-07-01 13:00"),
    ],
)
def test_dates_are_read_as_typed_in_a_zone_that_a_later_file_gives(tmp_path, key, text, utc):
    zone = config(tmp_path / "own", late={"timezone": "Europe/London"})
    schedule = read_config(config(tmp_path / "course", **{key: text}), zone).ours.schedule
    assert f"{getattr(schedule, key):%Y-%m-%d %H:%M}" == utc


@pytest.mark.parametrize(
    ("ours", "said"),
    [
        ({"opens": "2026-07-01 09:00"}, '"opens".*names no time zone'),
        ({"release": "03/04/2026", "late": LATE}, "more than one day"),
        ({"release": "2026-10-25 01:30", "late": LATE}, "comes twice"),
        ({"release": "2026-03-29 01:30", "late": LATE}, "is skipped"),
        ({"release": "2026-07-01 09:00 CST"}, "not a date"),
        ({"release": True}, "release"),
        ({"max_attempts": 0}, "max_attempts"),
        ({"late": LATE | {"release": "2026-07-01"}}, "beside"),
        ({"late": "2026-07-01"}, "must be an object"),
    ],
)
def test_a_doubtful_schedule_is_refused_with_its_file(tmp_path, ours, said):
    with pytest.raises(Problem, match=f"mine.json.*{said}"):
        read_config(config(tmp_path / "mine.json", **ours))


@pytest.mark.parametrize("name", ["tiny", "hw", "ps"], ids=["ours", "otter", "nbgrader"])
def test_every_format_has_a_schedule_and_a_new_one_regrades_nobody(tmp_path, name):
    if name == "tiny":
        tiny.make_course(tmp_path)
    elif name == "hw":
        test_masters.write(tmp_path, test_masters.asking())
    else:
        test_sources.load(tmp_path)
    before = load_assignment(tmp_path, name)
    own = tmp_path / "solutions" / name / "otter_config.json"
    config(own, release="2026-03-04 0:00Z", max_attempts=2)
    after = load_assignment(tmp_path, name)
    assert after.assignment.schedule == Schedule(None, PAST, 2)
    assert fingerprint(after) == fingerprint(before)


def test_a_regrade_lowers_no_grade_whose_release_date_passed_while_nothing_ran(tmp_path):
    tiny.make_course(tmp_path, tiny.MASTER[:-6])
    work = (tiny.VALUE, tiny.DOUBLE, "quadruple = lambda n: 4 * abs(n)")
    tiny.autograder(tmp_path, "grade", "tiny", tiny.hand_in(tmp_path / "in", ann=work))
    with open_gradebook(tmp_path / "grading") as book:
        dated = replace(assignments.as_given(book, "tiny"), schedule=Schedule(release=PAST))
        assignments.save(book, dated, assignments.fingerprint(book, "tiny"))
    tiny.make_course(tmp_path, tiny.MASTER[:-6], hidden=tiny.HIDDEN.replace("n = rng", "n = -rng"))
    tiny.autograder(tmp_path, "grade", "tiny")
    row = tiny.grades(tmp_path / "grading")["ann"]
    assert (row["auto"], row["total"], row["not_final"]) == ("3", "4", "fell")


def test_nobody_may_upload_once_they_have_seen_their_report():
    rng = random.Random(1)
    hours = [PAST + timedelta(hours=hour) for hour in range(-96, 96, 3)]
    for _ in range(100):
        opens, release, released = (rng.choice([None, rng.choice(hours)]) for _ in range(3))
        given = rng.choice([{}, {"ann": "3 days"}, {"ann": rng.choice(hours).isoformat()}])
        policy = read_policy(rng.choice([{}, LATE]))
        table, seen = Timetable(Schedule(opens, release), policy, released, None, given), False
        for now in hours:
            seen |= table.may_see_report(ANN, now)
            assert (table.why_no_upload(ANN, now) is None) == (
                not seen and table.schedule.is_open(now)
            )


def test_an_extension_runs_through_its_last_minute_and_the_grace():
    policy = read_policy(LATE | {"grace_minutes": 5, "extensions": {"ann": 3}})
    table = Timetable(Schedule(None, PAST, 2), policy)
    last = datetime(2026, 3, 6, 0, 4, 59, tzinfo=UTC)
    assert table.why_no_upload(ANN, last, 1) is None
    assert table.why_no_upload(ANN, last, 2) == Closed.NO_ATTEMPTS
    assert table.why_no_upload(Student("bob"), last) == Closed.RELEASED
    assert table.may_see_report(ANN, last + timedelta(seconds=1))


def test_taking_back_overrules_a_past_date_but_not_a_later_one(book):
    set_quiz(book, schedule=Schedule(release=PAST))
    act(book, acts.take_back)
    later = datetime.now(UTC) + timedelta(days=1)
    assert not timetable(book).is_released(later)
    set_quiz(book, schedule=Schedule(release=later))
    assert timetable(book).is_released(later)


@pytest.mark.parametrize("how", ["date", "act", "marked after", "taken back", "not released"])
def test_a_released_grade_does_not_fall(book, how):
    hand_in(book, "ann", make_run())
    if how == "marked after":
        act(book, acts.release)
    give(book, "ann", "why", score=3)
    if how in ("date", "taken back"):
        set_quiz(book, schedule=Schedule(release=PAST))
    if how in ("act", "taken back"):
        act(book, acts.release if how == "act" else acts.take_back)
    ledger.note_released(book, "quiz")
    hand_in(book, "ann", make_run(MULTIPLIED))
    (now,) = scorer.standings(book, "quiz")
    expected = (4.5, []) if how == "not released" else (6, [Why.FELL])
    assert (now.total, [doubt.why for doubt in now.doubts]) == expected


@pytest.mark.parametrize(("hours", "kept"), [(-1, False), (1, True)])
def test_an_upload_keeps_only_a_grade_that_could_be_seen_when_it_came(book, hours, kept):
    hand_in(book, "ann", make_run())
    give(book, "ann", "why", score=3)
    set_quiz(book, schedule=Schedule(release=PAST))
    files = {"quiz.ipynb": to_file(tiny.notebook("x = 1"))}
    take_upload(book, QUIZ, [], "ann", files, PAST + timedelta(hours=hours))
    assert bool(sent.load(book, "quiz", None)) == kept


def test_decisions_follow_a_student_to_the_id_of_a_download(book, tmp_path):
    set_quiz(book, late=LATE)
    roster = tmp_path / "roster.csv"
    roster.write_text("Name,Username,Email\nAnn Lee,alee,ann.lee@example.edu\n")
    take_in(book, QUIZ, [], [], roster)
    (before,) = scorer.standings(book, "quiz")
    act(book, acts.extend, before.entry.student, "2 days")
    regrade_requests.ask(book, QUIZ, before.entry.student.id, "why", "Look again.")
    take_in(book, QUIZ, [], [tiny.hand_in(tmp_path / "in", leeann_4011_77_quiz=["x = 1"])], None)
    (after,) = scorer.standings(book, "quiz")
    assert after.entry.student.id == "4011" != before.entry.student.id
    assert decisions.load(book, "quiz", Kind.EXTENSION) == {"4011": "2 days"}
    assert len(regrade_requests.of_student(book, "quiz", "4011")) == 1
    ledger.make_edit(book, QUIZ, changes.load(book, "quiz", 1)[1].reversed(), "ida", "")
    assert decisions.load(book, "quiz", Kind.EXTENSION) == {}


def test_a_settlement_follows_a_group_member_to_the_id_of_a_new_roster(book, tmp_path):
    roster = tmp_path / "roster.csv"
    roster.write_text("Name,Username,Group\nAnn Lee,alee,Team Red\n")
    (folder := tmp_path / "in").mkdir()
    (folder / "Team Red.ipynb").write_text("no notebook")
    take_in(book, QUIZ, [], [folder], roster)
    (before,) = scorer.standings(book, "quiz")
    assert before.entry.student.id == "alee"
    settled = changes.Settlement("alee", before.doubts[0].key, "", Verdict.OPEN, Verdict.WITHHOLD)
    ledger.make_edit(book, QUIZ, changes.Edit("", "No grade", settled=(settled,)), "ida", "")
    roster.write_text("Student,ID,SIS Login ID,Section,Group\nAnn Lee,4011,alee,A,Team Red\n")
    take_in(book, QUIZ, [], [], roster)
    (after,) = scorer.standings(book, "quiz")
    assert after.entry.student.id == "4011" and after.withheld
    ledger.make_edit(book, QUIZ, changes.load(book, "quiz", 1)[1].reversed(), "ida", "")
    assert not scorer.standings(book, "quiz")[0].withheld
