"""Finding the row of a class list that a student in a download stands for."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from autograder.model.names import unaccented, words_of
from autograder.model.same_person import INTERNAL
from autograder.model.students import Student

GROUP_WORD = re.compile(
    r"\b(group|team|pair|squad|gruppe|groupe|grupo|gruppo|groep|[eé]quip[eo])(?![^\W\d])",
    re.IGNORECASE,
)

Keys = Callable[[Student], Iterable[str]]


class Match(NamedTuple):
    row: int
    by_name: bool = False


def match(students: Sequence[Student], listed: Sequence[Student]) -> dict[int, Match]:
    """For each student, by position, the one row that fits. Nobody is matched on a toss-up."""
    found: dict[int, Match] = {}
    for student_keys, row_keys in TIERS:
        waiting = [place for place in range(len(students)) if place not in found]
        if not waiting:
            break
        exact, by_name = student_keys is _ids, student_keys in (_spellings, _plain_spellings)
        claimed = defaultdict(list)
        for place, known in found.items():
            claimed[known.row].append(students[place])
        rows_by_key = defaultdict(set)
        for row, person in enumerate(listed):
            for key in row_keys(person):
                rows_by_key[key].add(row)
        fits = {}
        for place in waiting:
            student = students[place]
            rows = {row for key in student_keys(student) for row in rows_by_key.get(key, ())}
            rows = {row for row in rows if _may_be(student, listed[row], by_name)}
            if len(rows) > 1 and exact:
                rows = {row for row in rows if student.ids.items() & listed[row].ids.items()}
            fits[place] = {row for row in rows if exact or row not in claimed}
        wanted = Counter(row for rows in fits.values() for row in rows)
        for place, rows in fits.items():
            if len(rows) == 1 and (exact or wanted[min(rows)] == 1):
                found[place] = Match(min(rows), by_name)
    return found


@lru_cache(maxsize=8192)
def squashed(name: str) -> str:
    """A name as Canvas puts it in a file name."""
    return "".join(words_of(name))


def may_be_group(name: str) -> bool:
    """Moodle gives a person two names, with a space between them in scripts that have capitals."""
    words = [word for word in words_of(name) if len(word) > 1 and not word.isdigit()]
    spaced = name.lower() != name.upper() or name.isascii()
    return bool(GROUP_WORD.search(name) or (name and spaced and len(words) < 2))


def _may_be(student: Student, row: Student, by_name: bool) -> bool:
    """Ids of one kind settle it. Otherwise the names must have a word in common."""
    kinds = student.ids.keys() & row.ids.keys()
    agree = {kind for kind in kinds if student.ids[kind] == row.ids[kind]}
    if (kinds - agree) & (kinds - {"id"} if by_name else INTERNAL):
        return False
    if agree - {"moodle"} or not student.name or squashed(student.name) == squashed(row.name):
        return True
    # In Moodle, a group's number can equal a participant's.
    if student.ids.keys() == {"moodle"} and not by_name:
        shared = set(words_of(unaccented(student.name))) & set(words_of(unaccented(row.name)))
        return not may_be_group(student.name) and bool(shared or not row.name)
    if not row.name:
        return True
    ours = unaccented(squashed(student.name))
    return any(word in ours for word in words_of(unaccented(row.name)))


def _ids(student: Student) -> Iterable[str]:
    for kind, value in student.ids.items():
        yield from (f"{kind}:{value}", f"id:{value}") if kind in INTERNAL else (f"any:{value}",)


def _row_ids(row: Student) -> Iterable[str]:
    for kind, value in row.ids.items():
        yield from (f"{kind}:{value}", f"any:{value}")
    if "sis" in row.ids and row.ids.keys() <= {"sis", "email"}:
        yield f"id:{row.ids['sis']}"  # a hand-typed "Student ID" may hold the LMS's


def _loose_ids(student: Student) -> Iterable[str]:
    """Without letter case, an address's domain, or the zeros that a spreadsheet drops."""
    for kind, value in student.ids.items():
        if kind not in INTERNAL:
            yield value.casefold().partition("@")[0].lstrip("0") or value


def _ids_in_name(student: Student) -> Iterable[str]:
    """The 0071542 of `lab_0071542.ipynb`, or the username that Brightspace can put first."""
    pieces = re.split(r"[\s_()-]+", student.ids.get("id", ""))
    if "brightspace" in student.ids:
        pieces = student.name.split()[:1] if len(student.name.split()) > 2 else []
    return [piece for piece in pieces if len(piece) > 3]


def _outside_ids(row: Student) -> Iterable[str]:
    return [value for kind, value in row.ids.items() if kind not in INTERNAL]


def _spellings(student: Student) -> Iterable[str]:
    """A name's letters, starting from each word: 'Mara Quill' and 'Quill, Mara' agree."""
    words = words_of(student.name or student.ids.get("id", ""))[:12]
    return ["".join(words[start:] + words[:start]) for start in range(len(words))]


def _plain_spellings(student: Student) -> Iterable[str]:
    return map(unaccented, _spellings(student))


TIERS: tuple[tuple[Keys, Keys], ...] = (
    (_ids, _row_ids),
    (_loose_ids, _loose_ids),
    (_ids_in_name, _outside_ids),
    (_spellings, _spellings),
    (_plain_spellings, _plain_spellings),
)
