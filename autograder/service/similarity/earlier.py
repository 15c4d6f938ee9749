"""Reads an earlier term's folder or download, in any layout that `grade` takes."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from autograder.gradebook import earlier_terms
from autograder.gradebook.database import Gradebook
from autograder.intake.choose_notebook import choose_work
from autograder.intake.fit import Judge
from autograder.intake.layout import Finder
from autograder.intake.sources import CLUTTER_REASON
from autograder.lms.attempts import text_name
from autograder.lms.personal_names import Vocabulary
from autograder.model.errors import WrongCall
from autograder.model.records import Assignment, Cell, Status
from autograder.model.students import Stray, Student
from autograder.notebooks.reader import read_notebook
from autograder.scoring.which_attempt import few
from autograder.service.similarity.works import all_cells


class Kept(NamedTuple):
    rank: tuple[bool, int]  # of one student's attempts, the last with answers is kept
    owner: Student
    cells: tuple[Cell, ...]


class ReadTerm(NamedTuple):
    path: Path
    works: list[Kept]
    left_out: list[str]


def read_term(assignment: Assignment, path: Path) -> ReadTerm:
    words = Vocabulary(assignment.name, [], assignment.notebooks)
    judge, several = Judge(assignment, []), len(assignment.notebooks) > 1
    kept: dict[str, Kept] = {}
    left_out = []
    for found in Finder(words, scripts=False).find(path):
        if isinstance(found, Stray):
            left_out += [f"{found.path} ({found.reason})"] * (found.reason != CLUTTER_REASON)
            continue
        # An assignment may have had another name then, so only what cannot be read is left out.
        work = choose_work(found.folder.files, judge, scripts=False)
        if work.content is None or work.problem == Status.UNREADABLE:
            left_out.append(f"{found.folder.shown} ({work.cause.rstrip('.')})")
            continue
        notebook = read_notebook(work.content, work.file_name)
        cells = all_cells(notebook, work.files if several else {})
        new = Kept((not work.blank, found.order), found.owners[0], cells)
        key = new.owner.id if found.lms else found.folder.place
        if key not in kept or kept[key].rank <= new.rank:
            kept[key] = new
    if not kept:
        why = f" Left out: {few(left_out)}." if left_out else ""
        raise WrongCall(f"No notebook was found in {path}.{why}")
    return ReadTerm(path, list(kept.values()), left_out)


def add_term(book: Gradebook, name: str, term: ReadTerm) -> list[str]:
    """Remembers it, in place of what was read from there before. Gives sentences for staff."""
    place = text_name(str(term.path.resolve()))
    labels = {each.place: each.label for each in earlier_terms.terms(book, name)}
    label = labels.get(place) or next(c for c in _labels(Path(place)) if c not in labels.values())
    seen: Counter[str] = Counter()
    rows = []
    for _, owner, cells in term.works:
        seen[owner.id] += 1
        suffix = f" ({seen[owner.id]})" * (seen[owner.id] > 1)
        rows.append((owner.id + suffix, owner.name, cells))
    earlier_terms.save(book, name, place, label, rows)
    return [f"Left out of {label}: {few(term.left_out)}."] * bool(term.left_out)


def forget_term(book: Gradebook, name: str, called: str) -> None:
    """`called` is its label, or the path that it was read from."""
    terms, place = earlier_terms.terms(book, name), text_name(str(Path(called).resolve()))
    labelled = [term for term in terms if term.label == called]
    found = labelled or [term for term in terms if term.place == place]
    if not found:
        held = ", ".join(term.label for term in terms) or "none"
        raise WrongCall(f"{name} has no earlier term '{called}'. It has: {held}.")
    earlier_terms.forget(book, name, found[0].label)


def _labels(place: Path) -> Iterator[str]:
    """Ever longer ends of the path, as every term's download may have the same name."""
    for count in range(1, len(place.parts) + 1):
        yield str(Path(*place.parts[-count:]))
