"""Each doubt keeps a grade from being final until staff settle it."""

import re
import sqlite3
import zipfile
from contextlib import suppress

import pytest
from msgspec.structs import replace

from autograder.cli.export_summary import export_and_sum_up
from autograder.gradebook import found_questions, marks, people, score_log, sent
from autograder.gradebook.backup import back_up
from autograder.intake import enrolment
from autograder.lms import feedback_zip
from autograder.model.errors import Problem
from autograder.model.records import CellResult, Doubt, QuestionResult, Why
from autograder.model.students import Student, Submission
from autograder.reports.publish import publish
from autograder.scoring import keep_marks_with_work, ledger, scorer, which_attempt
from autograder.scoring.review_keys import handle
from tests.classroom import MULTIPLIED, QUIZ, give, grades, hand_in, make_run, report, set_quiz
from tests.web.client import csrf, group_of, send, settle, undo

DOUBTS = "/a/quiz/doubts"


@pytest.fixture
def out(book, tmp_path):
    hand_in(book, "a", make_run())
    give(book, "a", "why", items=(0, 1))
    return tmp_path


def state(book, student="a"):
    (standing,) = scorer.standings(book, "quiz", [student])
    return standing.total, standing.final


def exported(book):
    ledger.note_sent(book, "quiz", scorer.standings(book, "quiz"))


def test_a_settlement_can_be_undone_and_does_not_cover_later_work(ana, book, out):
    def doubtful(code):
        return replace(make_run(code=code), doubts=(Doubt(Why.PASSED_OVER, "It needs tqdm."),))

    hand_in(book, "a", doubtful("x = 1"))
    assert state(book) == (6, False)
    assert "It needs tqdm." in ana.get(DOUBTS).text
    settle(ana, "withhold")
    assert (state(book), grades(out)["a"]["not_final"]) == ((6, False), "withheld")
    undo(ana, 2)
    assert grades(out)["a"]["not_final"] == "passed_over"
    assert "Every grade is final" not in (out / "quiz/index.html").read_text("utf-8")
    settle(ana, "accept")
    assert state(book) == (6, True)
    assert "Every grade is final" in (out / "quiz/index.html").read_text("utf-8")
    hand_in(book, "a", doubtful("x = 2"))
    assert state(book) == (6, False)


def test_a_verdict_on_a_score_that_has_moved_is_refused(ana, book):
    hand_in(book, "a", replace(make_run(), doubts=(Doubt(Why.DRAFT, "A draft."),)))
    box = re.search(r'name="doubt" value="(\w+)"', ana.get(DOUBTS).text)[1]
    give(book, "a", "why", score=0)
    fields = csrf(ana) | {"action": "verdict", "verdict": "accept", "doubt": box}
    assert ana.post(DOUBTS, data=fields).status_code == 409


@pytest.mark.parametrize(("verdict", "total"), [("accept", 4.5), ("keep", 6)])
def test_an_exported_grade_falls_only_when_staff_accept_it(ana, book, out, verdict, total):
    exported(book)
    hand_in(book, "a", make_run(MULTIPLIED))
    assert state(book) == (6, False)
    send(ana, group_of("a", "solve"), comment="A comment accepts nothing")
    assert state(book) == (6, False)
    assert "earlier grade of 6 stands" in report(out, "a")
    settle(ana, verdict)
    assert state(book) == (total, True)


def test_a_ta_who_marks_an_exported_grade_down_accepts_that_and_no_more(ana, book):
    exported(book)
    send(ana, group_of("a", "why"), item="1")
    assert state(book) == (5, True)
    undo(ana, 2)
    set_quiz(book, questions=(*QUIZ.questions[:2], replace(QUIZ.questions[2], points=2.5)))
    assert state(book) == (5.5, True)  # all that there now is
    hand_in(book, "a", make_run(MULTIPLIED))
    assert state(book) == (5.5, False)


@pytest.mark.parametrize(
    ("choice", "after"), [({"to": "new"}, (6, True)), ({"drop": 1}, (None, 0))]
)
def test_the_marks_of_a_question_that_is_gone_are_moved_or_dropped(ana, book, choice, after):
    set_quiz(book, questions=(*QUIZ.questions[:2], replace(QUIZ.questions[2], id="new", rubric=())))
    run = make_run()
    hand_in(
        book, "a", replace(run, questions=(*run.questions[:2], replace(run.questions[2], id="new")))
    )
    seen = re.search(r'"seen" value="(\w+)"', ana.get(DOUBTS).text)[1]
    fields = csrf(ana) | {"action": "move", "question": "why", "seen": seen} | choice
    assert ana.post(DOUBTS, data=fields).status_code == 303
    assert (state(book), "question that is gone" in ana.get("/a/quiz/doubts?").text) == (
        after,
        False,
    )
    undo(ana, 2)
    assert Why.STRANDED in [doubt.why for doubt in scorer.standings(book, "quiz")[0].doubts]


def test_staff_give_a_found_question_its_points_and_then_mark_it(ana, book, out):
    run = make_run()
    essay = QuestionResult("written_essay", answer="At length.")
    hand_in(book, "b", replace(run, questions=(*run.questions, essay)))
    give(book, "b", "why", score=3)
    found_questions.note(book, "quiz", essay.id, "**Essay**", "b")
    assert (state(book, "a"), state(book, "b")) == ((6, True), (None, False))
    found_questions.note(book, "quiz", essay.id, "**Essay**", None)
    assert state(book, "a") == (None, False)
    ana.post(DOUBTS, data=csrf(ana) | {"action": "points", "question": essay.id, "points": "9"})
    assert "At length." in ana.get(group_of("b", essay.id)).text
    send(ana, group_of("b", essay.id), score="8")
    send(ana, group_of("a", essay.id), item="none")
    assert (state(book, "a"), state(book, "b")) == ((6, True), (14, True))
    assert grades(out)["a"]["possible"] == "15"
    assert "Essay" in report(out, "a")


def test_marking_after_the_points_possible_shrank_accepts_no_later_fall(ana, book):
    exported(book)
    set_quiz(book, questions=(*QUIZ.questions[:2], replace(QUIZ.questions[2], points=1)))
    send(ana, group_of("a", "why"), score="1")
    assert state(book) == (4, True)
    set_quiz(
        book,
        questions=(*QUIZ.questions[:2], replace(QUIZ.questions[2], points=1)),
        late={"due": "2020-01-01", "timezone": "UTC", "percent_per_day": 25},
    )
    hand_in(book, "a", make_run(code="x = 1"), submission=Submission("a.ipynb", late=True))
    assert state(book) == (4, False)
    assert "Your grade would now be lower" in scorer.standings(book, "quiz")[0].remarks[-1]


def test_a_fall_while_an_answer_is_unmarked_is_not_accepted_by_marking_it(ana, book):
    exported(book)
    undo(ana, 1)
    hand_in(book, "a", make_run(MULTIPLIED))
    give(book, "a", "why", items=(0, 1))
    assert state(book) == (6, False)


def test_a_comment_on_a_withheld_grade_accepts_no_fall(ana, book):
    exported(book)
    doubtful = replace(make_run(MULTIPLIED), doubts=(Doubt(Why.DRAFT, "A draft."),))
    hand_in(book, "a", doubtful)
    box = re.search(r'id="draft".*?name="doubt" value="(\w+)"', ana.get(DOUBTS).text, re.S)[1]
    ana.post(DOUBTS, data=csrf(ana) | {"action": "verdict", "verdict": "withhold", "doubt": box})
    give(book, "a", "solve", comment="Hm")
    undo(ana, 2)
    assert state(book) == (6, False)


def test_a_run_of_format_1_read_no_found_question_so_its_blank_is_no_zero(ana, book):
    book.execute("UPDATE runs SET tools = ''")
    found_questions.note(book, "quiz", "essay", "**Essay**", None)
    found_questions.set_points(book, "quiz", "essay", 9)
    send(ana, group_of("a", "essay"), item="none")
    assert state(book) == (6, False)
    assert "did not read its written" in ana.get(DOUBTS).text
    hand_in(book, "a", make_run())
    assert state(book) == (6, True)


def test_a_new_member_gets_the_groups_marks_and_not_one_members_own(book, out):
    for student in "bc":
        hand_in(book, student, make_run())
    give(book, "b", "why", score=0, comment="You took no part.", group="alone")
    give(book, "b", "solve", score=0, group="alone")
    team = {"a": "team", "b": "team"}
    keep_marks_with_work.follow_work(book, "quiz", team | {"c": None}, team | {"c": "team"})
    assert (state(book, "c"), list(marks.load(book, "quiz")["c"])) == ((6, True), ["why"])
    keep_marks_with_work.follow_work(book, "quiz", team | {"b": None}, team)
    assert state(book, "b") == (1, True)


def test_export_pairs_no_new_work_with_an_old_score(book, out, monkeypatch):
    def resubmit_in_between(*args):
        with suppress(sqlite3.OperationalError):  # it has to wait
            hand_in(book, "a")
        return entries(*args)

    entries = people.entries
    book.execute("PRAGMA busy_timeout = 0")
    monkeypatch.setattr(people, "entries", resubmit_in_between)
    export_and_sum_up("quiz", "blackboard", out, None, out / "upload.csv", None)
    monkeypatch.undo()
    assert ('"a","6"' in (out / "upload.csv").read_text(), state(book)) == (True, (6, True))


@pytest.mark.parametrize(("text", "final"), [("<!-- BEGIN QUESTION -->\nWhy?", False), ("", True)])
def test_a_run_of_format_1_with_otters_written_blocks_keeps_its_total_and_waits(book, text, final):
    set_quiz(book, questions=QUIZ.questions[:2])
    run = make_run()
    hand_in(
        book,
        "a",
        replace(run, questions=run.questions[:2], cells=(CellResult(1, "markdown", text),)),
    )
    assert state(book) == (3, True)
    book.execute("UPDATE runs SET tools = ''")
    assert state(book) == (3, final)


def test_taking_a_student_out_lowers_no_exported_grade_until_a_mark_is_saved(ana, book):
    for student in "ab":
        hand_in(book, student, make_run(MULTIPLIED))
    send(ana, group_of("a", "solve"), score="2", comment="Fine")
    exported(book)
    send(ana, group_of("a", "solve"), "take_out", alone=handle("a"))
    assert state(book) == (6, False)
    send(ana, group_of("a", "why"), score="3")
    assert state(book) == (6, False)
    send(ana, group_of("a", "solve"), score="1", comment="Half")
    assert state(book) == (5, True)


def test_a_kept_grade_stays_kept_while_the_fall_shrinks(ana, book):
    exported(book)
    hand_in(book, "a", make_run(MULTIPLIED))
    settle(ana, "keep")
    give(book, "a", "solve", score=1)
    assert state(book) == (6, True)
    give(book, "a", "solve", score=0)
    assert state(book) == (6, False)


def test_a_participant_does_not_inherit_the_totals_of_the_group_with_their_number(book, out):
    hand_in(book, "b", make_run(MULTIPLIED))
    give(book, "b", "why", score=3)
    exported(book)
    ledger.note_moves(book, "quiz")
    first, second = (entry.submission_id for entry in people.entries(book, "quiz"))
    people.enrol(book, "quiz", Student("a"), second)
    people.enrol(book, "quiz", Student("b"), first)
    keep_marks_with_work.follow_work(book, "quiz", {"a": "a", "b": "b"}, {"a": "b", "b": "a"})
    ledger.note_moves(book, "quiz")
    assert (score_log.moves(book, "quiz"), sent.load(book, "quiz", None)) == ([], {})
    assert state(book) == (4.5, True)


def moodle_export(book, out):
    (entry,) = people.entries(book, "quiz")
    people.enrol(book, "quiz", Student("a", "Ann Lee", {"moodle": "7"}), entry.submission_id)
    export_and_sum_up("quiz", "moodle", out, None, out / "up.csv", None)
    with zipfile.ZipFile(out / "up-feedback.zip") as archive:
        return archive.read(archive.namelist()[0]).decode()


def test_no_mark_comes_between_the_grades_and_their_feedback(book, out, monkeypatch):
    def mark_in_between(*args):
        with suppress(sqlite3.OperationalError):  # it has to wait
            give(book, "a", "why", score=0, comment="Too late")
            publish(book, out, "quiz")
        return write(*args)

    write = feedback_zip.write
    book.execute("PRAGMA busy_timeout = 0")
    monkeypatch.setattr(feedback_zip, "write", mark_in_between)
    assert "Too late" not in moodle_export(book, out)


def test_export_rewrites_the_reports_after_a_backup_is_restored(book, out):
    moodle_export(book, out)
    back_up(out, out / "backup")
    give(book, "a", "why", score=0, comment="After the backup")
    assert "After the backup" in moodle_export(book, out)
    sqlite3.connect(out / "backup").backup(book)
    assert "After the backup" not in moodle_export(book, out)
    assert grades(out)["a"]["total"] == "6"


def test_notes_name_a_draft_once_and_a_possible_group(book, out):
    (entry,) = people.entries(book, "quiz")
    team = Student("a", "Team A", {"moodle": "7"}, notes=(which_attempt.DRAFT_NOTE,))
    entry = replace(entry, student=replace(team, doubts=(which_attempt.DRAFT,)))
    people.set_class(book, "quiz", enrolment.noting_groups([entry]))
    with pytest.raises(Problem, match="for 1 student who"):
        export_and_sum_up("quiz", "moodle", out, None, out / "up.csv", None)
    notes = grades(out)["a"]["notes"]
    assert (notes.count(which_attempt.DRAFT_NOTE), notes.count(enrolment.MAY_BE_GROUP)) == (1, 1)
