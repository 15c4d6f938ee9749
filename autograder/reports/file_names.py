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
    folded = {student: _fold(student) for student in students}
    sharing = Counter(folded.values())
    return {
        student: student
        if _is_ordinary(student, fold) and (sharing[fold] == 1 or student == fold)
        else _tamed(student)
        for student, fold in folded.items()
    }


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def _is_ordinary(student: str, fold: str) -> bool:
    fits = len(student.encode()) <= LONGEST
    return fits and bool(_ORDINARY.fullmatch(student)) and not _DEVICE.fullmatch(fold)


def _tamed(student: str) -> str:
    hint = re.sub(r"[^A-Za-z0-9]+", "_", student).strip("_")[:40] or "student"
    return f"{hint}~{sha256(student.encode()).hexdigest()[:16]}"
