"""Keeping the files under <out>/<assignment>/ true to the gradebook.

Files change only under the gradebook's write lock, in two steps that may be far apart. First those
that are out of date are removed, and a stamp of what they should hold is recorded. Then whichever
are missing are written, unless the stamp has moved on. So a student's file that exists is current,
however many commands run at once and wherever one is killed.

The first step also joins the class's own files from rows that the gradebook keeps ready. It
can share a transaction, and so one commit, with the change itself. A transaction around the second
keeps every other command waiting while the files are written.
"""

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, Self

from msgspec import msgpack
from msgspec.structs import replace

from autograder import __version__
from autograder.gradebook import assignments, comparisons, marks, people, published, runs
from autograder.gradebook.database import Gradebook, transaction
from autograder.model.files import PARTIAL, write_whole
from autograder.model.records import Assignment, QuestionResult, Run
from autograder.reports import file_names, overview, similarity_csv, student_report, term_csv
from autograder.reports.grades_csv import grades_csv
from autograder.reports.mistakes_csv import mistakes_csv
from autograder.reports.templating import TEMPLATES
from autograder.scoring import briefs, scorer, slip_days, term_table
from autograder.scoring.standing import Standing

STUDENT_FILES = {"feedback": ".html", "results": ".json"}
# A token that the folder and the gradebook both hold, and that changes with the stamps.
SEAL = ".seal"


class Due(NamedTuple):
    """One student's files, as they should be."""

    standing: Standing
    said: dict[str, student_report.Said]
    stamp: str


def publish(book: Gradebook, out: Path, assignment_name: str, at_most: int | None = None) -> bool:
    """Score the whole class afresh, bring every file up to date, and say whether that is done.

    With `at_most`, write only the students' files that have just gone out of date, and only if
    they are that few. The others are then missing until the next call without it.
    """
    return Publication.of_class(book, out, assignment_name).write(at_most)


def catch_up(
    book: Gradebook, out: Path, name: str, at_most: int | None = None, *, is_last: bool = True
) -> bool:
    """As `publish`, but scores only those whose row is out of date, or who lack a file."""
    return Publication.of_class(book, out, name, afresh=False, is_last=is_last).write(at_most)


class Publication(NamedTuple):
    """The students' files that the first step has left to write."""

    folder: "_Folder"
    due: dict[str, Due]  # by stem, as are the others
    urgent: set[str]  # those that the change itself concerns
    missing: set[str]
    elsewhere: Sequence["Publication"] = ()  # in assignments to which slip days carried the change

    @classmethod
    def of_class(
        cls, book: Gradebook, out: Path, name: str, *, afresh: bool = True, is_last: bool = True
    ) -> Self:
        with _first_step(book):
            folder = _Folder(book, out, name)
            moved = slip_days.note_published(book, name, None)
            ready, missing = folder.ready_rows(), set(folder.stems.values()) - folder.sweep()
            behind = [s for s, stem in folder.stems.items() if s not in ready or stem in missing]
            standings = scorer.standings(book, name, None if afresh else behind)
            due, stale = folder.join_class_files(ready, standings, is_whole=True)
            missing |= stale
            elsewhere = cls._rest_of_term(book, out, name, moved)
            if is_last:
                _write_term(book, out)
            return cls(folder, due, stale, missing, elsewhere)

    @classmethod
    def of_changes(
        cls, book: Gradebook, out: Path, name: str, students: Sequence[str], *, is_last: bool = True
    ) -> Self:
        """Scores only these students, and any others for whom something has changed.

        Of the assignments that one change reaches, only the last need write the term's table.
        """
        with _first_step(book):
            folder = _Folder(book, out, name)
            ready = folder.ready_rows()
            for student in students:  # their files may be another thread's, and not written yet
                ready.pop(student, None)
            changed = [student for student in folder.stems if student not in ready]
            moved = slip_days.note_published(book, name, changed)
            for student in moved.get(name, ()):
                ready.pop(student, None)
            changed = [student for student in folder.stems if student not in ready]
            due, stale = folder.join_class_files(ready, scorer.standings(book, name, changed))
            urgent = stale | {stem for stem in due.keys() - stale if not folder.has_files(stem)}
            missing = urgent | folder.unwritten()
            elsewhere = cls._rest_of_term(book, out, name, moved)
            if is_last:
                _write_term(book, out)
            return cls(folder, due, urgent, missing, elsewhere)

    @classmethod
    def _rest_of_term(
        cls, book: Gradebook, out: Path, name: str, moved: dict[str, list[str]]
    ) -> list[Self]:
        others = (each for each in moved if each != name)
        return [cls.of_changes(book, out, each, moved[each], is_last=False) for each in others]

    @classmethod
    def of_students(cls, book: Gradebook, out: Path, name: str, students: Sequence[str]) -> Self:
        """Leaves the class's own files, for a batch that ends with `publish`."""
        with _first_step(book):
            folder = _Folder(book, out, name)
            due = folder.due(scorer.standings(book, name, students))
            folder.restamp(due)
            return cls(folder, due, set(due), set(due))

    def write(self, at_most: int | None = None) -> bool:
        """The second step. Says whether no file is missing any more."""
        if at_most is None:
            now = self.missing & self.due.keys()
        else:
            now = self.urgent if len(self.urgent) <= at_most else set()
        for stem in sorted(now):
            self.folder.write(stem, self.due[stem])
        for other in self.elsewhere:
            other.write()
        return self.missing <= now


@contextmanager
def _first_step(book: Gradebook) -> Iterator[None]:
    with transaction(book):
        try:
            yield
        except OSError:
            book.commit()  # a file that cannot be written must not cost a mark or a result
            raise


def feedback_pages(book: Gradebook, out: Path, assignment_name: str) -> dict[str, Path]:
    """Each student's page, by their id. Call `publish` first."""
    with transaction(book):
        folder = _Folder(book, out, assignment_name)
    return {student: folder.paths(stem)[0] for student, stem in folder.stems.items()}


def run_of(book: Gradebook, assignment: Assignment, standing: Standing) -> Run:
    """With a blank for each written question that the student's notebook lacks."""
    run = runs.load(book, standing.run) if standing.run else Run(standing.status)
    found = {result.id: result for result in run.questions}
    results = (found.get(q.id) or QuestionResult(q.id) for q in assignment.questions)
    return replace(run, questions=tuple(results)) if found else run


class _Folder:
    def __init__(self, book: Gradebook, out: Path, name: str) -> None:
        self.book = book
        self.assignment = assignments.load(book, name)
        self.root = out / name
        self.root.mkdir(mode=0o700, exist_ok=True)
        if (mode := self.root.stat().st_mode) & 0o077:
            self.root.chmod(mode & 0o700)
        self.stems = file_names.stems(people.ids(book, name))
        seal = self.root / SEAL
        token = seal.read_text("utf-8") if seal.exists() else None
        self.cleared = token != published.stamp(book, name, SEAL)
        if self.cleared:
            self._clear()

    def _clear(self) -> None:
        """The files are another gradebook's, as when a backup has been restored."""
        for kind, suffix in STUDENT_FILES.items():
            for path in (self.root / kind).glob(f"*{suffix}"):
                path.unlink(missing_ok=True)
        self.remove(set(published.stamps(self.book, self.assignment.name)))
        (self.root / SEAL).unlink(missing_ok=True)

    def paths(self, stem: str) -> list[Path]:
        return [self.root / f"{kind}/{stem}{suffix}" for kind, suffix in STUDENT_FILES.items()]

    def has_files(self, stem: str) -> bool:
        return all(map(Path.exists, self.paths(stem)))

    def ready_rows(self) -> dict[str, published.ClassRow]:
        rows = published.class_rows(self.book, self.assignment.name, _design())
        current = {s: row for s, row in rows.items() if row.stem == self.stems.get(s)}
        return {} if self.cleared else current

    def due(self, standings: list[Standing]) -> dict[str, Due]:
        shared = sha256(msgpack.encode((_design(), self.assignment))).digest()
        rubrics = marks.rubrics(self.book, self.assignment)
        due = {}
        for each in standings:
            student = each.entry.student
            said = student_report.said_to(self.assignment, each, rubrics)
            shown = (student.name, each.status, each.remarks, each.run, each.scores, each.penalty)
            told = (each.decided, each.slip_days_left)
            stamp = sha256(
                msgpack.encode((shared, student.id, shown, each.final, told, said))
            ).hexdigest()
            due[self.stems[student.id]] = Due(each, said, stamp)
        return due

    def join_class_files(
        self,
        ready: dict[str, published.ClassRow],
        standings: list[Standing],
        *,
        is_whole: bool = False,
    ) -> tuple[dict[str, Due], set[str]]:
        """`standings` cover all who have no `ready` row. Gives their files, and the stale ones."""
        book, name = self.book, self.assignment.name
        due, stamps = self.due(standings), published.stamps(book, name)
        stale = {stem: each for stem, each in due.items() if stamps.get(stem) != each.stamp}
        self.remove(stamps.keys() - self.stems.values() - {SEAL})
        self.restamp(stale)
        new = [s for s in standings if not overview.is_made_from(ready.get(s.entry.student.id), s)]
        fresh = overview.class_rows(book, self.assignment, new, self.stems)
        in_brief = {each.entry.student.id: briefs.brief(each) for each in new}
        published.store_class_rows(book, name, fresh, in_brief)
        rows = [fresh.get(student) or ready[student] for student in sorted(self.stems)]
        self.write_if_changed("grades.csv", grades_csv(self.assignment, (r.csv for r in rows)))
        self.write_if_changed("mistakes.csv", mistakes_csv(row.mistake_rows for row in rows))
        self.write_if_changed("index.html", overview.page(book, self.assignment, rows))
        may_be_other_class = not ready or stamps.keys() - {SEAL} != set(self.stems.values())
        if (is_whole or may_be_other_class) and (comparison := comparisons.load(book, name)):
            pairs = similarity_csv.as_csv(similarity_csv.among(comparison, self.stems))
            self.write_if_changed(similarity_csv.FILE_NAME, pairs)
        return due, set(stale)

    def remove(self, stems: set[str]) -> None:
        for stem in stems:
            for path in self.paths(stem):
                path.unlink(missing_ok=True)
        published.forget(self.book, self.assignment.name, stems)

    def restamp(self, due: dict[str, Due]) -> None:
        self.remove(set(due))
        published.store(self.book, self.assignment.name, {s: d.stamp for s, d in due.items()})
        if due:
            token = secrets.token_hex(8)
            write_whole(self.root / SEAL, token.encode(), private=True)
            published.store(self.book, self.assignment.name, {SEAL: token})

    def write(self, stem: str, due: Due) -> None:
        standing = due.standing
        run = run_of(self.book, self.assignment, standing)
        contents = (
            student_report.page(self.assignment, standing, run, due.said),
            _results(self.assignment, due, run),
        )
        with transaction(self.book):
            if published.stamp(self.book, self.assignment.name, stem) == due.stamp:
                for path, content in zip(self.paths(stem), contents, strict=True):
                    write_whole(path, content, private=True)

    def write_if_changed(self, name: str, content: bytes) -> None:
        _write_if_changed(self.root / name, content)

    def unwritten(self) -> set[str]:
        """The stems that lack the file which is written last. It is quicker than `sweep`."""
        kind, suffix = list(STUDENT_FILES.items())[-1]
        (self.root / kind).mkdir(exist_ok=True)
        files = set(os.listdir(self.root / kind))  # noqa: PTH208
        return {stem for stem in self.stems.values() if stem + suffix not in files}

    def sweep(self) -> set[str]:
        """Delete what a killed writer left, and return the stems that have all their files."""
        found = []
        for kind, suffix in {".": "", **STUDENT_FILES}.items():
            (self.root / kind).mkdir(exist_ok=True)
            files = os.listdir(self.root / kind)  # noqa: PTH208  (a Path each costs ten times more)
            for name in files:
                if name.startswith(".") and name.endswith(PARTIAL):
                    (self.root / kind / name).unlink(missing_ok=True)
            if suffix:
                found.append({name.removesuffix(suffix) for name in files})
        return set.intersection(*found)


def _write_term(book: Gradebook, out: Path) -> None:
    _write_if_changed(out / term_csv.FILE_NAME, term_csv.term_csv(term_table.table(book)))


def _write_if_changed(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        write_whole(path, content, private=True)


def _results(assignment: Assignment, due: Due, run: Run) -> bytes:
    """A reader may add up its questions, so it has no score that does not count."""
    # Otter takes a second to load.
    from autograder.formats.otter.gradescope_results import results_json

    standing = due.standing
    counted = tuple(question for question in assignment.questions if not question.is_void)
    scores = {q: score for q, score in standing.scores.items() if q not in standing.voided}
    return results_json(
        replace(assignment, questions=counted),
        Run(standing.status) if standing.excused else run,
        {question: said.lines() for question, said in due.said.items()},
        student_report.opening(assignment, standing),
        scores={} if standing.excused else scores,
        total=standing.total,
        penalty=(standing.penalty or 0) - standing.adjustment,
    )


@cache
def _design() -> bytes:
    """Changes when an upgrade may have changed how a page looks."""
    files = sorted(TEMPLATES.iterdir())
    return sha256(b"".join([__version__.encode(), *(file.read_bytes() for file in files)])).digest()
