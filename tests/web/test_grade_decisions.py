"""Adjusting, waiving, excusing, scoring, voiding and giving, against sums done by hand."""

import csv
import html
import json
import random
import re
import zipfile
from contextlib import closing
from datetime import datetime
from functools import cache

import pytest
from jinja2 import FileSystemBytecodeCache
from msgspec.structs import replace

from autograder.cli import grade_summary
from autograder.cli.export_summary import export_and_sum_up
from autograder.gradebook import assignments, changes, people, regrade_requests, score_log
from autograder.gradebook.database import open_gradebook
from autograder.lms.grade_export import Template
from autograder.model.records import Doubt, Status, Why
from autograder.model.students import Student, Submission
from autograder.reports.publish import publish
from autograder.scoring import ledger, scorer
from autograder.scoring.review_keys import handle
from autograder.service.export_grades import export_grades
from autograder.service.grade_class import Batch, Outcome
from autograder.web.class_summary import class_summary
from tests.classroom import MULTIPLIED, SECRET, give, grades, hand_in, make_run, report, set_quiz
from tests.service.inbox import until
from tests.tiny import make_course
from tests.web.client import app_for, csrf, send, settle
from tests.web.served import Served, token

LATE = {"due": "2026-03-02", "timezone": "UTC", "percent_per_day": 10}
TWO_DAYS_LATE = Submission("a.ipynb", time=datetime(2026, 3, 4, 12))
BROKEN = Submission("a.ipynb", problem=Status.UNREADABLE, cause="It is not JSON.")
RULINGS = "/a/quiz/decisions"
AT_FIRST = {"ann": "6", "bob": "2.5", "cat": "3.8", "dan": "", "eve": ""}


@pytest.fixture
def out(book, tmp_path):
    """Of 2 + 1 + 3 points: ann has all, bob 0.5 + 1 + 1, and cat 2 + 1 + 2, less 1.2 for lateness.

    dan handed in nothing, and eve's file cannot be read.
    """
    set_quiz(book, late=LATE)
    hand_in(book, "ann", make_run())
    hand_in(book, "bob", make_run(MULTIPLIED, "x = A @ b"))
    hand_in(book, "cat", make_run(), submission=TWO_DAYS_LATE)
    people.enrol(book, "quiz", Student("dan", "", {"username": "dan"}), None)
    hand_in(book, "eve", submission=BROKEN)
    for student, score in {"ann": 3, "bob": 1, "cat": 2}.items():
        give(book, student, "why", score=score)
    publish(book, tmp_path, "quiz")
    return tmp_path


@pytest.fixture
def app(out, tmp_path_factory):
    """Compiling the templates again would take most of each test's time."""
    app = app_for(out)
    app.jinja_env.bytecode_cache = FileSystemBytecodeCache(tmp_path_factory.getbasetemp())
    return app


csrf_of = cache(csrf)


def undo(client, change):
    return client.post("/a/quiz/undo", data=csrf_of(client) | {"change": change})


def page_of(student):
    return f"/a/quiz/decide?student={handle(student)}"


def propose(client, address, **fields):
    return client.post(address, data=csrf_of(client) | {"reason": SECRET} | fields)


def confirm(client, address, shown):
    hidden = re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', shown.text)
    return client.post(address, data={name: html.unescape(value) for name, value in hidden})


def decide(client, student, kind, **fields):
    shown = propose(client, page_of(student), kind=kind, **fields)
    assert confirm(client, page_of(student), shown).status_code == 303
    return shown.text


def rule(client, question, ruling):
    shown = propose(client, RULINGS, question=question, ruling=ruling)
    assert confirm(client, RULINGS, shown).status_code == 303
    return shown.text


def totals(out):
    return {student: row["total"] for student, row in grades(out).items()}


def results(out, student):
    return json.loads((out / "quiz" / "results" / f"{student}.json").read_text("utf-8"))


def staff_file(out, name):
    return (out / "quiz" / name).read_text("utf-8")


def all_files(out):
    return {path: path.read_bytes() for path in (out / "quiz").rglob("[!.]*.*")}


def exported(out, lms="canvas", template=None):
    done = export_grades("quiz", lms, out, template, out / "lms.csv", None)
    with (out / "lms.csv").open(encoding="utf-8", newline="") as sheet:
        return list(csv.reader(sheet)), done


def decide_one_of_each(client):
    decide(client, "ann", "excused")
    decide(client, "bob", "adjustment", points="+1,5")
    decide(client, "cat", "waived")
    decide(client, "dan", "score", points="0")
    decide(client, "eve", "score", points="3")


def test_each_decision_reaches_every_file_and_its_undo_restores_them(ana, book, out):
    before = all_files(out)
    decide_one_of_each(ana)
    assert totals(out) == {"ann": "", "bob": "4", "cat": "5", "dan": "0", "eve": "3"}
    rows = grades(out).values()
    assert [r["staff_decisions"] for r in rows] == [
        "excused",
        "adjusted",
        "waived",
        "scored",
        "scored",
    ]
    assert not any(row["not_final"] for row in rows)
    assert [results(out, s).get("score") for s in AT_FIRST] == [None, 4, 5, 0, 3]
    assert not any("score" in test for test in results(out, "ann")["tests"])
    said = ("excused you", "total by +1.5", "waived the late", "a score of 0", "a score of 3")
    for student, words in zip(AT_FIRST, said, strict=True):
        assert words in report(out, student) and words in results(out, student)["output"]
        assert SECRET not in report(out, student) and "no score" not in report(out, student)
        assert SECRET in ana.get(page_of(student)).text
    index = staff_file(out, "index.html")
    assert "<b>3.5 / 6</b>" in index and "<b>2 of 4</b>" in index
    assert "handed in nothing" not in index
    for change in changes.history(book, "quiz")[:5]:
        assert (change.author, change.reason) == ("ana", SECRET)
        assert ana.get(f"/a/quiz/change?change={change.id}").status_code == 200
        assert undo(ana, change.id).status_code == 303
    assert all_files(out) == before


def test_a_voided_question_counts_for_nobody_and_a_given_one_for_all(ana, book, out):
    before = all_files(out)
    shown = rule(ana, "solve", "void")
    assert "changes 3 totals" in shown and "2.5 / 6" in shown and "2 / 4" in shown
    assert totals(out) == AT_FIRST | {"ann": "4", "bob": "2", "cat": "2.2"}
    bob = grades(out)["bob"]
    assert [bob[c] for c in ("solve", "auto", "auto_possible", "possible")] == ["", "1", "1", "4"]
    assert "voided “Solve it”" in report(out, "bob") and "You computed" not in report(out, "bob")
    assert [test["name"] for test in results(out, "bob")["tests"]] == ["plot", "why"]
    assert "bob" not in staff_file(out, "mistakes.csv")
    assert "answers to mark" not in staff_file(out, "index.html")
    rule(ana, "why", "gift")
    assert totals(out) == AT_FIRST | {"ann": "4", "bob": "4", "cat": "3.2"}
    assert "gave everyone full points" in report(out, "bob")
    gift, void = changes.history(book, "quiz")[:2]
    assert undo(ana, void.id).status_code == 303
    assert totals(out) == AT_FIRST | {"bob": "4.5", "cat": "4.8"}
    assert undo(ana, gift.id).status_code == 303 and all_files(out) == before


def test_a_given_score_is_held_to_the_points_that_a_voided_question_leaves(ana, book, out):
    decide(ana, "dan", "score", points="5")
    rule(ana, "solve", "void")
    dan = grades(out)["dan"]
    assert (dan["total"], dan["possible"], results(out, "dan")["score"]) == ("4", "4", 4)
    assert "a score of 5, which is capped at the 4 points" in ana.get(page_of("dan")).text
    assert propose(ana, page_of("eve"), kind="score", points="5").status_code == 400


def test_grades_summary_counts_the_excused_apart(ana, book, out, capsys, monkeypatch):
    decide(ana, "dan", "excused")
    outcome = Outcome("quiz", 0, scorer.standings(book, "quiz"), [], ())
    monkeypatch.setattr(grade_summary, "grade_class", lambda *_: outcome)
    monkeypatch.setattr(grade_summary.signal, "signal", lambda *_: None)
    grade_summary.grade_and_sum_up(Batch(out, "quiz", (), out))
    assert "quiz: 3 graded, 1 unreadable, 1 excused (" in capsys.readouterr().out


@pytest.mark.parametrize(("ruling", "total"), [("void", "3"), ("gift", "6")])
def test_a_ruled_question_needs_no_marking(app, ana, book, out, ruling, total):
    hand_in(book, "fay", make_run(written="Unmarked."))
    hand_in(book, "ann", make_run(written="Changed under its mark."))
    rule(ana, "why", ruling)
    for student in ("ann", "fay"):
        assert (grades(out)[student]["total"], grades(out)[student]["not_final"]) == (total, "")
    with app.test_request_context():
        assert not class_summary(book, assignments.load(book, "quiz")).work.whole.written_left


def test_an_excused_student_needs_no_marking(app, ana, book):
    hand_in(book, "fay", make_run(written="Unmarked."))
    for student in ("bob", "cat"):  # who wrote what ann did, so that no marks differ
        give(book, student, "why", score=3)
    assert "Nothing left here" not in ana.get("/a/quiz/question?question=why").text
    decide(ana, "fay", "excused")
    assert "Nothing left here" in ana.get("/a/quiz/question?question=why").text
    with app.test_request_context():
        assert not class_summary(book, assignments.load(book, "quiz")).work.whole.written_left


def test_points_that_were_lost_only_in_a_ruled_question_raise_no_doubt(ana, book, out):
    run = replace(make_run(MULTIPLIED), doubts=(Doubt(Why.PASSED_OVER, "It needs a network."),))
    hand_in(book, "bob", run)
    rule(ana, "plot", "void")
    assert grades(out)["bob"]["not_final"] == "passed_over"
    rule(ana, "solve", "gift")
    assert grades(out)["bob"]["not_final"] == ""


@pytest.mark.parametrize(
    ("config", "possible", "expected"),
    [
        ({"points_possible": 100}, "100", {"ann": "100", "bob": "49", "cat": "55"}),
        ({"score_threshold": 0.5}, "4", {"ann": "4", "bob": "3", "cat": "3.2"}),
    ],
)
def test_otter_scales_what_is_left_and_an_adjustment_is_in_scaled_points(
    ana, book, out, config, possible, expected
):
    set_quiz(book, late=LATE, otter_config=config)
    rule(ana, "solve", "void")
    decide(ana, "bob", "adjustment", points="\N{MINUS SIGN}1")
    assert totals(out) == AT_FIRST | expected and grades(out)["bob"]["possible"] == possible
    assert results(out, "bob")["score"] == float(expected["bob"])


def test_a_decision_is_shown_first_and_refused_if_that_has_changed(ana, book, out):
    shown = propose(ana, page_of("bob"), kind="adjustment", points="-5")
    assert "2.5 / 6" in shown.text and "0 / 6" in shown.text
    assert len(changes.history(book, "quiz")) == 3 and totals(out) == AT_FIRST
    give(book, "bob", "why", score=2)
    again = confirm(ana, page_of("bob"), shown)
    assert again.status_code == 409 and "3.5 / 6" in again.text
    assert confirm(ana, page_of("bob"), again).status_code == 303 and totals(out)["bob"] == "0"
    assert confirm(ana, page_of("bob"), again).status_code == 409


def test_what_makes_no_sense_is_refused(ana, book):
    for student, fields, status in [
        *(("bob", {"points": typed}, 400) for typed in ("", "nan", "inf", "0", "7", "two")),
        ("bob", {"points": "1", "reason": " "}, 400),
        ("bob", {"kind": "score", "points": "1"}, 409),
        ("bob", {"kind": "released"}, 400),
        ("bob", {"remove": "yes"}, 409),
        ("dan", {"points": "1"}, 409),
        ("dan", {"kind": "score", "points": "-1"}, 400),
    ]:
        answer = propose(ana, page_of(student), **{"kind": "adjustment"} | fields)
        assert answer.status_code == status, fields
    rule(ana, "solve", "void")
    rule(ana, "plot", "void")
    assert "No points would be left" in propose(ana, RULINGS, question="why", ruling="void").text
    assert len(changes.history(book, "quiz")) == 5


def test_decisions_outlast_a_regrade_and_are_in_doubt_for_other_work(ana, book, out):
    decide_one_of_each(ana)
    rule(ana, "plot", "gift")
    decided = totals(out)
    set_quiz(book, "second", late=LATE)
    for student, run in {"bob": make_run(MULTIPLIED, "x = A @ b"), "cat": make_run()}.items():
        late = TWO_DAYS_LATE if student == "cat" else None
        hand_in(book, student, run, submission=late, fingerprint="second")
    publish(book, out, "quiz")
    assert totals(out) == decided and not any(row["not_final"] for row in grades(out).values())

    hand_in(book, "bob", make_run(), fingerprint="second")
    hand_in(book, "eve", make_run(written="Mended."), fingerprint="second")
    hand_in(book, "dan", submission=BROKEN)
    give(book, "eve", "why", score=1)
    publish(book, out, "quiz")
    assert [s for s, r in grades(out).items() if r["not_final"] == "other_work"] == [
        *("bob", "dan", "eve")
    ]
    assert settle(ana, "accept").status_code == 303
    assert totals(out) == decided | {"bob": "5.5", "eve": "4"}
    assert not any(row["not_final"] for row in grades(out).values())


def test_a_fall_that_staff_choose_is_no_doubt_after_an_export(ana, book, out):
    decide(ana, "dan", "score", points="6")
    rule(ana, "why", "gift")
    exported(out)
    rule(ana, "why", "usual")
    rule(ana, "solve", "void")
    assert totals(out)["dan"] == "4"
    decide(ana, "ann", "adjustment", points="-1")
    decide(ana, "dan", "score", remove="yes")
    assert totals(out) == AT_FIRST | {"ann": "3", "bob": "2", "cat": "2.2"}
    assert not any("fell" in row["not_final"] for row in grades(out).values())
    assert "only you can clear there: dan." in exported(out)[1].grades.notices[-1]


def test_export_names_one_with_a_grade_who_has_left_the_class(ana, book, out):
    decide(ana, "dan", "score", points="6")
    exported(out)
    people.withdraw(book, "quiz", "dan")
    assert exported(out)[1].grades.notices[-1].endswith("may hold a grade for them: dan.")


@pytest.mark.parametrize(("question", "total"), [("solve", "4"), ("why", "3")])
def test_a_kept_grade_stays_kept_when_a_question_is_voided(ana, book, out, question, total):
    decide(ana, "eve", "score", points="3")
    exported(out)
    hand_in(book, "ann", make_run(MULTIPLIED))
    give(book, "ann", "why", score=2)
    settle(ana, "keep")
    rule(ana, question, "void")
    assert (totals(out)["ann"], grades(out)["ann"]["not_final"]) == (total, "")


def test_a_report_takes_no_penalty_from_an_earlier_total_that_stands(book, out):
    exported(out)
    assert "1.2 was taken" in report(out, "cat")
    set_quiz(book, late=LATE | {"percent_per_day": 20})
    publish(book, out, "quiz")
    assert "2.4 would now apply" in report(out, "cat") and "was taken" not in report(out, "cat")


def test_grades_summary_says_that_an_exported_total_stands(book, out):
    exported(out)
    ledger.note_moves(book, "quiz")
    hand_in(book, "ann", make_run(MULTIPLIED))
    outcome = Outcome("quiz", 1, ledger.note_moves(book, "quiz"), score_log.moves(book, "quiz"), ())
    (line,) = grade_summary._changes(outcome)
    assert line.endswith("total 6 -> 4.5 (-1.5), but the earlier total of 6 stands")


@pytest.mark.parametrize("ruling", ["void", "gift"])
def test_a_regrade_gives_no_score_that_would_not_count(ana, book, ruling):
    regrade_requests.ask(book, assignments.load(book, "quiz"), "bob", "solve", "Why?")
    rule(ana, "solve", ruling)
    address = "/a/quiz/regrade?request=1"
    assert 'name="score"' not in ana.get(address).text
    assert send(ana, address, "answer", answer="Yes.", score="1").status_code == 400
    assert send(ana, address, "answer", answer="It no longer counts.").status_code == 303


def test_canvas_is_told_of_an_excusal_and_of_its_end(ana, book, out):
    decide_one_of_each(ana)
    rows, _ = exported(out)
    assert [row[-1] for row in rows[1:]] == ["6", "EX", "4", "5", "0", "3"]
    lines = [
        "Student,ID,SIS User ID,SIS Login ID,Section,Linear systems (7)",
        "Points Possible,,,,,6",
    ]
    lines += [f"{s},{n},,{s},A,{'EX' * (n < 102)}" for n, s in enumerate(AT_FIRST, 100)]
    (out / "template.csv").write_text("\n".join(lines))
    template = Template(out / "template.csv", None)
    rest = {"cat": "5", "dan": "0", "eve": "3"}  # bob was excused in Canvas itself
    assert {r[0]: r[-1] for r in exported(out, template=template)[0][2:]} == {"ann": "EX"} | rest
    decide(ana, "ann", "excused", remove="yes")
    assert {r[0]: r[-1] for r in exported(out, template=template)[0][2:]} == {"ann": "6"} | rest
    # Ours is replaced, so the one that Canvas shows from now on was made there.
    assert {r[0]: r[-1] for r in exported(out, template=template)[0][2:]} == rest


@pytest.mark.parametrize(("lms", "column"), [("moodle", 2), ("blackboard", 1), ("brightspace", 2)])
def test_other_exports_leave_out_and_name_the_excused(ana, book, out, capsys, lms, column):
    for number, entry in enumerate(people.entries(book, "quiz"), 100):
        student = replace(entry.student, ids=entry.student.ids | {"moodle": str(number)})
        people.enrol(book, "quiz", student, entry.submission_id)
    decide_one_of_each(ana)
    export_and_sum_up("quiz", lms, out, None, out / "lms.csv", None)
    [left_out] = [line for line in capsys.readouterr().out.splitlines() if "Left out" in line]
    assert "excused" in left_out and left_out.endswith("ann")
    rows, done = exported(out, lms)
    assert [row[column] for row in rows[1:]] == ["4", "5", "0", "3"]
    if lms == "moodle":
        with zipfile.ZipFile(done.zip_path) as archive:
            pages = [archive.read(name).decode() for name in archive.namelist()]
        assert pages == [report(out, student) for student in ("bob", "cat", "dan", "eve")]


@pytest.fixture
def served(tmp_path):
    """Nobody on its roster has handed in."""
    (tmp_path / "served").mkdir()
    with open_gradebook(tmp_path / "served", create=True) as book:
        people.save_course_roster(book, [Student(s, "", {"id": s}) for s in ("s1", "s2")])
    with closing(Served(make_course(tmp_path / "course"), tmp_path / "served")) as running:
        until(running.course.assignments)
        yield running


def test_the_server_tells_each_student_and_only_an_instructor_decides(served):
    boss, ta = served.client("instructor"), served.client("ana")
    for student, fields in {
        "s1": {"kind": "excused"},
        "s2": {"kind": "score", "points": 3},
    }.items():
        address = f"/a/tiny/decide?student={handle(student)}"
        until(lambda address=address: boss.get(address).status_code == 200)
        shown = boss.post(address, data=token(boss) | {"reason": SECRET} | fields)
        assert confirm(boss, address, shown).status_code == 303
    assert SECRET in ta.get(address).text and 'name="kind"' not in ta.get(address).text
    assert ta.post("/a/tiny/undo", data=token(ta) | {"change": 1}).status_code == 403
    assert "score of 3" not in served.client("s2").get("/course/tiny/").text
    boss.post("/a/tiny/release", data=token(boss) | {"action": "release"})
    for student, grade, said in [("s1", "Excused", "excused you"), ("s2", "3 / 5", "score of 3")]:
        own = served.client(student)
        page, full = (own.get(f"/course/tiny/{part}").text for part in ("", "report"))
        assert f"<output>{grade}</output>" in page
        assert all(said in text and SECRET not in text for text in (page, full))


def test_any_order_of_decisions_on_released_grades_follows_one_formula(ana, book, out):
    ana.post("/a/quiz/release", data=csrf_of(ana) | {"action": "release"})
    rng, points, scores = random.Random(1), {"solve": 2, "why": 3}, {"solve": 2, "why": 2}
    state = dict.fromkeys(("solve", "why"), "usual") | {"adjustment": 0, "waived": 0, "excused": 0}
    for _ in range(20):
        what = rng.choice(list(state))
        if what in points:
            state[what] = rng.choice([r for r in ("void", "gift", "usual") if r != state[what]])
            rule(ana, what, state[what])
        elif state[what]:
            decide(ana, "cat", what, remove="yes")
            state[what] = 0
        elif not state["excused"]:
            state[what] = rng.choice([-1, -0.5, 1])
            decide(ana, "cat", what, points=state[what])
        counted = [q for q in points if state[q] != "void"]
        possible = 1 + sum(points[q] for q in counted)
        total = 1 + sum((points if state[q] == "gift" else scores)[q] for q in counted)
        total = max(0, total - (0 if state["waived"] else possible / 5) + state["adjustment"])
        row = grades(out)["cat"]
        assert row["total"] == ("" if state["excused"] else f"{total:g}"), state
        assert not any(grades(out)[s]["not_final"] for s in ("ann", "bob", "cat")), state
