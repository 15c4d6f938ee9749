"""File names for student ids, which come from outside and may be anything."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from hashlib import sha256

_ORDINARY = re.compile(r"\w(?:[\w .,@+()'-]*[\w)-])?")
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?")  # reserved on Windows
LONGEST = 120  # bytes


@lru_cache(maxsize=4)
def stems(students: tuple[str, ...]) -> dict[str, str]:
    """The id itself where that is safe on any disk, else a short form of it, "~" and a digest."""
    traits = list(map(_traits, students))
    sharing = Counter([fold for fold, _ in traits])
    return {
        student: student
        if ordinary and (student == fold or sharing[fold] == 1)
        else _tamed(student)
        for student, (fold, ordinary) in zip(students, traits, strict=True)
    }


@lru_cache(maxsize=2**16)
def _traits(student: str) -> tuple[str, bool]:
    """The id as a disk that ignores case sees it, and whether it is safe there."""
    fold = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", student).casefold())
    return fold, _is_ordinary(student, fold)


def _is_ordinary(student: str, fold: str) -> bool:
    fits = len(student.encode()) <= LONGEST
    return fits and bool(_ORDINARY.fullmatch(student)) and not _DEVICE.fullmatch(fold)


def _tamed(student: str) -> str:
    hint = re.sub(r"[^A-Za-z0-9]+", "_", student).strip("_")[:40] or "student"
    return f"{hint}~{sha256(student.encode()).hexdigest()[:16]}"
