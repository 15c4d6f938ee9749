import csv
import json
import random
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from autograder.formats.config import PLUGIN, read_config
from autograder.formats.native.course import load_native
from autograder.formats.otter.gradescope_results import question_scores
from autograder.gradebook import (
    accounts,
    assignments,
    decisions,
    people,
    runs,
    score_log,
    submissions,
)
from autograder.gradebook.accounts import Role
from autograder.gradebook.assignments import Fingerprint
from autograder.gradebook.database import open_gradebook, trial
from autograder.gradebook.decisions import Kind
from autograder.intake import drops
from autograder.model.errors import Problem
from autograder.model.records import Schedule, Why
from autograder.model.students import Student, Submission
from autograder.reports.publish import Publication, catch_up, publish
from autograder.scoring import grade_acts, ledger, scorer, slip_days, term_people
from autograder.scoring.review_keys import handle
from autograder.service import editing
from autograder.service.fingerprint import fingerprint
from autograder.web.app import create_app
from autograder.web.keyrings import CourseKeyring
from autograder.web.report_writer import ReportWriter
from tests.classroom import QUIZ, make_run
from tests.tiny import grades, make_course
from tests.web.client import app_for, csrf, send, signed_in

# Their names sort against their due dates.
DUE = {"c": datetime(2026, 2, 1, 12), "b": datetime(2026, 3, 1, 12), "a": datetime(2026, 4, 1, 12)}
PRINTS = Fingerprint("checks", "tools")
RUN = replace(make_run(), questions=make_run().questions[:2])
MARA = Student("mq", "Mara Quill", {"username": "mq"})


def assign(book, name, budget=3, release=None, **late):
    """It is out of 3 points, and a day late costs 0.3."""
    late = {"due": str(DUE[name]), "timezone": "UTC", "percent_per_day": 10} | late
    schedule = Schedule(release=release, slip_days=budget)
    spec = replace(QUIZ, name=name, questions=QUIZ.questions[:2], late=late, schedule=schedule)
    assignments.save(book, spec, PRINTS)


def hand_in(book, name, days_late, *students):
    time = DUE[name].replace(tzinfo=UTC) + timedelta(days=days_late)
    students, digest = students or [MARA], submissions.keep(book, str(time).encode())
    work = submissions.store(book, name, students[0].id, digest, Submission("w.ipynb", time=time))
    runs.save(book, work, PRINTS, RUN, question_scores(RUN))
    for student in students:
        people.enrol(book, name, student, work)


def term(book, student="mq"):
    """The days spent, the days left and the total, in order of due date."""
    found = (each for name in DUE for each in scorer.standings(book, name, [student]))
    return [(each.slip_days, each.slip_days_left, each.total) for each in found]


def table(text):
    return {row["student"]: row for row in csv.DictReader(text.splitlines())}


@pytest.fixture
def book(tmp_path):
    with open_gradebook(tmp_path, create=True) as book:
        book.execute("PRAGMA synchronous = OFF")
        for name in DUE:
            assign(book, name)
        yield book


@pytest.fixture
def late(book):
    for name, days in {"a": 1, "b": 2, "c": 1.1}.items():
        hand_in(book, name, days)
    return book


def test_days_go_in_order_of_due_date_one_for_each_day_begun(late):
    assert term(late) == [(2, 1, 3), (1, 0, 2.7), (0, 0, 2.7)]
    first, second = (scorer.standings(late, name)[0].remarks[-1] for name in "cb")
    assert first.endswith("UTC), covered by 2 slip days.")
    assert second.endswith("UTC), less 1 slip day: 10% off.")


@pytest.mark.parametrize(
    ("kind", "value"), [(Kind.WAIVED, "yes"), (Kind.EXCUSED, "yes"), (Kind.EXTENSION, "2 days")]
)
def test_none_is_spent_where_staff_made_lateness_free(late, kind, value):
    decisions.store(late, "c", kind, "mq", value)
    assert term(late)[1:] == [(2, 1, 3), (1, 0, 3)]


@pytest.mark.parametrize("key", ["percent_per_day", "max_percent", "max_slip_days"])
def test_none_is_spent_where_the_policy_takes_none(late, key):
    assign(late, "c", **{key: 0})
    assert term(late) == [(0, 3, 2.4 if key == "max_slip_days" else 3), (2, 1, 3), (1, 0, 3)]


def test_the_order_is_that_of_the_students_own_due_dates(late):
    decisions.store(late, "c", Kind.EXTENSION, "mq", "2026-05-01 12:00")
    hand_in(late, "c", 90)  # on 2 May
    assert term(late) == [(0, 0, 2.7), (2, 1, 3), (1, 0, 3)]


def test_each_member_of_a_group_spends_their_own(book):
    hand_in(book, "c", 3)
    hand_in(book, "b", 2, MARA, Student("zo", "Zo Reed"))
    assert (term(book)[1], term(book, "zo")) == ((0, 0, 2.4), [(2, 1, 3)])


def test_one_person_is_found_under_three_ids(book):
    hand_in(book, "c", 2, Student("MQ", "", {"username": "MQ"}))
    hand_in(book, "b", 2, Student("77", "quillmara", {"canvas": "77"}))
    assert term(book, "77") == [(2, 1, 3)]
    hand_in(book, "a", 0, Student("s1", "Mara Quill", {"canvas": "77", "username": "mq"}))
    assert term(book, "77") == [(1, 0, 2.7)]


@pytest.mark.parametrize(
    ("first", "second", "name"), [("canvas", "sis", "Zo Reed"), ("moodle", "moodle", "Zo Quill")]
)
def test_an_lms_number_that_equals_anothers_id_joins_nobody(book, first, second, name):
    hand_in(book, "c", 3, Student("77", "Mara Quill", {first: "77"}))
    hand_in(book, "b", 3, Student("77", name, {second: "77"}))
    assert term(book, "77") == [(3, 0, 3), (3, 0, 3)]


@pytest.mark.parametrize(("days", "doubts"), [(1, []), (2, [Why.WHICH_PERSON])])
def test_a_name_alone_joins_nobody_but_is_a_doubt_where_it_matters(book, days, doubts):
    hand_in(book, "c", 2, Student("5", "Mara Quill", {"moodle": "5"}))
    hand_in(book, "b", days, Student("9", "Mara Quill", {"moodle": "9"}))
    [standing] = scorer.standings(book, "b", ["9"])
    assert (standing.total, [each.why for each in standing.doubts]) == (3, doubts)


def test_one_student_is_scored_as_in_the_class_and_nobody_overspends(book):
    rng = random.Random(5)
    for name in DUE:
        for n in range(25):
            ids = {"sis": f"s{n}", "email": f"{n}@example.edu"}
            if rng.random() < 0.85:
                student = Student(rng.choice([*ids.values()]), f"Name{n}", ids)
                hand_in(book, name, rng.uniform(-2, 3), student)
    scored = {name: {s.entry.student.id: s for s in scorer.standings(book, name)} for name in DUE}
    everyone = term_people.everyone(book)
    assert len(everyone) == len({s.entry.student.name for c in scored.values() for s in c.values()})
    for places, _ in everyone:
        own = [scored[name][student] for name, student in places.items()]
        assert own == [scorer.standings(book, name, [s])[0] for name, s in places.items()]
        spent = sum(each.slip_days for each in own)
        assert spent == 3 if any(each.penalty for each in own) else spent <= 3


def test_one_who_is_in_every_class_is_scored_without_reading_the_others(late, monkeypatch):
    monkeypatch.delattr(term_people, "everyone")
    assert term(late) == [(2, 1, 3), (1, 0, 2.7), (0, 0, 2.7)]


def test_who_is_who_follows_each_change_of_a_class_and_its_rollback(late):
    def places():
        return [len(person.places) for person in term_people.everyone(late)]

    assert places() == [3]
    with trial(late):
        people.withdraw(late, "a", "mq")
        assert places() == [2]
    hand_in(late, "a", 0, Student("new"))
    assert places() == [3, 1]
    hand_in(late, "a", 0, Student("mq", "Other Person"))
    assert sorted(places()) == [1, 1, 2]


def test_a_change_in_one_assignment_reaches_the_files_of_the_others(late, tmp_path):
    for name in DUE:
        publish(late, tmp_path, name)
    report = tmp_path / "a" / "feedback" / "mq.html"
    assert "Slip days left after this assignment: 0." in report.read_text("utf-8")
    hand_in(late, "c", 0)
    hand_in(late, "b", 0)
    Publication.of_changes(late, tmp_path, "c", []).write()
    assert grades(tmp_path, "a")["mq"]["total"] == "3"
    assert "Slip days left after this assignment: 2." in report.read_text("utf-8")
    assign(late, "c", budget=None)
    publish(late, tmp_path, "c")
    assert grades(tmp_path, "a")["mq"]["total"] == "2.7"
    assert "slip day" not in report.read_text("utf-8").casefold()
    assert "slip" not in (tmp_path / "term.csv").read_text("utf-8")


def change_at_random(book, rng):
    name, number = rng.choice([*DUE]), rng.randrange(4)
    entry = people.entry(book, name, f"s{number}", with_dropped=True)
    match rng.randrange(7) if entry else 0:
        case 0 | 1:
            hand_in(book, name, rng.uniform(-1, 3), Student(f"s{number}", f"Name{number}"))
        case 2:
            time = entry.submission.time + timedelta(days=rng.choice([-2, 2]))
            submissions.amend(book, entry.submission_id, replace(entry.submission, time=time))
        case 3 | 4:
            kind = rng.choice([Kind.WAIVED, Kind.EXCUSED, Kind.SLIP_DAYS])
            value = "2" if kind == Kind.SLIP_DAYS else decisions.YES
            was = decisions.value(book, name, kind, entry.student.id)
            decisions.store(book, name, kind, entry.student.id, "" if was else value)
        case 5:
            assign(book, name, budget=rng.randrange(1, 5), due=str(rng.choice([*DUE.values()])))
        case 6:
            people.set_dropped(book, name, people.dropped(book, name) ^ {entry.student.id})


def test_kept_days_equal_those_worked_out_anew(book, monkeypatch):
    rng = random.Random(1)
    for _ in range(150):
        with trial(book) as keep:
            change_at_random(book, rng)
            monkeypatch.setattr(slip_days, "MANY", 1)
            kept = {name: slip_days.at(book, name) for name in DUE}
            monkeypatch.undo()
            assert kept == {name: slip_days.at(book, name, people.ids(book, name)) for name in DUE}
            if rng.random() < 0.8:
                keep()
    assert any(slip.spent for of_class in kept.values() for slip in of_class.values())


def test_catching_up_gives_the_files_of_publishing_from_nothing(book, tmp_path):
    def contents(out):
        found = (path for path in out.rglob("*") if path.suffix in (".html", ".json", ".csv"))
        return {path.relative_to(out): path.read_bytes() for path in found}

    rng, quick = random.Random(2), tmp_path / "quick"
    quick.mkdir()
    for step in range(10):
        for _ in range(1 if step % 2 else 8):
            change_at_random(book, rng)
        for report in sorted(quick.glob("*/feedback/*"))[step::7]:
            report.unlink()
        for name in DUE:
            catch_up(book, quick, name)
        (full := tmp_path / str(step)).mkdir()
        with trial(book):
            book.execute("DELETE FROM class_rows")
            book.execute("UPDATE class_stamps SET members = random()")
            for name in DUE:
                publish(book, full, name)
        assert contents(quick) == contents(full)
    assert len(contents(quick)) > 25


@pytest.mark.parametrize("enrolled", [True, False])
def test_a_released_grade_does_not_fall_when_earlier_work_takes_its_days(book, enrolled):
    hand_in(book, "b", 2)
    if enrolled:
        hand_in(book, "c", 0)
    assign(book, "b", release=datetime(2026, 3, 9, tzinfo=UTC))
    ledger.note_released(book, "c", ["mq"])
    hand_in(book, "c", 3)
    [standing] = scorer.standings(book, "b")
    assert (standing.so_far, standing.total, standing.doubts[0].why) == (2.4, 3, Why.FELL)


def test_staff_grant_days_after_seeing_what_they_do_and_can_undo_it(late, tmp_path):
    ana, page = signed_in(app_for(tmp_path), "token-a"), f"/a/c/slip-days?student={handle('mq')}"
    for days, reason in [("2", ""), ("-1", "Ill"), ("1.5", "Ill"), ("999", "Ill"), ("0", "Ill")]:
        assert send(ana, page, "grant", days=days, reason=reason).status_code == 400
    shown = send(ana, page, "grant", days="1", reason="Ill").text
    assert "2.7 → <b>3</b>" in shown
    assert term(late)[1] == (1, 0, 2.7)
    confirm = dict(re.findall(r'name="(\w+)" value="(.*?)"', shown.split('id="confirm"')[1]))
    assert ana.post(page, data=confirm).status_code == 303
    assert ana.post(page, data=confirm).status_code == 409
    assert [grades(tmp_path, name)["mq"]["total"] for name in DUE] == ["3", "3", "2.7"]
    history = ana.get("/a/c/history").text
    assert all(text in history for text in ("Granted 1 extra slip day", "Ill", "ana"))
    assert "Extra slip days: 1" in ana.get("/a/c/change?change=1").text
    ana.post("/a/c/undo", data=csrf(ana, "c") | {"change": 1})
    assert [grades(tmp_path, name)["mq"]["total"] for name in DUE] == ["3", "2.7", "2.7"]


def test_a_waiver_says_what_it_does_to_later_assignments(late, tmp_path):
    ana, page = signed_in(app_for(tmp_path), "token-a"), f"/a/c/decide?student={handle('mq')}"
    shown = send(ana, page, "waived", reason="Ill").text
    assert "in b, which would use 2 slip days" in shown
    assert "in a, which would use 1 slip day" in shown
    assert term(late) == [(2, 1, 3), (1, 0, 2.7), (0, 0, 2.7)]


def test_a_shared_extension_says_what_it_does_to_later_assignments(late, tmp_path):
    hand_in(late, "c", 1.1, replace(MARA, section="Mon"))
    ana = signed_in(app_for(tmp_path), "token-a")
    page = f"/a/c/extensions/shared?for={handle('section Mon')}"
    shown = send(ana, page, "extend", until="2 days", reason="Snow").text
    assert "in b, which would use 2 slip days" in shown and "2.7 / 3 to <b>3 / 3</b>" in shown


def test_what_a_decision_moves_in_another_assignment_is_not_logged_as_moved_by_itself(late):
    ledger.note_moves(late, "b")
    hand_in(late, "c", 3)
    waiver = grade_acts.waive(late, "c", scorer.standings(late, "c")[0])
    ledger.make_edit(late, assignments.load(late, "c"), waiver, "ana", "Ill")
    assert ledger.note_moves(late, "b")[0].total == 3
    assert [(move.old.total, move.new.total) for move in score_log.moves(late, "b")] == [(2.7, 2.4)]


@pytest.mark.parametrize("students", [["mq"], None])
def test_what_an_upload_moves_in_another_assignment_is_logged_at_once(late, students):
    ledger.note_moves(late, "b")
    hand_in(late, "c", 3)
    ledger.note_moves(late, "c", students)
    (move,) = score_log.moves(late, "b")
    assert (move.old.total, move.new.total, move.cause) == (2.7, 2.4, "Slip days used: 1 → 0")


def test_a_batch_lists_its_own_moves_and_those_of_one_that_it_finishes(late):
    def move(days):
        hand_in(late, "c", days)
        ledger.note_moves(late, "c")

    ledger.note_moves(late, "c")
    with suppress(Problem), score_log.batch(late, "c"):
        raise Problem("No such folder.")
    move(4)
    with suppress(KeyboardInterrupt), score_log.batch(late, "c"):
        move(5)
        raise KeyboardInterrupt
    with score_log.batch(late, "c") as before:
        (only,) = score_log.moves(late, "c", after=before)
        assert (only.old.total, only.new.total, only.is_by_slip_days) == (2.7, 2.4, False)
    with score_log.batch(late, "c") as before:
        assert not score_log.moves(late, "c", after=before)


def test_a_balance_tells_when_later_work_would_lose_its_days(late):
    balance = slip_days.of_student(late, "c", "mq")
    assert [balance.takes_from_later("c", days) for days in (2, 3)] == [False, True]
    assert not balance.takes_from_later("a", 5)


def test_a_student_sees_what_is_left_on_the_server(late, tmp_path):
    hand_in(late, "b", 0)
    hand_in(late, "a", 0)
    account = accounts.add(late, Role.STUDENT, MARA.name, student=MARA)
    course = SimpleNamespace(
        assignments=lambda: {name: assignments.load(late, name) for name in DUE},
        attempts=lambda *_: [],
        handout=lambda _: None,
    )
    app = create_app(ReportWriter(tmp_path), CourseKeyring(tmp_path), course)
    mara = signed_in(app, accounts.new_key(late, account))
    for page in (mara.get("/course/").text, mara.get("/course/c/").text):
        assert "1 of 3 slip days left" in page
        assert page.count("2 slip days used") == 1
    editing.make_edit(late, assignments.load(late, "c"), drops.drop(late, "c", MARA), "ana", "Left")
    for page in ("/course/", "/course/c/"):
        assert "slip day" not in mara.get(page).text


def test_the_table_tells_the_states_apart_and_keeps_text_as_text(late, tmp_path):
    zo = Student("zo", "=Zo <b>", section="Lab 2")
    hand_in(late, "c", 0, zo)
    late.execute("DELETE FROM answers")
    late.execute("DELETE FROM run_details")
    late.execute("DELETE FROM runs WHERE id = (SELECT max(id) FROM runs)")
    people.enrol(late, "b", zo, None)
    ana = signed_in(app_for(tmp_path), "token-a")
    assert ana.get("/term.csv").text.splitlines() == [
        "student,name,email,section,c,c status,c possible,c slip_days,b,b status,b possible,"
        "b slip_days,a,a status,a possible,a slip_days,slip_days_used,slip_days_left",
        "mq,Mara Quill,,,3,final,3,2,2.7,final,3,1,2.7,final,3,0,3,0",
        "zo,'=Zo <b>,,Lab 2,,not final,3,0,,missing,3,0,,missing,3,0,0,3",
    ]
    assert list(table(ana.get("/term.csv?section=Lab 2").text)) == ["zo"]
    for query in ("section=Lab 2", "only=missing", "find=ZO"):
        page = ana.get(f"/term?{query}").text
        assert "=Zo &lt;b&gt;" in page
        assert "Mara" not in page
    ana.post("/a/c/names", data=csrf(ana, "c"))
    assert not re.search(r"Mara|\bmq\b", ana.get("/term").text + ana.get("/term.csv").text)


def configure(path, **ours):
    path.write_text(json.dumps({"plugins": [{PLUGIN: ours}]}))
    return path


def test_another_budget_needs_no_new_run(tmp_path):
    course, prints = make_course(tmp_path), []
    for days in (2, 5):
        configure(course / "otter_config.json", slip_days=days)
        loaded = load_native(course, "tiny")
        assert loaded.assignment.schedule.slip_days == days
        prints.append(fingerprint(loaded))
    assert prints[0] == prints[1]


@pytest.mark.parametrize("days", [-1, 1.5, "three", True, 366])
def test_a_bad_budget_is_refused_by_name(tmp_path, days):
    with pytest.raises(Problem, match=r"course\.json: .*slip_days"):
        read_config(configure(tmp_path / "course.json", slip_days=days))


def test_one_assignment_cannot_set_the_terms_budget(tmp_path):
    with pytest.raises(Problem, match="for the whole term"):
        read_config(tmp_path / "course.json", configure(tmp_path / "own.json", slip_days=1))
