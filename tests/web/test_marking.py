"""A save changes only the students and the points that its form showed."""

import random
import re

import pytest

from autograder.formats.otter.gradescope_results import question_scores
from autograder.gradebook import assignments, changes, marks, runs
from autograder.gradebook.assignments import Fingerprint
from autograder.model.records import Failure
from autograder.scoring import scorer
from autograder.scoring.review_keys import handle
from autograder.web import groups
from tests.classroom import MULTIPLIED, asked, grades, hand_in, make_run, report, set_quiz
from tests.web.client import BLANK, MISTAKE, as_shown, csrf, form, group_of, send, undo

PASSED = "/a/quiz/group?question=solve&group=passed"
RUBRIC = {"text": ["First", "Second", "Third", ""], "points": ["1", "2", "0", ""]}


def enter(client, address):
    target, fields = as_shown(client, address)
    return client.post(target, data=fields)


def column(out, question):
    return [row[question] for row in grades(out).values()]


@pytest.mark.parametrize("confirmed", [False, True])
def test_a_resubmission_does_not_bring_its_old_mark_to_the_right_answers(ana, book, out, confirmed):
    send(ana, MISTAKE, score="0.5", comment="Nearly")
    hand_in(book, "s1", make_run())
    if confirmed:
        send(ana, group_of("s1", "solve"), score="0.5", comment="Too late")
    assert enter(ana, PASSED).status_code == 303
    assert column(out, "solve") == ["0.5", "0.5", "0.5", "0.5", "2"]
    assert "Nearly" not in report(out, "s5")
    enter(ana, group_of("s1", "solve"))
    assert column(out, "solve")[0] == ("0.5" if confirmed else "2")


def test_a_score_for_some_right_answers_is_not_offered_for_later_ones(ana, book, out):
    send(ana, PASSED, score="0", comment="Copied")
    hand_in(book, "s6", make_run())
    enter(ana, group_of("s6", "solve"))
    assert column(out, "solve")[4:] == ["0", "2"]


def test_a_tick_does_not_follow_its_place_to_another_item(ana, bo, book):
    send(bo, BLANK, "rubric", **RUBRIC)
    opened = form(ana, BLANK)
    send(bo, BLANK, "rubric", text=["Copied", "Second", "Third"], points=["-2", "2", "0"])
    refused = ana.post(BLANK, data=opened | {"item": ["0", "1"], "comment": "Typed with care"})
    assert (refused.status_code, "Typed with care" in refused.text) == (409, True)
    assert re.findall(r'name="item" value="(\w+)"[^>]* checked', refused.text) == ["1"]
    assert len(changes.history(book, "quiz")) == 2


def test_a_rubric_change_waits_for_a_look_at_who_has_the_item_now(ana, bo):
    opened = form(ana, BLANK, "rubric")
    send(bo, BLANK, item="0")
    refused = ana.post(BLANK, data=opened | RUBRIC)
    assert refused.status_code == 409
    assert "2 students have this item" in refused.text
    assert 'value="First"' in refused.text


def test_undoing_a_take_out_shows_and_gives_the_groups_present_mark(ana, book, out):
    send(ana, MISTAKE, score="1", comment="First")
    send(ana, MISTAKE, "take_out", alone=handle("s1"))
    send(ana, MISTAKE, score="1.5", comment="Second")
    shown = undo(ana, 2)
    assert (shown.status_code, column(out, "solve")[0]) == (409, "0.5")
    assert "1.5 of 2; “Second”" in shown.text
    assert undo(ana, 2, seen=re.search(r'"seen" value="(\w+)"', shown.text)[1]).status_code == 303
    assert column(out, "solve")[:3] == ["1.5"] * 3


def test_history_tells_each_change_as_it_was(ana):
    send(ana, BLANK, item="0")
    send(ana, BLANK, "rubric", **RUBRIC | {"points": ["0.5", "2", "0", ""]})
    first, second = (ana.get(f"/a/quiz/change?change={number}").text for number in (1, 2))
    assert "<td>1 of 3; item 1</td>" in first
    assert "0.5 of 3" not in first
    assert all(text in second for text in ("Devon", "Emery", "1 of 3; item 1", "0.5 of 3; item 1"))
    assert "Why? / No answer found" in ana.get("/a/quiz/history").text
    assert ana.get(f"/a/quiz/change?change={10**30}").status_code == 404


def test_undo_and_redo_are_labelled_by_what_they_do(ana, bo):
    def offered():
        buttons = re.findall(r'value="(\d+)"[^>]*>(Undo|Redo)', ana.get("/a/quiz/history").text)
        return [(int(number), label) for number, label in buttons]

    send(ana, BLANK, item="0")
    send(ana, MISTAKE, comment="Mine")
    undo(ana, 2)
    assert offered() == [(1, "Undo"), (3, "Redo"), (1, "Undo")]
    undo(ana, 3)
    assert offered() == [(4, "Undo"), (4, "Undo"), (1, "Undo")]
    send(bo, MISTAKE, comment="Replaced")
    assert offered()[0] == (1, "Undo")
    assert "of yours? Why? / No answer found, 2 students" in ana.get("/a/quiz/").text


def test_marking_goes_on_during_a_regrade(ana, book):
    opened = form(ana, BLANK)
    set_quiz(book, "second")
    overview = ana.get("/a/quiz/").text
    assert ("5 notebooks have not been graded" in overview, ">done<" in overview) == (True, False)
    assert ana.post(BLANK, data=opened | {"item": "1"}).status_code == 303
    set_quiz(book, "first")
    assert scorer.standings(book, "quiz", ["s4"])[0].scores["why"] == 2


def test_what_was_typed_follows_a_group_that_has_moved(ana, book):
    target, opened = as_shown(ana, group_of("s4", "solve"))
    hand_in(book, "s4", make_run(MULTIPLIED))
    refused = ana.post(target, data=opened | {"comment": "Typed with care"})
    assert refused.status_code == 409
    assert "Students joined or left" in refused.text
    assert ">Typed with care</textarea>" in refused.text


def test_a_refusal_names_its_cause(ana, book):
    send(ana, MISTAKE, comment="Shared")
    opened = form(ana, MISTAKE)
    hand_in(book, "s6", make_run(MULTIPLIED))
    refused = ana.post(MISTAKE, data=opened).text
    assert ("Students joined or left" in refused, "gave it" in refused) == (True, False)


def test_the_last_group_can_be_reached_though_another_ta_was_in_it(ana, bo):
    send(ana, MISTAKE, comment="Shared")
    theirs = bo.get("/a/quiz/next?question=solve", follow_redirects=True).request.url
    assert ana.get("/a/quiz/next?question=solve", follow_redirects=True).request.url == theirs
    bo.get("/a/quiz/")
    assert "bo is here" not in ana.get(theirs).text


NAMES = {"s1": "Avery", "s2": "Blake", "s3": "Casey", "s4": "Devon", "s5": "Emery", "s6": "Finley"}


@pytest.mark.parametrize("seed", range(8))
def test_no_sequence_changes_a_student_whom_the_form_did_not_show(ana, bo, book, seed):
    chance, open_forms, checks = random.Random(seed), [], "first"

    def state():
        return {s.entry.student.id: (s.scores, s.marks) for s in scorer.standings(book, "quiz")}

    def any_run():
        failure = chance.choice([None, MULTIPLIED, Failure("No.")])
        return make_run(failure, chance.choice("xy"), chance.choice(["", "A", "B"]))

    def open_form(client):
        student, question = chance.choice(list(state())), chance.choice(["solve", "why"])
        page = client.get(group_of(student, question)).text
        target, fields = as_shown(client, group_of(student, question))
        shown = page.split('<form id="mark"')[1].split("</form>")[0]
        match chance.randrange(6):
            case 0 | 1:
                fields |= {"score": chance.choice("012"), "comment": chance.choice("ab")}
            case 2 if question == "why":
                fields |= {"score": "", "item": chance.choice("01")}
            case 3:
                fields |= {"action": "take_out", "alone": handle(student)}
                shown = NAMES[student]
            case 4 if question == "why":
                shown = page.split('<form id="rubric"')[1]
                fields = form(client, target, "rubric") | RUBRIC
                fields["points"] = [chance.choice("012"), chance.choice("012"), "0", ""]
            case 5 if 'id="put_back"' in page:
                fields["action"] = "put_back"
        return client, target, fields, shown

    def open_undo(client):
        number = chance.choice(changes.history(book, "quiz")).id
        shown = client.get(f"/a/quiz/change?change={number}").text
        return client, "/a/quiz/undo", csrf(client) | {"change": number}, shown

    saves = 0
    for step in range(60):
        client, before, shown = chance.choice([ana, bo]), state(), ""
        match chance.randrange(10):
            case 0:
                shown = NAMES[student := chance.choice(list(NAMES))]
                hand_in(book, student, any_run(), shown, fingerprint=checks)
            case 1:
                set_quiz(book, checks := f"checks {step}")
                for each in scorer.standings(book, "quiz"):
                    run, prints = any_run(), Fingerprint(checks)
                    runs.save(book, each.entry.submission_id, prints, run, question_scores(run))
                assert [m for _, m in state().values()] == [m for _, m in before.values()]
                continue
            case pick:
                undoing = pick == 2 and changes.history(book, "quiz")
                open_forms.append((open_undo if undoing else open_form)(client))
                if len(open_forms) > chance.randrange(3):
                    sender, target, fields, shown = open_forms.pop(0)
                    status = sender.post(target, data=fields).status_code
                    assert status in (303, 400, 409)
                    saves += status == 303
                    shown = shown if status == 303 else ""
        changed = [s for s, now in state().items() if now != before.get(s)]
        assert all(NAMES[student] in shown for student in changed), (step, changed)
        for row in groups.progress(book, assignments.load(book, "quiz")):
            found = groups.of_question(book, "quiz", asked(book, row.question.id))
            assert row.left == {group.key for group in found if group.left}
    assert saves > 5


def test_saving_reads_only_its_group_and_goes_on_to_the_next(ana, monkeypatch):
    first = ana.get("/a/quiz/next?question=why").location
    fields = form(ana, first) | {"item": "none"}
    with monkeypatch.context() as patch:
        patch.setattr(groups, "of_question", None)
        patch.setattr(marks, "of_question", None)
        saved = ana.post(first, data=fields)
    assert saved.location == ana.get("/a/quiz/next?question=why").location != first
    assert "/group?" in saved.location
