"""similarity.csv: a row for each alike pair of those who are in the class."""

from collections.abc import Collection

from msgspec.structs import replace

from autograder.gradebook.comparisons import Comparison, Side
from autograder.reports.grades_csv import as_text, csv_line
from autograder.similarity.records import Pair

FILE_NAME = "similarity.csv"
COLUMNS = ("student_a", "student_b", "score", "questions")


def among(comparison: Comparison, students: Collection[str]) -> Comparison:
    sides = {
        work: replace(side, authors=authors)
        for work, side in comparison.sides.items()
        if (authors := tuple(each for each in side.authors if side.term or each.id in students))
    }
    pairs = tuple(pair for pair in comparison.pairs if pair.a in sides and pair.b in sides)
    return replace(comparison, pairs=pairs, sides=sides)


def as_csv(comparison: Comparison) -> bytes:
    rows = (
        (
            as_text(called(comparison.sides[pair.a])),
            as_text(called(comparison.sides[pair.b])),
            f"{pair.score:.1f}",
            as_text(" ".join(questions_of(pair))),
        )
        for pair in comparison.pairs
    )
    return "".join(map(csv_line, [COLUMNS, *rows])).encode()


def called(side: Side) -> str:
    """A group goes by its first member."""
    return f"{side.term}/{side.authors[0].id}" if side.term else side.authors[0].id


def questions_of(pair: Pair) -> list[str]:
    return [match.question or "(other)" for match in pair.matches]
