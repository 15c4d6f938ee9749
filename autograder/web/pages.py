"""The pages that only read."""

from flask import Blueprint, Response, abort, redirect, render_template, request, session, url_for
from werkzeug.wrappers import Response as BaseResponse

from autograder.gradebook import assignments, marks, people, runs
from autograder.model.records import Question
from autograder.reports import markup, student_report
from autograder.reports.publish import run_of
from autograder.scoring import scorer
from autograder.scoring.review_keys import handle
from autograder.web import edits, groups, request_context
from autograder.web.access import INERT, STAFF, allow
from autograder.web.request_context import Page, assignment, book

views = Blueprint("pages", __name__)


@views.get("/")
@allow(*STAFF)
def home() -> str | BaseResponse:
    names = assignments.names(book())
    if len(names) == 1:
        return redirect(url_for(".overview", name=names[0]))
    return render_template("home.html", all=[assignments.load(book(), name) for name in names])


@views.get("/a/<name>/")
@allow(*STAFF)
def overview() -> str:
    return render_template(
        "overview.html",
        rows=groups.progress(book(), assignment()),
        waiting=len(runs.pending(book(), assignment().name)),
        enrolled=len(people.ids(book(), assignment().name)),
    )


@views.get("/a/<name>/question")
@allow(*STAFF)
def question() -> str:
    asked = request_context.question()
    found = groups.of_question(book(), assignment().name, asked)
    page = Page(found, 40)
    rubric = marks.rubrics(book(), assignment()).get(asked.id, ())
    rows = [
        (
            group,
            runs.result(book(), group.members[0].run, asked.id),
            edits.describe(asked, rubric, group.mark),
        )
        for group in page.items
    ]
    return render_template(
        "question.html", question=asked, groups=found, page=page, rows=rows, **_tabs(found)
    )


@views.get("/a/<name>/gallery")
@allow(*STAFF)
def gallery() -> str:
    asked = request_context.question()
    found = groups.of_question(book(), assignment().name, asked)
    shown, tiles = max(1, request.args.get("figure", 1, int)), []
    for group in found:
        alike: dict[tuple[str, ...], list[groups.Member]] = {}
        for member in group.members:
            alike.setdefault(member.answer.figures[shown - 1 : shown], []).append(member)
        tiles += [(group, *tile) for tile in sorted(alike.items(), key=lambda tile: -len(tile[1]))]
    page = Page(tiles, 36)
    rubric = marks.rubrics(book(), assignment()).get(asked.id, ())

    def score(member: groups.Member) -> float | None:
        given = scorer.human_score(asked, rubric, member.mark)
        return member.answer.score if given is None else given

    return render_template(
        "gallery.html", question=asked, page=page, shown=shown, score=score, **_tabs(found)
    )


def _tabs(found: list[groups.Group]) -> dict[str, object]:
    return {
        "left": sum(bool(group.left) for group in found),
        "drawn": max((len(m.answer.figures) for group in found for m in group.members), default=0),
    }


@views.get("/figure/<digest>")
@allow(*STAFF)
def figure(digest: str) -> Response:
    output = runs.figure(book(), digest) or abort(404)
    media_type, content = markup.picture(output)
    return Response(content, mimetype=media_type, headers={"Content-Security-Policy": INERT})


@views.get("/a/<name>/students")
@allow(*STAFF)
def students() -> str:
    wanted = request.args.get("find", "").strip().casefold()
    everyone = runs.ungraded_first(book(), assignment().name)
    if session.get("hide_names"):
        everyone.sort(key=lambda row: (row[2], handle(row[0])))
    found = [
        student
        for student, name, _ in everyone
        if not wanted
        or wanted in request_context.shown_name(student, f"{name} {student}").casefold()
    ]
    page = Page(found, 100)
    standings = scorer.standings(book(), assignment().name, page.items)
    return render_template("students.html", page=page, standings=standings)


@views.get("/a/<name>/notebook")
@allow(*STAFF)
def notebook() -> str:
    (standing,) = scorer.standings(book(), assignment().name, [request_context.student()])
    run = run_of(book(), assignment(), standing)
    first_cells = {result.id: min(result.cells, default=None) for result in run.questions}
    beside: dict[int | None, list[Question]] = {}
    for asked in assignment().questions:
        if standing.scores and asked.solution:
            beside.setdefault(first_cells.get(asked.id), []).append(asked)
    return render_template("notebook.html", standing=standing, run=run, beside=beside)


@views.get("/a/<name>/report")
@allow(*STAFF)
def report() -> Response:
    (standing,) = scorer.standings(book(), assignment().name, [request_context.student()])
    said = student_report.said_to(assignment(), standing, marks.rubrics(book(), assignment()))
    page = student_report.page(assignment(), standing, run_of(book(), assignment(), standing), said)
    return Response(page, mimetype="text/html", headers={"Content-Security-Policy": INERT})
