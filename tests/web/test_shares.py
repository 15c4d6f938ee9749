import random
import re

import pytest
from msgspec.structs import replace

from autograder.gradebook import people, shares
from autograder.gradebook.shares import Plan, SharedBy
from autograder.reports.publish import publish
from autograder.web import groups
from autograder.web.shares import Subject
from autograder.web.workload import workload
from tests.classroom import MULTIPLIED, QUIZ, give, grades, hand_in, make_run
from tests.web.client import MISTAKE, as_shown, csrf, form, send

SHARES = "/a/quiz/shares"


def put_in_sections(book, **sections):
    for student, section in sections.items():
        entry = people.entry(book, "quiz", student)
        people.enrol(book, "quiz", replace(entry.student, section=section), entry.submission_id)


def share(client, by, markers):
    return send(client, SHARES, by, **{Subject(s, "", 0).field: ta for s, ta in markers.items()})


def mark_all(client):
    """Follows "next" to its end, and gives the question and the students of each form."""
    seen, page = [], client.get("/a/quiz/next", follow_redirects=True)
    while page.request.path.endswith("/group"):
        shown = re.findall("Avery|Blake|Casey|Devon|Emery", page.text.split('<form id="mark"')[1])
        seen.append((page.request.args["question"], "".join(sorted({n[0] for n in shown}))))
        address, fields = as_shown(client, page.request.full_path)
        page = client.post(
            address, data=fields | {"score": "1", "comment": "Seen"}, follow_redirects=True
        )
        assert page.status_code == 200
    assert page.request.path == "/a/quiz/"
    return sorted(seen)


def test_next_leads_through_a_tas_own_questions_and_no_others(ana, bo):
    share(ana, "question", {"solve": "bo", "why": "ana"})
    assert mark_all(bo) == [("solve", "ABC"), ("solve", "D")]
    assert "your share is done" in bo.get("/a/quiz/").text
    assert "bo’s to mark" in ana.get(MISTAKE).text
    assert mark_all(ana) == [("why", "A"), ("why", "B"), ("why", "C"), ("why", "DE")]


def test_next_leads_through_a_section_and_a_form_changes_whom_it_shows(ana, bo, book, out):
    put_in_sections(book, s1="Mon", s2="Tue", s3="Tue", s4="Tue")
    share(ana, "section", {"Mon": "ana", "Tue": "bo"})
    assert "2 students here are not in your sections" in ana.get(MISTAKE).text
    assert mark_all(ana) == [("solve", "ABC"), ("why", "A")]
    assert [row["solve"] for row in grades(out).values()] == ["1", "1", "1", "0.5", "2"]
    assert [row["why"] for row in grades(out).values()] == ["1", "", "", "", ""]
    assert mark_all(bo) == [("solve", "D"), ("why", "B"), ("why", "C"), ("why", "DE")]


def test_dealing_out_evenly_and_forms_that_are_refused(ana, bo, book):
    stale = form(bo, SHARES, "question")
    send(ana, SHARES, "question", evenly="yes", among=["ana", "bo"])
    dealt = shares.load(book, "quiz")
    assert dealt.markers == {"why": "ana", "solve": "bo", "plot": "bo"}
    assert bo.post(SHARES, data=stale).status_code == 409
    assert share(ana, "question", {"why": "nobody we know"}).status_code == 400
    assert send(ana, SHARES, "question", evenly="yes").status_code == 400
    assert ana.post(SHARES, data=csrf(ana) | {"by": "age"}).status_code == 400
    assert shares.load(book, "quiz") == dealt


@pytest.mark.parametrize("seed", range(5))
def test_each_tas_progress_counts_the_groups_that_next_would_open(book, seed):
    draw, everyone = random.Random(seed), [f"s{n}" for n in range(14)]
    for student in everyone:
        failure = draw.choice([None, MULTIPLIED, replace(MULTIPLIED, mistake="other")])
        hand_in(book, student, make_run(failure, written=draw.choice(["", "a", "b", "c"])))
        if draw.random() < 0.6:
            give(book, student, draw.choice(["solve", "why"]), comment=draw.choice("xxy"))
    sections = {student: draw.choice("AB") for student in everyone}
    put_in_sections(book, **sections)
    shares.store(book, "quiz", Plan(SharedBy.SECTION, {"A": "A", "B": "B"}))
    for ta in "AB":
        own = {student for student in everyone if sections[student] == ta}
        for part in workload(book, QUIZ).share(ta).parts:
            found = groups.of_question(book, "quiz", part.question)
            assert part.groups >= part.left == sum(group.waits_for(own) for group in found)


def test_kept_figures_follow_a_mark_a_late_arrival_and_a_new_section(ana, book, out):
    def left():
        publish(book, out, "quiz")
        return re.findall(r'class="n"><b>(\d+)', ana.get(SHARES).text)

    put_in_sections(book, s1="Mon")
    share(ana, "section", {"Mon": "ana"})
    assert left() == left() == ["2", "5"]
    give(book, "s1", "why", score=1)
    assert left() == ["1", "5"]
    hand_in(book, "s6", make_run(written="New."))
    assert left() == ["1", "6"]
    put_in_sections(book, s6="Mon")
    assert left() == ["2", "5"]
