"""The group that an answer is marked in: the machine's, unless staff or a mark set it apart."""

from enum import StrEnum
from functools import lru_cache
from hashlib import sha256

from msgspec import msgpack

from autograder.gradebook.marks import Mark
from autograder.model.answer_groups import FOUND_UNAIDED, PASSED, GroupKey
from autograder.model.records import Record

# Values of `Mark.group`: taken out by themselves, or with all who gave an equivalent answer.
ALONE, VARIANT = "alone", "variant"


class ByMark(StrEnum):
    """Why a mark sets answers apart from the rest of their group."""

    CHANGED = "changed"  # it is for an answer that has changed since
    KEPT = "kept"  # it was given in another group


class ReviewKey(Record, frozen=True, gc=False):
    """What the answers that a TA marks together have in common."""

    home: GroupKey  # where the machine put them
    alone: str = ""  # the handle of one who was taken out
    variant: str = ""  # the answers' key, for those who were taken out together
    by_mark: ByMark | None = None
    mark: str = ""  # the version of that mark

    @property
    def id(self) -> str:
        """Stands for the group in links. It is compared, and never taken apart."""
        text = f"{VARIANT}:{self.variant}:{self.home.id}" if self.variant else self.home.id
        text = f"{ALONE}:{self.alone}" if self.alone else text
        return f"{self.by_mark}:{self.mark}:{text}" if self.by_mark else text


ALL_PASSED = ReviewKey(PASSED)


@lru_cache(maxsize=65536)
def handle(student: str) -> str:
    """Stands for a student in links, and on the page when names are hidden."""
    return sha256(student.encode()).hexdigest()[:12]


def version(*shown: object) -> str:
    """Stands in a form for what it showed."""
    return sha256(msgpack.encode(shown)).hexdigest()[:16]


def review_key(student: str, home: GroupKey, answer_key: str, basis: int, mark: Mark) -> ReviewKey:
    """A mark must not be offered to a group that it was not given for."""
    alone = handle(student) if mark.group == ALONE else ""
    variant = answer_key if mark.group == VARIANT else ""
    if mark.basis not in (None, basis):
        return ReviewKey(home, alone, variant, ByMark.CHANGED, version(mark.decision))
    if mark.basis is not None and not mark.group:
        overrides_a_pass = home == PASSED and mark.score is not None
        # Format 1 did not record the group, but it had none of these kinds.
        moved = mark.given_to != home.id if mark.given_to else home.by in FOUND_UNAIDED
        if overrides_a_pass or moved:
            return ReviewKey(home, by_mark=ByMark.KEPT, mark=version(mark.decision))
    return ReviewKey(home, alone, variant)
