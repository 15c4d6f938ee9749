"""Choosing the attempt that counts and dropping a student, on real intake and hand-made runs."""

import io
import itertools
import random
import re
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from autograder.formats.otter.gradescope_results import question_scores
from autograder.gradebook import (
    accounts,
    assignments,
    changes,
    people,
    runs,
    stored_answers,
    submissions,
    term,
)
from autograder.gradebook.accounts import Role
from autograder.gradebook.assignments import Fingerprint
from autograder.gradebook.changes import Conflict
from autograder.gradebook.database import open_gradebook
from autograder.intake import drops
from autograder.intake.take_in import take_in
from autograder.intake.uploads import take_upload
from autograder.model.records import Ruling, Why
from autograder.model.students import Student
from autograder.notebooks.writer import to_file
from autograder.reports.publish import Publication, publish
from autograder.scoring import chosen_attempts, grade_acts, ledger, scorer
from autograder.scoring.review_keys import handle
from autograder.service import editing
from tests import tiny
from tests.classroom import MULTIPLIED, QUIZ, give, make_run
from tests.service.inbox import until
from tests.web.client import app_for, csrf, form, send, signed_in, undo
from tests.web.served import token

DUE = datetime(2026, 3, 1, 12, tzinfo=UTC)
LATE = {"due": "2026-03-01 12:00", "timezone": "UTC", "percent_per_day": 50}
NAMES = ("quiz", "exam")
IDS = {"4011": "Lee, Ann", "4012": "Roy, Bob", "4013": "Kim, Cy"}


class Course:
    """Work is a number: an even one earns 3 of the checks' 3 points, and an odd one 1.5."""

    def __init__(self, book, out):
        self.book, self.out, self.clock = book, out, itertools.count(1)
        book.execute("PRAGMA synchronous = OFF")
        self.regrade()

    def regrade(self):
        self.checks = Fingerprint(f"checks {next(self.clock)}", "tools")
        for name in NAMES:
            assignments.save(self.book, replace(QUIZ, name=name, late=LATE), self.checks)

    def of(self, name):
        return assignments.load(self.book, name)

    def take_in(self, *paths, roster=None, name="quiz"):
        if roster:
            (self.out / "roster.csv").write_text(roster)
        return take_in(self.book, self.of(name), [], paths, roster and self.out / "roster.csv")

    def files(self, folder, name="quiz", roster=None, **work):
        cells = {stem: [f"x = {each}"] for stem, each in work.items()}
        return self.take_in(tiny.hand_in(self.out / folder, **cells), roster=roster, name=name)

    def upload(self, student, work, late=False, name="quiz"):
        time = DUE + timedelta(hours=1 if late else -9, minutes=next(self.clock))
        files = {"quiz.ipynb": to_file(tiny.notebook(f"x = {work}"))}
        return take_upload(self.book, self.of(name), [], student, files, time)[1]

    def work(self, row):
        return int(submissions.load_work(self.book, row)[0].cells[0].source[4:])

    def grade(self):
        for row in [row for name in NAMES for row in runs.pending(self.book, name)]:
            work = self.work(row)
            run = make_run(MULTIPLIED if work % 2 else None, f"x = {work}", f"Answer {work}")
            runs.save(self.book, row, self.checks, run, question_scores(run))

    def standing(self, student, name="quiz"):
        return scorer.standings(self.book, name, [student])[0]

    def edit(self, edit, name="quiz", undoes=None):
        editing.make_edit(self.book, self.of(name), edit, "ana", "Asked", undoes)
        editing.publish_edit(self.book, self.out, name, edit, at_most=0)
        return changes.history(self.book, name)[0].id

    def undo(self, number, name="quiz"):
        change, edit = changes.load(self.book, name, number)
        return self.edit(edit.reversed(), name, change)

    def choose(self, student, work, name="quiz", **how):
        entry = people.entry(self.book, name, student)
        rows = chosen_attempts.attempts_of(self.book, name, entry)
        row = next(row for row in rows if self.work(row) == work)
        return self.edit(chosen_attempts.choose(self.book, name, entry, row, **how), name)

    def drop(self, student, name="quiz"):
        member = people.entry(self.book, name, student).student
        return self.edit(drops.drop(self.book, name, member), name)

    def counting(self, name="quiz"):
        entries = people.entries(self.book, name)
        return {e.student.id: e.submission_id and self.work(e.submission_id) for e in entries}


@pytest.fixture
def course(book, tmp_path):
    return Course(book, tmp_path)


@pytest.fixture
def ana(course):
    return signed_in(app_for(course.out), "token-a")


def at(page, student, **more):
    query = "".join(f"&{key}={value}" for key, value in more.items())
    return f"/a/quiz/{page}?student={handle(student)}{query}"


def text(response):
    return " ".join(re.sub(r"<[^>]+>", " ", response.text).split())


def test_a_choice_brings_back_the_score_the_marks_and_the_time_and_undo_the_others(course, ana):
    first = course.upload("ann", 2)
    course.grade()
    give(course.book, "ann", "why", score=3)
    course.upload("ann", 3, late=True)
    course.grade()
    give(course.book, "ann", "why", score=2)
    give(course.book, "ann", "solve", score=1)
    before = course.standing("ann")
    assert (before.total, before.penalty, before.final) == (1, 3, True)

    listed = text(ana.get(at("decide", "ann")))
    assert re.search(r"2 · .* late .* 1.5 of 3 counts .* 1 · .* 3 of 3 Choose attempt 1", listed)
    address = at("attempt", "ann", attempt=first)
    assert "ann 1 of 6, after a late penalty of 3 6 of 6" in text(ana.get(address))
    assert send(ana, address, "choose").status_code == 400  # no reason
    assert course.standing("ann") == before
    assert send(ana, address, "choose", reason="PRIVATE").status_code == 303
    after = course.standing("ann")
    assert (after.total, after.late, after.final) == (6, False, True)
    assert tiny.grades(course.out, "quiz")["ann"]["total"] == "6"
    report = (course.out / "quiz/feedback/ann.html").read_text()
    assert "Course staff chose which of 2 attempts counts" in report and "PRIVATE" not in report

    change = changes.history(course.book, "quiz")[0]
    assert (change.author, change.reason) == ("ana", "PRIVATE")
    assert "The latest attempt Attempt 1" in text(ana.get(f"/a/quiz/change?change={change.id}"))
    assert undo(ana, change.id).status_code == 303
    assert course.standing("ann") == before


def test_an_attempts_score_leaves_out_a_voided_question(course, ana):
    course.upload("ann", 2)
    course.grade()
    void = next(each for each in QUIZ.questions if each.id == "solve")
    course.edit(grade_acts.rule(QUIZ, void, Ruling.VOID))
    left = 3 - void.points
    assert f" {left:g} of {left:g} counts" in text(ana.get(at("decide", "ann")))


def test_history_names_the_student_and_going_back_to_a_saved_form_is_no_failure(course, ana):
    first = course.upload("ann", 2)
    course.upload("ann", 3)
    course.grade()
    course.choose("ann", 2)
    assert "Decision for ann Chose attempt 1" in text(ana.get("/a/quiz/history"))
    again = text(ana.get(at("attempt", "ann", attempt=first)))
    assert "chosen already" in again and "Not saved" not in again


def test_an_excused_student_is_told_of_no_penalty(course):
    course.upload("ann", 2, late=True)
    course.grade()
    assert any("% off" in note for note in course.standing("ann").notes)
    course.edit(grade_acts.excuse(course.book, "quiz", course.standing("ann")))
    assert not any("% off" in note for note in course.standing("ann").notes)


def test_a_mark_that_was_undone_does_not_come_back(course):
    course.upload("ann", 2)
    course.grade()
    give(course.book, "ann", "why", score=3)
    course.undo(changes.history(course.book, "quiz")[0].id)
    course.upload("ann", 4)
    course.grade()
    give(course.book, "ann", "why", score=1)
    course.choose("ann", 2)
    assert course.standing("ann").scores["why"] is None


def test_an_overwritten_file_that_was_never_graded_waits_for_grade(course, ana):
    course.files("in", ann=20)
    course.files("in", ann=3)
    course.grade()
    address = at("attempt", "ann", attempt=1)
    assert "not final until you run autograder grade quiz" in text(ana.get(address))
    send(ana, address, "choose", reason="Asked")
    assert "Run autograder grade quiz" in text(ana.get(at("decide", "ann")))
    assert [each.why for each in course.standing("ann").doubts] == [Why.NOT_GRADED]
    course.take_in(course.out / "in")
    course.grade()
    assert course.standing("ann").auto == 3


def test_a_form_refuses_once_new_work_has_come_and_others_work(course, ana):
    first, other = course.upload("ann", 2), course.upload("bob", 4)
    course.upload("ann", 3)
    fields = form(ana, at("attempt", "ann", attempt=first), "choose") | {"reason": "Asked"}
    course.upload("ann", 5)
    assert ana.post(at("attempt", "ann", attempt=first), data=fields).status_code == 409
    for wrong in (other, "x", 10**30):
        assert ana.post(at("attempt", "ann", attempt=wrong), data=fields).status_code == 400
    assert not changes.history(course.book, "quiz")


def test_a_released_grade_that_staff_lower_by_a_choice_is_final(course):
    for work in (3, 2):
        course.upload("ann", work)
        course.grade()
        give(course.book, "ann", "why", score=3)
    ledger.note_sent(course.book, "quiz", [course.standing("ann")])
    course.choose("ann", 3)
    assert (course.standing("ann").total, course.standing("ann").final) == (4.5, True)


@pytest.mark.parametrize("cover", ["choice", "adjustment", "gift", "mark"])
def test_undoing_what_covered_a_fall_brings_its_doubt_back(course, cover):
    for work in (2, 3):
        course.upload("ann", work)
        course.grade()
        give(course.book, "ann", "why", score=3)
        if work == 2:
            ledger.note_sent(course.book, "quiz", [course.standing("ann")])
    fallen = course.standing("ann")
    assert (fallen.total, [each.why for each in fallen.doubts]) == (6, [Why.FELL])
    lost = next(q for q in QUIZ.questions if fallen.scores[q.id] < q.points)
    if cover == "choice":
        course.choose("ann", 2)
    elif cover == "adjustment":
        course.edit(grade_acts.adjust(course.book, "quiz", fallen, 2))
    elif cover == "gift":
        course.edit(grade_acts.rule(QUIZ, lost, Ruling.GIFT))
    else:
        give(course.book, "ann", lost.id, score=lost.points)
    change = changes.history(course.book, "quiz")[0].id
    for _ in range(2):
        assert course.standing("ann").final
        change = course.undo(change)
        now = course.standing("ann")
        assert (now.total, now.so_far, now.doubts) == (6, 4.5, fallen.doubts)
        change = course.undo(change)


def test_a_groups_choice_is_for_all_its_members_and_a_drop_for_one(course):
    roster = "id,name,group\nann,Ann Lee,Team 1\nbob,Bob Roy,Team 1\ncy,Cy Kim,\n"
    course.files("one", roster=roster, **{"Team 1": 2, "cy": 4})
    course.files("two", **{"Team 1": 3, "cy": 5})
    change = course.choose("ann", 2)
    assert course.counting() == {"ann": 2, "bob": 2, "cy": 5}
    course.undo(change)
    course.choose("bob", 2, alone=True)
    assert course.counting() == {"ann": 3, "bob": 2, "cy": 5}
    course.choose("ann", 2)
    course.drop("ann")
    course.grade()
    assert (course.counting(), course.standing("bob").auto) == ({"bob": 2, "cy": 5}, 3)


def test_a_choice_reaches_each_member_whom_the_lms_names(course):
    def export(folder, work):
        tiny.hand_in(course.out / folder / f"submission_{work}", quiz=[f"x = {work}"])
        (course.out / folder / "submission_metadata.yml").write_text(
            f"submission_{work}:\n  :submitters:\n"
            "  - {':name': Ann Lee, ':sid': a1}\n  - {':name': Bob Roy, ':sid': b2}\n"
            f"  :created_at: 2026-02-0{work} 10:00:00 Z\n"
        )
        course.take_in(course.out / folder)

    export("one", 2), export("two", 3)
    course.choose("a1", 2)
    assert course.counting() == {"a1": 2, "b2": 2}
    course.edit(chosen_attempts.remove(course.book, "quiz", course.standing("b2").entry))
    assert course.counting() == {"a1": 3, "b2": 3}


def test_a_choice_shows_where_it_would_take_slip_days_from(course, ana):
    term.save_budget(course.book, 1)
    course.upload("ann", 2, name="exam")
    late = course.upload("ann", 4, late=True, name="exam")
    course.upload("ann", 2, late=True)
    course.grade()
    course.choose("ann", 2, "exam")
    page = text(ana.get(f"/a/exam/attempt?student={handle('ann')}&attempt={late}"))
    assert "ann in quiz, which would use 0 slip days 3 of 6, not final 0 of 6" in page


@pytest.mark.parametrize("slip_days", [None, 1])
def test_the_rosters_late_time_is_not_held_against_an_earlier_attempt_unasked(course, slip_days):
    term.save_budget(course.book, slip_days)
    course.files("one", roster="id,Submitted at\nann,2026-03-01 18:00\n", ann=2)
    course.files("two", ann=3)
    course.choose("ann", 2)
    course.grade()
    assert Why.WHICH_DUE_DATE in [each.why for each in course.standing("ann").doubts]


def test_attempts_without_a_time_show_the_rosters(course, ana):
    course.files("one", roster="id,Submitted at\nann,2026-03-01 18:00\n", ann=2)
    course.files("two", ann=3)
    listed = text(ana.get(at("decide", "ann")))
    assert "2 · Sun 2026-03-01 18:00 UTC, by the roster" in listed
    assert "1 · Sun 2026-03-01 18:00 UTC or earlier, by the roster" in listed


def test_decisions_follow_a_student_to_the_id_that_a_download_gives(course):
    course.upload("a1", 2), course.upload("a1", 3), course.upload("b2", 4)
    course.choose("a1", 2)
    dropped = course.drop("b2")
    roster = 'Student,ID,SIS User ID\n"Lee, Ann",4011,a1\n"Roy, Bob",4012,b2\n'
    intake = course.files("in", roster=roster, leeann_4011_7_quiz=5, roybob_4012_8_quiz=6)
    assert list(course.counting().values()) == [2]
    assert any("Dropped from the course" in each for each in intake.notices)
    assert len(course.counting("exam")) == 1
    course.undo(dropped)
    assert sorted(course.counting().values()) == [2, 6]


def test_a_drop_leaves_every_assignment_and_is_taken_back_from_any(course, ana):
    for name in NAMES:
        course.files(name, name, ann=2, bob=4)
    course.grade()
    give(course.book, "ann", "why", score=2)
    for name in NAMES:
        publish(course.book, course.out, name)
    before = {name: tiny.grades(course.out, name) for name in NAMES}
    assert text(ana.get(at("drop", "ann"))).count("Left out") == 2
    assert send(ana, at("drop", "ann"), "drop").status_code == 400
    assert send(ana, at("drop", "ann"), "drop", reason="Withdrew").status_code == 303
    for name in NAMES:
        assert list(tiny.grades(course.out, name)) == ["bob"]
        assert not (course.out / name / "feedback/ann.html").exists()
    assert [
        each.student for each in stored_answers.of_class(course.book, "quiz", QUIZ.questions[2])
    ] == ["bob"]
    assert re.search(r"ann ana, .* Withdrew", text(ana.get("/a/exam/dropped")))
    assert "Dropped 1" in text(ana.get("/a/exam/students"))

    fields = csrf(ana) | {"student": handle("ann"), "reason": "Came back"}
    assert ana.post("/a/exam/dropped", data=fields).status_code == 303
    assert ana.post("/a/exam/dropped", data=fields).status_code == 409
    assert {name: tiny.grades(course.out, name) for name in NAMES} == before
    assert all((course.out / name / "feedback/ann.html").exists() for name in NAMES)
    last = changes.history(course.book, "quiz")[0].id
    assert ana.get(f"/a/quiz/change?change={last}").status_code == 200
    assert ana.get(undo(ana, last).location).status_code == 200
    assert list(tiny.grades(course.out, "exam")) == ["bob"]


def test_moodles_numbers_drop_no_other_person_and_no_namesake(course):
    def download(name, **people):
        for number, person in people.items():
            folder = course.out / f"in-{name}" / f"{person}_{number[1:]}_assignsubmission_file"
            tiny.hand_in(folder, work=[f"x = {number[1:]}"])
        course.take_in(course.out / f"in-{name}", name=name)

    download("quiz", n1="Ann Lee", n2="Bob Roy", n3="Bob Roy")
    course.drop("1"), course.drop("2")
    download("exam", n1="Cy Kim", n2="Bob Roy", n7="Ann Lee")
    assert (list(course.counting()), list(course.counting("exam"))) == (["3"], ["1", "2"])


def test_the_lms_drops_alike_and_staffs_word_wins(course, ana):
    ann = Student("ann", "Ann Lee", {"id": "ann", "lti": "lti-1"})
    account = accounts.add(course.book, Role.STUDENT, "Ann Lee", student=ann)
    course.upload(ann, 2)

    def lms_says(dropped):
        accounts.save(course.book, replace(account, dropped=dropped))
        course.take_in()
        return course.counting()

    assert (lms_says(True), lms_says(False), lms_says(True)) == ({}, {"ann": 2}, {})
    assert "The LMS’s roster" in text(ana.get("/a/quiz/dropped"))
    course.edit(drops.take_back(course.book, "quiz", ["ann"])["quiz"])
    assert lms_says(True) == {"ann": 2}
    course.drop("ann")
    assert lms_says(False) == {}
    assert drops.by_staff_among(course.book, [ann]) == {"ann"}


@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_agrees_with_a_plain_model(course, seed):
    rng, book, works = random.Random(seed), course.book, itertools.count(1)
    course.take_in(roster="Student,ID\n" + "".join(f'"{n}",{s}\n' for s, n in IDS.items()))
    handed = {(name, s): [] for name in NAMES for s in IDS}
    late, marked, made = set(), {}, []
    decided = {}  # a choice and the latest work then, by (name, student); a drop's place by student

    def counts(key):
        return decided[key][0] if decided.get(key) else (handed[key] or [None])[-1]

    for _ in range(45):
        key = name, student = rng.choice(["quiz", *NAMES]), rng.choice(list(IDS))
        act = rng.choice(["upload", "download", "choose", "undo"] * 2 + ["drop", "regrade"])
        if act == "upload":
            handed[key].append(work := next(works))
            late |= {work} if rng.random() < 0.3 or late & {*handed[key]} else set()
            course.upload(student, work, work in late, name)
        elif act == "download":
            handed[key].append(work := next(works))
            stem = re.sub(r"\W", "", IDS[student].lower())
            course.files(f"in{work}", name, **{f"{stem}_{student}_{work}_{name}": work})
        elif act == "regrade":
            course.regrade()
        elif act == "undo" and made:
            number, home, about, before, after = made.pop(rng.randrange(len(made)))
            if decided.get(about) != after and home == (decided.get(about) or home):
                with pytest.raises(Conflict):
                    course.undo(number, home)
            elif decided.get(about) == after:
                made.append((course.undo(number, home), home, about, after, before))
                decided[about] = before
        elif act == "drop" and not decided.get(student):
            made.append((course.drop(student, name), name, student, None, name))
            decided[student] = name
        elif act == "choose" and handed[key] and not decided.get(student):
            choice = rng.choice(handed[key]), handed[key][-1]
            if choice != decided.get(key):
                number = course.choose(student, choice[0], name)
                made.append((number, name, key, decided.get(key), choice))
                decided[key] = choice
        course.grade()

        present = [s for s in IDS if not decided.get(s)]
        for name in NAMES:
            assert course.counting(name) == {s: counts((name, s)) for s in present}
            Publication.of_changes(book, course.out, name, [])
            sheet = tiny.grades(course.out, name)
            assert list(sheet) == present
            for student in (s for s in present if handed[name, s]):
                key, now = (name, student), course.standing(student, name)
                work, choice = counts(key), decided.get(key)
                assert (now.auto, now.late) == (1.5 if work % 2 else 3, work in late)
                assert float(sheet[student]["auto"]) == now.auto
                if choice:
                    in_doubt = Why.WHICH_WORK in [each.why for each in now.doubts]
                    assert in_doubt == (handed[key][-1] not in choice)
                if name == "quiz" and work not in marked:
                    assert now.scores["why"] is None or "why" in now.flagged
                    marked[work] = rng.randrange(4)
                    give(book, student, "why", score=marked[work])
                elif name == "quiz":
                    assert (now.scores["why"], now.flagged) == (marked[work], ())


def test_the_queue_grades_a_chosen_attempt_and_the_student_is_told(served):
    student, boss, account = served.client("s1"), served.client("instructor"), served.accounts["s1"]
    with open_gradebook(served.out) as book:
        until(lambda: "tiny" in assignments.names(book))
        for cells in (tiny.RIGHT, ["# to do"]):
            served.course.receive(account, "tiny", {"tiny.ipynb": to_file(tiny.notebook(*cells))})

        def auto():
            return [each.auto for each in scorer.standings(book, "tiny", ["s1"])]

        until(lambda: all(each.run for each in served.course.attempts(account, "tiny")))
        until(lambda: auto() == [0])
        book.execute("UPDATE runs SET fingerprint = '' WHERE submission = 1")  # if it had one
        address = f"/a/tiny/attempt?student={handle('s1')}&attempt=1"
        assert "The queue will grade it" in text(boss.get(address))
        assert send(boss, address, "choose", reason="A slip").status_code == 303
        until(lambda: auto() == [4])
    page = text(student.get("/course/tiny/"))
    assert re.search(r"Attempt 1 .* This one counts , as course staff chose", page)

    send(boss, f"/a/tiny/drop?student={handle('s1')}", "drop", reason="Withdrew")
    assert "You have been dropped" in text(student.get("/course/tiny/"))
    files = {"file": (io.BytesIO(b"{}"), "tiny.ipynb")}
    assert student.post("/course/tiny/uploads", data=token(student) | files).status_code == 409


def test_a_students_list_shows_an_excusal_and_a_ta_is_offered_no_undo_of_it(served):
    student, boss = served.client("s1"), served.client("instructor")
    with open_gradebook(served.out) as book:
        until(lambda: "tiny" in assignments.names(book))
        files = {"tiny.ipynb": to_file(tiny.notebook(*tiny.RIGHT))}
        served.course.receive(served.accounts["s1"], "tiny", files)
        until(lambda: [each for each in scorer.standings(book, "tiny", ["s1"]) if each.run])
        standing = scorer.standings(book, "tiny", ["s1"])[0]
        excusal = grade_acts.excuse(book, "tiny", standing)
        editing.make_edit(book, assignments.load(book, "tiny"), excusal, "ana", "Ill")
    assert send(boss, "/a/tiny/release", "release").status_code == 303
    assert "excused" in text(student.get("/course/"))
    assert "Ill Undo" in text(boss.get("/a/tiny/history"))
    assert "Undo" not in text(served.client("bo").get("/a/tiny/history"))
