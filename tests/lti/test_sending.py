"""Grades on their way to a stand-in LMS."""

import math
import random
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from autograder.gradebook import assignments, lti_outbox, lti_platforms, people, sent, settings
from autograder.gradebook.database import open_gradebook
from autograder.intake import drops
from autograder.lms.lti.services import ServiceClient
from autograder.model.records import Ruling, Schedule
from autograder.model.students import Student, Submission
from autograder.reports.publish import publish
from autograder.scoring import acts, grade_acts, ledger, scorer
from autograder.service import editing, lti_course, lti_sending
from autograder.service.export_grades import export_grades
from autograder.service.lti_sending import CONFIRM_AFTER, LIST_EVERY, LONGEST_WAIT
from tests.classroom import MULTIPLIED, QUIZ, hand_in, make_run, quiz_book, set_quiz  # noqa: F401
from tests.lti.grades import Linked, key
from tests.lti.platform import CANVAS_SUBMISSION, SCORE_SCOPE, StandIn

ALL = {"u1": 4, "u2": 5, "u3": 6}
both = pytest.mark.parametrize("course", ["canvas", "moodle"], indirect=True)


@pytest.fixture
def course(request, book, tmp_path):
    """Three final grades, not yet released."""
    with ExitStack() as stack:
        course = Linked(book, stack.enter_context(StandIn(getattr(request, "param", "canvas"))))
        course.own_book = stack.enter_context(open_gradebook(tmp_path))
        for each in (book, course.own_book):
            each.execute("PRAGMA synchronous = OFF")
        course.start(course.own_book)
        course.mark(s1=1, s2=2, s3=3)
        yield course


def released(course):
    column = course.link()
    course.release()
    course.run()
    return column


@both
def test_only_final_released_grades_go_and_so_do_later_changes(course):
    column, lms = course.link(), course.lms
    course.add(4)  # not marked
    course.run()
    assert not lms.requests
    course.release()
    course.run()
    assert lms.grades(column) == ALL
    course.mark(s1=0.5, s4=0)  # within the same second
    course.run()
    assert lms.grades(column) == ALL | {"u1": 3.5, "u4": 3}
    assert (course.sends, course.troubled) == (5, 0)


def test_each_decision_of_staff_goes_too(course, book, tmp_path):
    column = released(course)

    def decide(edit):
        ledger.make_edit(book, assignments.load(book, "quiz"), edit, "ana", "")
        publish(book, tmp_path, "quiz")
        course.run()
        return course.lms.grades(column)

    course.add(4)
    people.enrol(book, "quiz", people.entry(book, "quiz", "s4").student, None)
    first, second, _, absent = scorer.standings(book, "quiz")
    assert decide(grade_acts.adjust(book, "quiz", first, -1)) == ALL | {"u1": 3}
    assert decide(grade_acts.give_score(book, "quiz", absent, 0)) == ALL | {"u1": 3, "u4": 0}
    gift = grade_acts.rule(QUIZ, QUIZ.questions[2], Ruling.GIFT)
    assert decide(gift) == {"u1": 5, "u2": 6, "u3": 6, "u4": 0}
    assert decide(gift.reversed()) == ALL | {"u1": 3, "u4": 0}
    void = grade_acts.rule(QUIZ, QUIZ.questions[2], Ruling.VOID)
    assert decide(void) == {"u1": 4, "u2": 6, "u3": 6, "u4": 0}  # of 3, scaled to the column's 6
    assert not course.troubled
    decide(grade_acts.excuse(book, "quiz", second))
    assert course.troubled == 1  # the LMS still shows a grade


def test_an_idle_sender_scores_nobody_and_a_new_one_repeats_nothing(course):
    released(course)
    statements = []
    course.own_book.set_trace_callback(statements.append)
    course.run(5)
    assert statements == ["PRAGMA data_version"]
    course.start(course.own_book)
    course.run()
    assert course.sends == 3


def test_a_class_is_scored_again_only_when_it_has_changed(course, book, tmp_path, monkeypatch):
    column = released(course)
    publish(book, tmp_path, "quiz")
    course.run()
    with monkeypatch.context() as patch:
        patch.delattr(scorer, "standings")
        settings.put(book, "unrelated", "change")
        course.run()
    hand_in(book, "s1", make_run(MULTIPLIED, written="Answer 1."))
    course.mark(s1=3)
    publish(book, tmp_path, "quiz")
    course.run()
    assert course.lms.grades(column) == ALL | {"u1": 4.5}


def test_dates_that_pass_are_noticed_and_a_sent_grade_does_not_fall_by_itself(course, book):
    column, now = course.link(), datetime.fromtimestamp(course.now, UTC)
    set_quiz(book, schedule=Schedule(release=now + timedelta(seconds=20)))
    student = people.entry(book, "quiz", "s2").student
    course.decide(acts.extend, student, f"{now + timedelta(minutes=3):%Y-%m-%d %H:%M} +00:00")
    course.run()
    assert not course.sends
    course.run(30)
    assert course.lms.grades(column) == {"u1": 4, "u3": 6}
    course.run(270)
    assert course.lms.grades(column) == ALL
    assert sent.load(book, "quiz", None)["s2"].floor == 5
    hand_in(book, "s2", make_run(MULTIPLIED, written="Answer 2."))
    course.run()
    assert (course.lms.grades(column), course.troubled) == (ALL, 1)


def test_nothing_goes_after_a_take_back_not_even_a_retry(course):
    column = released(course)
    course.lms.fail("scores")
    course.mark(s1=2)
    course.run()
    course.take_back()
    course.run(60)
    assert (course.lms.grades(column), course.troubled) == (ALL, 3)
    del course.lms.held[column, "u2"]  # staff clear it by hand
    course.release()
    course.run()
    assert (course.lms.grades(column), course.troubled) == (ALL | {"u1": 5}, 0)


def test_a_change_in_the_middle_of_a_round_is_obeyed(course, monkeypatch):
    post = course.client.post

    def meanwhile(*arguments):
        if not course.sends:
            course.mark(s2=None, s3=0)
        return post(*arguments)

    monkeypatch.setattr(course.client, "post", meanwhile)
    assert course.lms.grades(released(course)) == {"u1": 4, "u3": 3}
    assert course.sends == 2


def test_a_refusal_backs_off_and_holds_up_nobody(course, book):
    course.lms.fail("scores", 422, times=math.inf, user="u1")
    column = released(course)
    assert (course.lms.grades(column), course.troubled) == ({"u2": 5, "u3": 6}, 1)
    tried = []
    for second in range(1, 17):
        before = course.sends
        course.run(1)
        tried += [second] * (course.sends - before)
    assert tried == [1, 3, 7, 15]
    course.lms.heal()
    lti_sending.try_now(book, course.platform, "quiz")
    course.run()
    assert (course.lms.grades(column), course.troubled) == (ALL, 0)


@pytest.mark.parametrize(("endpoint", "status"), [("scores", 429), ("scores", 503), ("token", 429)])
def test_retry_after_outlasts_a_restart_and_the_button(course, book, endpoint, status):
    course.lms.fail(endpoint, status, retry_after="120")
    column = released(course)
    calls = len(course.lms.requests)
    course.start(course.own_book)
    lti_sending.try_now(book, course.platform, "quiz")
    course.run(119)
    assert len(course.lms.requests) == calls
    course.run(2)
    assert course.lms.grades(column) == ALL
    assert not lti_outbox.contact(book, course.platform).retry.error


def test_an_outage_is_not_met_with_a_call_for_each_student(course):
    for number in range(4, 9):
        course.add(number)
        course.mark(**{f"s{number}": 1})
    course.lms.fail("scores", 502, times=math.inf)
    column = released(course)
    assert course.sends == lti_sending.OUTAGE
    course.lms.heal()
    course.run(2)
    assert len(course.lms.grades(column)) == 8


@both
def test_a_send_without_an_answer_counts_as_possibly_arrived(course):
    column = released(course)
    course.lms.fail("scores", 504, applied=True)
    course.mark(s1=3)
    course.run()
    assert course.lms.grades(column)["u1"] == 6
    course.mark(s1=1)  # what the LMS was last heard to accept
    course.run(2)
    assert course.lms.grades(column) == ALL


@both
def test_a_hung_score_that_lands_late_does_not_replace_a_newer_one(course):
    column, lms, patient = released(course), course.lms, course.client
    hung = lms.fail("scores", hang=True, applied=True)
    course.client = ServiceClient(course.platform, key(), seconds=0.05)
    course.client._tokens = patient._tokens
    course.mark(s1=2)
    course.run()
    assert hung.reached.wait(60)
    course.client = patient
    course.mark(s1=3)
    course.run(-1800)  # the clock is set back, too
    hung.release.set()
    assert hung.finished.wait(60)
    assert lms.grades(column)["u1"] == 6
    lms.held[column, "u1"]["scoreGiven"] = 5  # as on a platform that ignores timestamps
    course.run(CONFIRM_AFTER)
    assert lms.grades(column)["u1"] == 6


def test_canvas_gets_our_penalty_and_no_cause_for_its_own(course, book):
    set_quiz(book, late={"due": "2020-01-01 12:00", "timezone": "UTC", "percent_per_day": 25})
    late = Submission("s1.ipynb", time=datetime(2020, 1, 1, 18, tzinfo=UTC))
    hand_in(book, "s1", make_run(code="late", written="Answer 1."), submission=late)
    assert course.lms.grades(released(course))["u1"] == 4 - 1.5
    assert not course.lms.attempts
    for _, score in course.lms.taken:
        assert score[CANVAS_SUBMISSION] == {"new_submission": False}
        assert not score.keys() & {"submission", "comment"}


def test_extra_credit_and_changed_maximums(course, book):
    column = released(course)
    set_quiz(book, questions=(*QUIZ.questions[:2], replace(QUIZ.questions[2], extra_credit=True)))
    course.run()
    assert course.lms.grades(column) == {"u1": 8, "u2": 10, "u3": 12}  # 4, 5 and 6 out of 3
    course.lms.items[column]["scoreMaximum"] = 100
    course.run(LIST_EVERY)
    assert course.sends == 9


def test_a_column_worth_nothing_gets_no_grades_until_it_has_points(course):
    column = course.link(maximum=0)
    course.release()
    course.run()
    assert (course.sends, course.troubled) == (0, 3)
    course.lms.items[column]["scoreMaximum"] = 6
    course.run(LIST_EVERY)
    assert (course.lms.grades(column), course.troubled) == (ALL, 0)


def test_each_member_of_a_group_gets_its_grade_under_any_id(course, book):
    course.add(4, Student("A4", "Student 4", {"sis": "A4", "username": "s4"}))
    work = people.entry(book, "quiz", "s1").submission_id
    people.enrol(book, "quiz", Student("s4", "Student 4", {"username": "s4"}, "Team"), work)
    course.add(5, Student("other", "Student 5", {"sis": "other"}))  # only a namesake
    course.mark(s4=1, s5=1)
    assert (course.lms.grades(released(course)), course.troubled) == (ALL | {"u4": 4}, 1)


def test_a_student_whom_staff_drop_gets_nothing_until_they_are_back(course, book):
    column, quiz = released(course), assignments.load(book, "quiz")
    course.mark(s1=3)
    student = scorer.standings(book, "quiz", ["s1"])[0].entry.student
    editing.make_edit(book, quiz, edit := drops.drop(book, "quiz", student), "ana", "Withdrew")
    course.run()
    assert (course.lms.grades(column), course.troubled) == (ALL, 0)
    editing.make_edit(book, quiz, edit.reversed(), "ana", "Came back")
    course.run()
    assert course.lms.grades(column) == ALL | {"u1": 6}


def test_a_student_who_leaves_gets_nothing_until_they_are_back(course):
    column = released(course)
    course.set_active("u1", False)
    course.set_active("u2", False)
    del course.lms.held[column, "u2"]
    course.mark(s1=3)
    course.run()
    assert (course.sends, course.troubled) == (3, 0)
    course.set_active("u1", True)
    course.set_active("u2", True)
    course.run()
    assert course.lms.grades(column) == ALL | {"u1": 6}


@both
def test_every_link_gets_the_grades_whether_opened_or_not(course):
    course.lms.link("other", "homework", 5, resourceId="homework")
    unopened = course.lms.link("deep", "quiz", 12, resourceId="quiz")
    assert course.lms.grades(released(course)) == ALL
    assert course.lms.grades(unopened) == {"u1": 8, "u2": 10, "u3": 12}
    assert course.sends == 6


def test_one_column_is_made_even_if_the_answer_is_lost(course):
    course.lms.fail("line_items", 504, skip=1, applied=True)
    course.release()
    course.run()
    course.run(2)
    ((column, item),) = course.lms.items.items()
    assert (item["label"], item["scoreMaximum"], course.lms.grades(column)) == (QUIZ.title, 6, ALL)


@pytest.mark.parametrize("earlier", ["released", "exported", "nothing"])
def test_grades_that_may_have_gone_by_file_get_no_column_unasked(course, book, tmp_path, earlier):
    lti_platforms.save(book, replace(course.platform, context_id=""))
    if earlier == "released":
        course.release()
    lti_course.link_course(book, course.platform)
    if earlier == "exported":
        people.enrol(book, "quiz", Student("s1", "Student 1", {"username": "s1", "canvas": "1"}), 1)
        assert export_grades("quiz", "canvas", tmp_path, None, tmp_path / "g.csv", None).grades.sent
    if earlier != "released":
        course.release()
    lti_course.register(book, course.platform)  # a correction links nothing anew
    course.run()
    assert (len(course.lms.items), course.troubled) == ((1, 0) if earlier == "nothing" else (0, 3))
    lti_outbox.change_progress(book, course.platform, "quiz", wants_column=True)
    course.run()
    assert [course.lms.grades(each) for each in course.lms.items] == [ALL]


def test_no_column_is_made_beside_a_link_that_may_be_the_assignments(course, book):
    column = course.lms.link("by hand", "quiz", 6)
    course.release()
    course.run()
    assert (len(course.lms.items), course.sends, course.troubled) == (1, 0, 3)
    lti_platforms.save_link(book, lti_platforms.Link(course.platform.id, "by hand", "quiz"))
    course.run()
    assert course.lms.grades(column) == ALL


@both
def test_a_deleted_column_is_not_made_again_unasked(course, book):
    del course.lms.items[released(course)]
    course.mark(s1=2)
    course.run()
    assert (course.lms.items, course.troubled) == ({}, 3)
    remade = course.lms.link("again", "quiz", 6, resourceId="quiz")
    course.run(LIST_EVERY)
    assert (course.lms.grades(remade), course.troubled) == (ALL | {"u1": 5}, 0)
    del course.lms.items[remade]
    course.run(LIST_EVERY)
    lti_outbox.change_progress(book, course.platform, "quiz", wants_column=True)
    course.run()
    assert [course.lms.grades(each) for each in course.lms.items] == [ALL | {"u1": 5}]


def test_the_scope_for_scores_is_enough(course):
    course.lms.scopes = {SCORE_SCOPE}
    assert course.lms.grades(released(course)) == ALL


def test_another_lms_course_gets_nothing_through_the_old_columns(course, book):
    course.release()
    course.run()
    other = replace(course.platform, context_id="course-2", line_items_url="")
    lti_platforms.save(book, other)
    course.mark(s1=3)
    course.run()
    assert course.sends == 3


@pytest.mark.parametrize(
    ("course", "seed"), [("canvas", 1), ("moodle", 2), ("moodle", 3)], indirect=["course"]
)
def test_after_any_edits_and_faults_the_lms_holds_the_latest(course, book, seed):
    rng, lms, is_released = random.Random(seed), course.lms, True
    column = released(course)

    def final():
        everyone = scorer.standings(book, "quiz")
        return {f"u{each.entry.student.id[1:]}": each.total for each in everyone if each.final}

    for _ in range(60):
        number, roll = rng.randint(1, 3), rng.random()
        if roll < 0.5:
            course.mark(**{f"s{number}": rng.choice([None, 0, 1, 1, 2, 2, 3])})
        elif roll < 0.58 or not is_released:
            (course.take_back if is_released else course.release)()
            is_released = not is_released
        elif roll < 0.66:
            course.set_active(f"u{number}", rng.random() < 0.6)
        elif roll < 0.74:
            course.start(course.own_book)
        else:
            status = rng.choice([400, 401, 403, 404, 422, 429, 500, 504, 504])
            lms.fail(
                rng.choice(["scores", "scores", "scores", "token", "line_items"]),
                status,
                times=rng.randint(1, 3),
                applied=status == 504,
                retry_after=rng.choice([None, None, "20"]),
            )
        start, allowed = len(lms.taken), final() if is_released else {}
        course.run(rng.choice([0, 0, 1, 30, 700, -50]))
        for _, score in lms.taken[start:]:
            assert score["scoreGiven"] == allowed.get(score["userId"])
    lms.heal()
    for number in (1, 2, 3):
        course.set_active(f"u{number}", True)
    if not is_released:
        course.release()
    course.run(2 * LONGEST_WAIT)
    assert final() and final().items() <= lms.grades(column).items()
    assert len(lms.items) == 1
    for user in ALL:
        stamps = [score["timestamp"] for _, score in lms.taken if score["userId"] == user]
        assert stamps == sorted(set(stamps))
