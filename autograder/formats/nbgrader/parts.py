"""A submission as one job for each of the source's notebooks, and their runs as one again."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from autograder.formats.nbgrader.restore import restored, words
from autograder.formats.nbgrader.source import ANSWERS, Source
from autograder.formats.protocol import Job
from autograder.model.records import Cell, Doubt, Notebook, Run, Status, Why
from autograder.notebooks.reader import Unreadable, read_notebook

MAX_NOTEBOOKS_READ = 60
NOTEBOOK = re.compile(r"([^/]*?)\.ipynb( ?\(\d+\))?(\.json|\.txt)?$", re.IGNORECASE)


class HandedIn(NamedTuple):
    name: str
    notebook: Notebook


def grade_each(job: Job, sources: Sequence[Source], grade: Callable[[Job], Run]) -> Run:
    """Cells are numbered on from one notebook to the next."""
    handed, faults = _handed_in(job)
    sorted_in = _sorted(handed, sources)
    graded = [source for source in sources if source.is_graded]
    strays = sorted_in.get("", [])
    if len(graded) == 1 and graded[0].name not in sorted_in:
        sorted_in[graded[0].name] = [each for each in strays if each.notebook == job.notebook]
    whole, starts = Run(Status.GRADED), []
    for source in graded:
        notes, doubts, before = [], [], len(whole.cells)
        if copies := sorted_in.get(source.name):
            chosen, rivals = _choose(copies, source, job.notebook)
            notebook, mended = restored(chosen.notebook, source)
            if rivals:
                notes.append(f"Chose {chosen.name} over {', '.join(rivals[:5])}.")
            if rivals and chosen.name != source.name:
                doubts.append(Doubt(Why.WHICH_WORK, f"Several may be {source.name}. {notes[0]}"))
            if mended:
                notes.append(
                    f"{mended} test or read-only cell{'s' * (mended > 1)} of {source.name} had "
                    "been deleted or moved. Each was put back, and counts in the cell numbers."
                )
            if _is_unlike(chosen.notebook, source):
                text = f"{chosen.name} has little of {source.name}. It may be the wrong file."
                doubts.append(Doubt(Why.NO_ANSWERS, text))
            starts.append(f"{source.name} begins at cell {before + 1}")
        else:
            notebook = Notebook(())
            notes.append(f"{source.name} was not handed in, so its questions have no points.")
            if unused := [*faults, *(f"{each.name} is none of the notebooks." for each in strays)]:
                doubts.append(Doubt(Why.WHICH_WORK, " ".join([notes[0], *unused[:5]])))
                notes += faults[:5]
        padded = Notebook((Cell("raw", ""),) * before + notebook.cells if copies else ())
        run = grade(replace(job, notebook=padded, part=source.name))
        if run.status != Status.GRADED:
            return run
        tested = [result for result in run.questions if result.checks]
        if tested and not any(result.failure for result in tested):
            doubts = [doubt for doubt in doubts if doubt.why != Why.NO_ANSWERS]
        whole = Run(
            Status.GRADED,
            whole.questions + run.questions,
            whole.cells + run.cells[before:],
            tuple(dict.fromkeys(chain(whole.notes, notes, run.notes))),
            doubts=tuple(dict.fromkeys(chain(whole.doubts, doubts, run.doubts))),
        )
    counting = f"Cells are counted through the notebooks: {', '.join(starts[1:])}."
    return replace(whole, notes=whole.notes + (counting,) * (len(starts) > 1))


def _handed_in(job: Job) -> tuple[list[HandedIn], list[str]]:
    """The notebooks, and what is wrong with each that cannot be read."""
    handed, faults = [], []
    for name in sorted(filter(NOTEBOOK.search, job.files))[:MAX_NOTEBOOKS_READ]:
        try:
            handed.append(HandedIn(name, read_notebook(job.files[name], name)))
        except Unreadable as error:
            faults.append(str(error))
    if all(each.notebook != job.notebook for each in handed):
        handed.append(HandedIn("The notebook", job.notebook))
    return handed, faults


def _sorted(handed: Sequence[HandedIn], sources: Sequence[Source]) -> dict[str, list[HandedIn]]:
    """By the name of the source that each comes from, if any. Its cells say more than its name."""
    signs = {source.name: _signs(source.blank) for source in sources}
    own = {
        name: signs[name].difference(*(signs[other] for other in signs if other != name))
        for name in signs
    }
    found: dict[str, list[HandedIn]] = {}
    for each in handed:
        fits = {
            name: (_share(each.notebook, own[name]), _letters(each.name) == _letters(name))
            for name in signs
        }
        best = max(fits, key=fits.__getitem__)
        found.setdefault(best if any(fits[best]) else "", []).append(each)
    return found


def _choose(
    copies: Sequence[HandedIn], source: Source, main: Notebook
) -> tuple[HandedIn, list[str]]:
    """The copy to grade, and the names of those that hold other answers."""
    worked = [each for each in copies if any(_answers(each.notebook, source))]
    chosen = max(worked or copies, key=lambda c: (c.name == source.name, c.notebook == main))
    return chosen, [each.name for each in worked if each.notebook != chosen.notebook]


def _answers(notebook: Notebook, source: Source) -> Iterator[bool]:
    given = {words(cell.given.source) for cell in source.cells} | {""}
    places = {cell.id for cell in source.cells if cell.role in ANSWERS}
    kept = [cell for cell in notebook.cells if cell.grade_id in places]
    cells = kept if places and len(kept) == len(places) else notebook.cells
    return (words(cell.source) not in given for cell in cells)


def _is_unlike(notebook: Notebook, source: Source) -> bool:
    """A course's notebooks share a header, their stubs and ids such as `q1`, so few say nothing."""
    texts = {words(cell.given.source) for cell in source.cells if cell.role not in ANSWERS} - {""}
    if not texts:
        return not _share(notebook, _signs(source.blank))
    ids = {cell.id for cell in source.cells} - {""}
    return _share(notebook, texts) <= 0.5 and _share(notebook, ids) < 1


def _signs(notebook: Notebook) -> set[str]:
    return {s for cell in notebook.cells for s in (cell.grade_id, words(cell.source)) if s}


def _share(notebook: Notebook, signs: set[str]) -> float:
    return len(signs & _signs(notebook)) / (len(signs) or 1)


def _letters(path: str) -> str:
    """An LMS changes the spaces and signs in a name."""
    found = NOTEBOOK.search(path)
    return re.sub(r"[\W_]", "", found[1]).casefold() if found else ""
