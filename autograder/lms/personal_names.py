"""Telling a student's name from a name that anyone might give a file or folder."""

import re
from collections.abc import Iterable
from functools import lru_cache

NOTEBOOK = re.compile(
    r"(.*?)(?:\.ipynb)+(?: ?\(\d+\))?(?:\.json|\.txt)?", re.IGNORECASE | re.DOTALL
)
OTHER_ENDING = re.compile(r"\.(zip|py)$", re.IGNORECASE)
COMMON = (
    "answers?|assignment|attempt|backup|code|completed?|content|copy|done|draft|exercises?|final"
    "|fixed|home|homework|hw|jovyan|labs?|latest|main|my|new|notebooks?|of|old|project|ps|pset"
    "|resubmission|scratch|solutions?|solved|src|starter|submission|test|untitled|v|version|work"
)
MANY_STUDENTS = re.compile(
    r"(^|[\W_])(submissions|submitted|subs|students|class|sections?|downloads?|gradebook|export"
    r"|handins|inbox|batch|late|arrivals|cohort)(?![a-z])|^sec[\W_]?\d",
    re.IGNORECASE,
)


def is_notebook(name: str) -> bool:
    return NOTEBOOK.fullmatch(name) is not None


def stem(name: str) -> str:
    found = NOTEBOOK.fullmatch(name)
    return (found[1] if found else OTHER_ENDING.sub("", name)).strip() or name


def suggests_many_students(name: str) -> bool:
    return MANY_STUDENTS.search(name) is not None


class Vocabulary:
    """The words of one course that say nothing about who handed in."""

    def __init__(
        self, assignment: str, others: Iterable[str], notebooks: Iterable[str] = ()
    ) -> None:
        """`notebooks` are the assignment's own file names, where they differ from its name."""
        own = {assignment, *map(stem, notebooks)}
        names = sorted({*own, *others}, key=len, reverse=True)
        spelt = [r"[\W_]?".join(map(re.escape, re.split(r"[\W_]", name))) for name in names]
        self.assignment = assignment
        self._own = re.compile("|".join(spelt[names.index(name)] for name in own), re.IGNORECASE)
        self._common = re.compile(
            rf"(?<![^\W\d_])(?:{'|'.join(spelt)}|{COMMON})(?![^\W\d_])", re.IGNORECASE
        )
        self.personal = lru_cache(maxsize=4096)(self._personal)

    def is_assignment(self, name: str) -> bool:
        return self._own.fullmatch(stem(name)) is not None

    def _personal(self, name: str) -> str:
        """What is left for a person: nothing in `Copy of lab (2)`, 'ann' in `ann_lab_v2`."""
        left, removed = self._common.subn(" ", stem(name))
        if removed:  # short numbers count versions, and long ones are ids
            left = re.sub(r"(?<!\d)\d{1,2}(?!\d)|\d{4}[_-]\d\d[_-]\d\d[T\d_-]*", " ", left)
        return " ".join(re.findall(r"[^\W_]+", left))
