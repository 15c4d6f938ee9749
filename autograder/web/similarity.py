"""Staff's list of pairs whose answers are alike, and each pair side by side."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from flask import Blueprint, Response, abort, current_app, redirect, render_template, request
from flask.typing import ResponseReturnValue
from markupsafe import Markup, escape
from msgspec.structs import replace

from autograder.gradebook import comparisons, earlier_terms, people
from autograder.gradebook.comparisons import Comparison, Side
from autograder.reports import markup, similarity_csv
from autograder.scoring.review_keys import version
from autograder.service.similarity import listing as lists
from autograder.service.similarity.background import Comparer
from autograder.similarity.records import Evidence, Line, Match, Pair, Part, Work
from autograder.similarity.split import REST
from autograder.web import sections
from autograder.web.access import STAFF, allow
from autograder.web.request_context import Page, assignment, book, link, report_writer

views = Blueprint("similarity", __name__, url_prefix="/a/<name>")

PAGE_SIZE = 50
PATIENCE_SECONDS = 3  # a small class is compared before the page comes back
MOST_EVIDENCE = 12
LONG_CELL = 60  # lines. Of a longer cell, only those near a marked one are shown
LINES_AROUND = 5
LONGEST_LINE = 4000


class ShownLine(NamedTuple):
    number: int  # 0 stands for lines that are left out
    html: Markup
    marks: Sequence[int]  # the numbers of the pieces of evidence that it is part of


class ShownCell(NamedTuple):
    number: int
    kind: str
    lines: list[ShownLine]


class ShownMatch(NamedTuple):
    match: Match
    evidence: Sequence[Evidence]
    sides: tuple[list[ShownCell], list[ShownCell]]


@views.get("/similarity")
@allow(*STAFF)
def listing() -> ResponseReturnValue:
    name = assignment().name
    is_busy = _comparer().is_busy(name)  # first, so that a list just finished is not missed
    comparison, is_stale = lists.current(book(), name) or (None, False)
    return render_template(
        "similarity.html",
        comparison=comparison,
        page=Page(_ranked(comparison) if comparison else [], PAGE_SIZE),
        is_stale=is_stale,
        is_busy=is_busy,
        failure=_comparer().failures.get(name),
        terms=earlier_terms.terms(book(), name),
        titles=_titles(),
        key=_key,
    )


@views.post("/similarity")
@allow(*STAFF)
def compare() -> ResponseReturnValue:
    _comparer().start(assignment().name).join(PATIENCE_SECONDS)
    return redirect(link(".listing"), 303)


@views.get("/similarity.csv")
@allow(*STAFF)
def download() -> ResponseReturnValue:
    comparison, _ = _current()
    comparison = replace(comparison, pairs=tuple(pair for _, pair in _ranked(comparison)))
    headers = {"Content-Disposition": f"attachment; filename={similarity_csv.FILE_NAME}"}
    return Response(similarity_csv.as_csv(comparison), mimetype="text/csv", headers=headers)


@views.get("/similarity/pair")
@allow(*STAFF)
def pair() -> ResponseReturnValue:
    name, wanted = assignment().name, request.args.get("pair")
    with book():  # one reading, as a new list may be saved at any moment
        book().execute("BEGIN")
        comparison, is_stale = _current()
        found = [(rank, p) for rank, p in enumerate(comparison.pairs, 1) if _key(p) == wanted]
        rank, shown = found[0] if found else abort(404, "This pair is not in the list.")
        a, b = (comparisons.work(book(), name, work) for work in (shown.a, shown.b))
    sides = [comparison.sides[shown.a], comparison.sides[shown.b]]
    listed = _ranked(comparison)
    return render_template(
        "similar_pair.html",
        comparison=comparison,
        pair=shown,
        rank=rank,
        sides=sides,
        replaced=list(map(_is_replaced, sides)),
        matches=[_side_by_side(match, a, b) for match in shown.matches],
        previous=next((p for n, p in reversed(listed) if n < rank), None),
        following=next((p for n, p in listed if n > rank), None),
        is_stale=is_stale,
        titles=_titles(),
        key=_key,
    )


def _comparer() -> Comparer:
    found: Comparer = current_app.extensions.setdefault("comparer", Comparer(report_writer().out))
    return found


def _current() -> tuple[Comparison, bool]:
    return lists.current(book(), assignment().name) or abort(404, "Nothing has been compared yet.")


def _ranked(comparison: Comparison) -> list[tuple[int, Pair]]:
    """The pairs that have a student of the chosen section, with their rank in the whole class."""
    shown = sections.ids()

    def is_shown(side: Side) -> bool:
        return shown is None or (not side.term and any(a.id in shown for a in side.authors))

    return [
        (rank, pair)
        for rank, pair in enumerate(comparison.pairs, start=1)
        if is_shown(comparison.sides[pair.a]) or is_shown(comparison.sides[pair.b])
    ]


def _key(pair: Pair) -> str:
    """Stands for a pair in an address. It names nobody, and outlasts a new comparison."""
    return version(sorted((pair.a, pair.b)))


def _titles() -> dict[str, str]:
    return {q.id: q.title for q in assignment().questions} | {REST: "Other cells"}


def _is_replaced(side: Side) -> bool:
    """Whether other work now counts for them than was compared."""
    entry = None if side.term else people.entry(book(), assignment().name, side.authors[0].id)
    return bool(entry and entry.submission_id != side.submission)


def _side_by_side(match: Match, a: Work, b: Work) -> ShownMatch:
    evidence = match.evidence[:MOST_EVIDENCE]
    left = _marked(a, match.question, [each.lines_a for each in evidence])
    right = _marked(b, match.question, [each.lines_b for each in evidence])
    return ShownMatch(match, evidence, (left, right))


def _marked(work: Work, question: str, shared: Sequence[Sequence[Line]]) -> list[ShownCell]:
    """The answer's cells, and any other that holds a shared line."""
    marks: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, lines in enumerate(shared, start=1):
        for line in set(lines):
            marks[line.cell][line.line].append(number)
    parts = [p for answer in work.answers if answer.question == question for p in answer.parts]
    elsewhere = marks.keys() - {part.cell for part in parts}
    parts += [p for answer in work.answers for p in answer.parts if p.cell in elsewhere]
    if question == REST:
        parts = [part for part in parts if part.cell in marks]
    return [ShownCell(part.cell, part.kind, _lines(part, marks[part.cell])) for part in parts]


def _lines(part: Part, marks: Mapping[int, Sequence[int]]) -> list[ShownLine]:
    lines = part.source.rstrip().split("\n")
    near = {n + step for n in marks or [1] for step in range(-LINES_AROUND, LINES_AROUND + 1)}
    shown: list[ShownLine] = []
    for number, line in enumerate(lines, start=1):
        if not (line.strip() or (shown and lines[number - 2].strip())):
            continue  # the blank lines where another question's answer stands
        if len(lines) <= LONG_CELL or number in near:
            line = markup.clip(line, LONGEST_LINE)
            html = markup.code_line(line) if part.kind == "code" else escape(line)
            shown.append(ShownLine(number, html, marks.get(number, ())))
        elif not shown or shown[-1].number:
            shown.append(ShownLine(0, Markup("…"), ()))
    return shown
