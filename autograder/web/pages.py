"""The pages that only read."""

from flask import Blueprint, Response, abort, render_template, request
from msgspec.structs import replace

from autograder.gradebook import marks, runs, stored_figures
from autograder.model.records import Question
from autograder.model.students import Entry, Student
from autograder.reports import markup, student_report
from autograder.reports.publish import run_of
from autograder.scoring import scorer
from autograder.web import edits, groups, names, request_context, sections
from autograder.web.access import INERT, STAFF, allow, ta_name
from autograder.web.class_summary import class_summary
from autograder.web.request_context import Page, assignment, book, names_hidden, shown_name

views = Blueprint("pages", __name__)


@views.get("/a/<name>/")
@allow(*STAFF)
def overview() -> str:
    summary = class_summary(book(), assignment())
    return render_template(
        "overview.html",
        work=summary.work,
        rows=summary.work.rows,
        me=ta_name(),
        waiting=len(runs.pending(book(), assignment().name, sections.listed())),
        enrolled=summary.enrolled,
        late=len(summary.late),
    )


@views.get("/a/<name>/question")
@allow(*STAFF)
def question() -> str:
    asked = request_context.question()
    found = _groups(asked)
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
    found = _groups(asked)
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


def _groups(asked: Question) -> list[groups.Group]:
    return groups.narrowed(groups.of_question(book(), assignment().name, asked), sections.ids())


def _tabs(found: list[groups.Group]) -> dict[str, object]:
    return {
        "left": sum(bool(group.left) for group in found),
        "drawn": max((len(m.answer.figures) for group in found for m in group.members), default=0),
    }


@views.get("/figure/<digest>")
@allow(*STAFF)
def figure(digest: str) -> Response:
    output = stored_figures.load(book(), digest) or abort(404)
    media_type, content = markup.picture(output)
    return Response(content, mimetype=media_type, headers={"Content-Security-Policy": INERT})


@views.get("/a/<name>/notebook")
@allow(*STAFF)
def notebook() -> str:
    (standing,) = scorer.standings(book(), assignment().name, [request_context.student()])
    run = run_of(book(), assignment(), standing)
    results = {result.id: result for result in run.questions}
    rubrics = marks.rubrics(book(), assignment())
    cells = {cell.number: cell for cell in run.cells}
    below: dict[int | None, list[Question]] = {}
    for asked in assignment().questions if standing.scores else ():
        own = cells.keys() & results[asked.id].cells if asked.id in results else ()
        below.setdefault(max(own, default=None), []).append(asked)

    def given(asked: Question) -> str:
        mark = standing.marks.get(asked.id, marks.UNMARKED)
        return edits.describe(asked, rubrics.get(asked.id, ()), mark)

    return render_template(
        "notebook.html",
        standing=standing,
        run=run,
        below=below,
        results=results,
        answered={number for result in run.questions for number in result.cells},
        checks=lambda result: student_report.checks(result, cells, show_hidden=True),
        given=given,
    )


@views.get("/a/<name>/report")
@allow(*STAFF)
def report() -> Response:
    (standing,) = scorer.standings(book(), assignment().name, [request_context.student()])
    said = student_report.said_to(assignment(), standing, marks.rubrics(book(), assignment()))
    run = run_of(book(), assignment(), standing)
    if names_hidden():
        code = Student(shown_name(standing.entry.student.id, ""))
        remarks = tuple(map(names.without_names, standing.remarks))
        standing = replace(standing, entry=Entry(code), remarks=remarks)
    page = student_report.page(assignment(), standing, run, said)
    return Response(page, mimetype="text/html", headers={"Content-Security-Policy": INERT})
