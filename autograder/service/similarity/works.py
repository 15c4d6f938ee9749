"""What a comparison reads from the gradebook: the work that counts, one notebook at a time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

from msgspec import msgpack

from autograder.gradebook import comparisons, earlier_terms, people, runs, starters, submissions
from autograder.gradebook.comparisons import Author, CellText, Side
from autograder.gradebook.database import Gradebook
from autograder.lms.canvas import is_test_student
from autograder.lms.personal_names import is_notebook
from autograder.model.answer_groups import FOUND_UNAIDED, GroupedBy, GroupKey
from autograder.model.records import UNANSWERED, Assignment, Cell, Notebook
from autograder.model.students import Entry
from autograder.notebooks.reader import Unreadable, read_notebook
from autograder.similarity.records import Answer, Part, Work
from autograder.similarity.split import Sheet, Splitter

SAMPLE = 40  # notebooks, from which the usual place of each answer is learnt
MISTAKES = (GroupedBy.MISTAKE, *FOUND_UNAIDED)


class Source(NamedTuple):
    """Where one work is read from, and whose it is."""

    id: str
    side: Side
    teams: tuple[str, ...] = ()
    run: int | None = None
    earlier_work: int | None = None


def members(book: Gradebook, name: str) -> list[Entry]:
    """The students who may be in the list."""
    return [entry for entry in people.entries(book, name) if not is_test_student(entry.student)]


def sources(book: Gradebook, name: str, entries: Iterable[Entry]) -> list[Source]:
    """A group that handed in one notebook is one source, so its work stays as rare as it is."""
    shown, together = comparisons.shown_runs(book, name), defaultdict(list)
    for entry in entries:
        if entry.submission and entry.student.id in shown:
            notebook = entry.submission.digest or entry.submission_id
            same = notebook, *sorted(entry.submission.files.values())
            together[(*_teams(entry)[:1], *same)].append(entry)
    found = []
    for group in together.values():
        authors = tuple(Author(each.student.id, each.student.name) for each in group)
        teams = tuple(sorted({team for each in group for team in _teams(each)}))
        side = Side(authors, group[0].submission_id or 0)
        found.append(Source(f"student {authors[0].id}", side, teams, shown[authors[0].id]))
    for work in earlier_terms.works(book, name):
        side = Side((Author(work.owner, work.name),), term=work.label)
        found.append(Source(f"earlier {work.label}/{work.owner}", side, earlier_work=work.id))
    return found


def _teams(entry: Entry) -> list[str]:
    """What a student has in common with the other members of their group, the surest first."""
    submission = entry.submission
    assert submission
    groups = (entry.student.group, submission.owner.group if submission.owner else "")
    places = sorted(each.place for each in submission.sightings) if submission.lms else []
    return [
        *(f"group {' '.join(group.casefold().split())}" for group in groups if group),
        *(f"place {place}" for place in places[:1]),  # as of a group in Gradescope
        f"submission {entry.submission_id}",
    ]


def basis(book: Gradebook, name: str, found: Sequence[Source]) -> str:
    """Changes whenever comparing again might give another list."""
    terms = [term.id for term in earlier_terms.terms(book, name)]
    return sha256(msgpack.encode((found, terms, starters.load(book, name)))).hexdigest()


def all_cells(main: Notebook, files: Mapping[str, bytes]) -> tuple[Cell, ...]:
    """With those of the other notebooks among `files`, and without pasted pictures."""
    cells = list(main.cells)
    for path in sorted(filter(is_notebook, files)):
        with suppress(Unreadable):
            cells += read_notebook(files[path], path).cells
    return tuple(Cell(cell.kind, cell.source) for cell in cells)


class Reader:
    def __init__(self, book: Gradebook, assignment: Assignment, found: Sequence[Source]) -> None:
        self.book, self.assignment = book, assignment
        self._outlines = {run: each for _, run, each in runs.outlines(book, assignment.name)}
        known = [s for s in found if s.run] or [s for s in found if not s.side.term]
        sample = [self._sheet(each) for each in known[:: max(1, len(known) // SAMPLE)]]
        given = [*starters.load(book, assignment.name)]
        for question in assignment.questions:
            given += [Cell("markdown", question.prompt), *(Cell("code", s) for s in question.stubs)]
        self.splitter = Splitter(assignment.questions, _numbered(given), sample)

    def work(self, source: Source) -> Work:
        outline = self._outlines.get(source.run or 0)
        groups = outline.groups() if outline else {}
        answers = (
            self._answer(question, parts, groups.get(question))
            for question, parts in self.splitter.split(self._sheet(source)).items()
        )
        return Work(source.id, tuple(answers), frozenset(source.teams), bool(source.side.term))

    def _answer(self, question: str, parts: tuple[Part, ...], group: GroupKey | None) -> Answer:
        if group and group.by in MISTAKES and group.subject not in UNANSWERED:
            return Answer(question, parts, group.id, group.title(self.assignment, question))
        return Answer(question, parts)

    def _sheet(self, source: Source) -> Sheet:
        if source.earlier_work:
            return Sheet(_numbered(earlier_terms.cells(self.book, source.earlier_work)))
        if not source.run:
            try:
                notebook, files = submissions.load_work(self.book, source.side.submission)
            except Unreadable:
                return Sheet(())
            several = len(self.assignment.notebooks) > 1
            return Sheet(_numbered(all_cells(notebook, files if several else {})))
        texts, answers = comparisons.text_of_run(self.book, source.run)
        cells = {text.number: _part(text) for text in texts}
        found = {
            question: _joined(answer.written) or [cells[n] for n in answer.cells if n in cells]
            for question, answer in answers.items()
        }
        return Sheet(list(cells.values()), found)


def _part(text: CellText) -> Part:
    return Part(text.number, text.kind, text.source)


def _joined(passages: Iterable[CellText]) -> list[Part]:
    """One part for each cell, though an answer may have several passages in it."""
    by_cell = defaultdict(list)
    for passage in passages:
        by_cell[passage.number, passage.kind].append(passage.source)
    return [Part(*cell, "\n".join(texts)) for cell, texts in by_cell.items()]


def _numbered(cells: Iterable[Cell]) -> list[Part]:
    return [Part(number, cell.kind, cell.source) for number, cell in enumerate(cells, start=1)]
