"""Makes the list of alike pairs, keeps it for the staff pages, and writes similarity.csv."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from autograder.gradebook import assignments, comparisons, earlier_terms
from autograder.gradebook.comparisons import Comparison
from autograder.gradebook.database import Gradebook, open_gradebook, transaction
from autograder.model.files import write_whole
from autograder.reports.similarity_csv import FILE_NAME, among, as_csv
from autograder.service.similarity import earlier, works
from autograder.similarity.compare import compare

LEAST_LIMIT = 200  # pairs. A class of over 1,000 has room for more


class Outcome(NamedTuple):
    comparison: Comparison
    terms: list[earlier_terms.Term]
    path: Path
    notices: list[str]


def lock(out: Path, name: str) -> FileLock:
    """Held while the class is compared."""
    return FileLock(out / f".{name}.comparing")


def compare_class(
    out: Path, name: str, add: Sequence[Path] = (), forget: Sequence[str] = ()
) -> Outcome:
    """`add` and `forget` are earlier terms. No grade changes, and no student's code runs."""
    with open_gradebook(out) as book:
        assignment = assignments.load(book, name)
        with lock(out, name):
            read = [earlier.read_term(assignment, path) for path in add]
            with transaction(book):
                for called in forget:
                    earlier.forget_term(book, name, called)
                notices = [text for term in read for text in earlier.add_term(book, name, term)]
            read.clear()

            entries = works.members(book, name)
            found = works.sources(book, name, entries)
            basis, reader = works.basis(book, name, found), works.Reader(book, assignment, found)
            limit = max(LEAST_LIMIT, len(found) // 5)
            starter, required = reader.splitter.starter, reader.splitter.required
            ranked = compare(map(reader.work, found), starter, limit + 1, required=required)
            pairs, is_cut = tuple(ranked[:limit]), len(ranked) > limit
            paired = {work for pair in pairs for work in (pair.a, pair.b)}
            listed = [source for source in found if source.id in paired]
            own = [source for source in found if not source.side.term]
            sides = {source.id: source.side for source in listed}
            comparison = Comparison(datetime.now(UTC), basis, len(own), pairs, sides, is_cut)
            comparisons.save(book, name, comparison, list(map(reader.work, listed)))
            path = out / name / FILE_NAME
            write_whole(path, as_csv(comparison), private=True)

        if is_cut:
            notices.append(f"Only the likeliest {limit:,} pairs are listed.")
        if ungraded := sum(not source.run for source in own):
            notices.append(f"Not graded yet, so compared without their mistakes: {ungraded:,}.")
        if unread := sum(bool(e.submission and e.submission.problem) for e in entries):
            notices.append(f"Not compared, as unreadable or for another assignment: {unread:,}.")
        return Outcome(comparison, earlier_terms.terms(book, name), path, notices)


def current(book: Gradebook, name: str) -> tuple[Comparison, bool] | None:
    """The last list without those who have left the class, and whether it is out of date."""
    if not (comparison := comparisons.load(book, name)):
        return None
    entries = works.members(book, name)
    is_stale = comparison.basis != works.basis(book, name, works.sources(book, name, entries))
    return among(comparison, {entry.student.id for entry in entries}), is_stale
