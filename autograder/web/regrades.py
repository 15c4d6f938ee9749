"""The list of regrade requests, and the page on which one is answered."""

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue
from msgspec.structs import replace

from autograder.gradebook import marks, people, regrade_requests, runs, stored_answers
from autograder.gradebook.changes import Conflict, Edit
from autograder.gradebook.database import transaction
from autograder.gradebook.marks import UNMARKED
from autograder.gradebook.regrade_requests import Reply
from autograder.model.errors import Problem
from autograder.model.points import number
from autograder.reports import student_report
from autograder.scoring import ledger, scorer
from autograder.scoring.review_keys import ALONE, ReviewKey, version
from autograder.web import edits, forms, request_context, sections
from autograder.web.access import STAFF, allow, ta_name
from autograder.web.request_context import Page, assignment, book, field, link

views = Blueprint("regrades", __name__, url_prefix="/a/<name>")


class RequestPage:
    """The request that the address names, with the student's answer and mark as they are now."""

    def __init__(self) -> None:
        name = assignment().name
        found = regrade_requests.load(book(), name, request.args.get("request", 0, int))
        self.asked = found or abort(404, "There is no such request.")
        student, about = self.asked.student, self.asked.question
        self.question = next((q for q in assignment().questions if q.id == about), None)
        self.standing = next(iter(scorer.standings(book(), name, [student])), None)
        self.score = self.standing.scores.get(about) if self.standing else None
        self.mark = marks.load(book(), name, [student]).get(student, {}).get(about, UNMARKED)
        self.rubric = marks.rubrics(book(), assignment()).get(about, ())
        alike = (
            stored_answers.of_class(book(), name, self.question, student) if self.question else []
        )
        self.work = next((row for row in alike if row.student == student), None)
        self.seen = version(self.work and self.work.answer.basis, self.mark, self.score)

    def edit(self) -> Edit:
        asked = self.asked
        if asked.answer:
            raise Conflict(f"{asked.answered_by} answered this while you had it open.")
        if field("seen") != self.seen:
            raise Conflict("The work or its mark changed while you had this open. Look again.")
        text = regrade_requests.checked_text(field("answer"), "Write an answer for the student.")
        reply = Reply(asked.id, asked.student, "", text)
        edit = Edit(asked.question, "Answered a regrade request", reply=reply)
        if not field("score"):
            return edit
        if self.question is None or self.work is None:
            raise Problem("There is no graded answer to give a score to.")
        if self.question.ruling:
            raise Problem("This question is voided or given to all, so a score would not count.")
        score = edits.read_points(field("score"), 0, self.question.points)
        if number(score) == number(self.score):
            return edit
        # Marked apart, so that a later mark for their group leaves this one as it is.
        given = replace(
            self.mark,
            basis=self.work.answer.basis,
            score=score,
            comment="" if field("drop_comment") else self.mark.comment,
            group=ALONE,
            author=ta_name(),
            given_to=ReviewKey(self.work.answer.group).id,
            had=None,
        )
        summary = f"{edit.summary}: from {number(self.score) or 'no score'} to {number(score)}"
        return replace(edit, summary=summary, marks={asked.student: (self.mark, given)})

    def show(self, problem: Problem | None = None) -> ResponseReturnValue:
        asked = self.asked
        result = runs.result(book(), self.work.run, asked.question) if self.work else None
        own = regrade_requests.of_student(book(), assignment().name, asked.student)
        html = render_template(
            "regrade.html",
            view=self,
            asked=asked,
            question=self.question,
            result=result,
            checks=student_report.checks(result, {}, show_hidden=True) if result else (),
            earlier=[r for r in own if r.question == asked.question and r.id < asked.id],
            name_of=name_of,
            most=regrade_requests.MOST_CHARACTERS,
            problem=problem,
        )
        return html, forms.status(problem)


@views.get("/regrades")
@allow(*STAFF)
def listing() -> str:
    waiting, answered = (
        sections.only(listed(book(), assignment().name), lambda asked: asked.student)
        for listed in (regrade_requests.waiting, regrade_requests.answered)
    )
    page = Page(waiting + answered, 50)
    titles = {question.id: question.title for question in assignment().questions}
    return render_template(
        "regrades.html", page=page, waiting=len(waiting), titles=titles, name_of=name_of
    )


@views.get("/regrade")
@allow(*STAFF)
def one() -> ResponseReturnValue:
    return RequestPage().show()


@views.post("/regrade")
@allow(*STAFF)
def answer() -> ResponseReturnValue:
    try:
        with transaction(book()):
            edit = RequestPage().edit()
            ledger.make_edit(book(), assignment(), edit, ta_name(), "The student asked")
    except Problem as problem:
        return RequestPage().show(problem)
    return request_context.saved(edit, link(".listing"))


def name_of(student: str) -> str | None:
    """None for one who is not in the class."""
    entry = people.entry(book(), assignment().name, student)
    return entry.student.name if entry else None
