"""The list of students: who has handed in, who is late, and finding one."""

from flask import Blueprint, render_template, request

from autograder.gradebook import people, runs
from autograder.model.sections import named_in
from autograder.model.students import Student
from autograder.scoring import scorer
from autograder.scoring.review_keys import handle
from autograder.web import names, sections
from autograder.web.access import STAFF, allow
from autograder.web.class_summary import class_summary
from autograder.web.request_context import Page, assignment, book, names_hidden, shown_name

views = Blueprint("hand_ins", __name__, url_prefix="/a/<name>")


@views.get("/students")
@allow(*STAFF)
def students() -> str:
    summary = class_summary(book(), assignment())
    kinds = {
        "handed_in": ("Handed in", summary.handed_in),
        "missing": ("Not handed in", summary.missing),
        "late": ("Late", summary.late),
        "in_doubt": ("In doubt", summary.in_doubt),
    }
    everyone = sections.only(runs.ungraded_first(book(), assignment().name), lambda row: row[0])
    if names_hidden():
        everyone.sort(key=lambda row: (row[2], handle(row[0])))
    found = [student for student, _, _ in everyone]
    if kind := kinds.get(request.args.get("only", "")):
        found = [student for student in found if student in kind[1]]
    if wanted := request.args.get("find", "").strip():
        matching = _matching(wanted)
        found = [student for student in found if student in matching]
    page = Page(found, 100)
    return render_template(
        "students.html",
        page=page,
        standings=scorer.standings(book(), assignment().name, page.items),
        summary=summary,
        kinds=kinds,
        # What found nobody may be a name.
        wanted=wanted if found or not names_hidden() else "",
    )


def _matching(wanted: str) -> set[str]:
    everyone = [entry.student for entry in people.entries(book(), assignment().name)]
    return {
        each.id
        for each in everyone
        if names.is_found(wanted, Student(shown_name(each.id, "")) if names_hidden() else each)
        or any(names.words(wanted) == names.words(own) != () for own in named_in(each.section))
    }
