"""Group work: whose it is, and whether a Moodle download names groups or people."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache

from autograder.lms.matching import may_be_group, squashed
from autograder.model.students import Entry, Student


@lru_cache(maxsize=8192)
def group_key(name: str) -> str:
    """The same for `Team A` and `team-a.`, but not for `1.1` and `11`."""
    text = re.sub(r"(?<=\d)[.\s_-]+(?=\d)", "#", unicodedata.normalize("NFKC", name).casefold())
    return "#".join(map(squashed, text.split("#"))).strip("#") or text


def named_group(name: str, groups: Collection[str]) -> str | None:
    """The key of the one group that a download's or file's name stands for."""
    for spelling in (group_key, squashed):
        if spelling(name) and (fits := {g for g in groups if spelling(g) == spelling(name)}):
            keys = set(map(group_key, fits))
            return keys.pop() if len(keys) == 1 else None
    return None


def is_group_work(entry: Entry) -> bool:
    """Whether the work that counts for this student came under the name of their group."""
    owner = entry.submission.owner if entry.submission else None
    return bool(owner and named_group(owner.name or owner.id, [entry.student.group]))


def unconfirmed_groups(students: Sequence[Student]) -> set[str]:
    """The ids of those whose Moodle number may be a group's, and so another participant's.

    A download holds only groups or only people, and a worksheet's row confirms a person.
    """
    bare = [s for s in students if s.ids.keys() == {"moodle"} and s.draft is None and not s.group]
    numbers = [student.ids["moodle"] for student in bare]
    default_group = not all(number.isdigit() for number in numbers)
    if default_group or 2 * sum(may_be_group(student.name) for student in bare) >= len(bare):
        return {student.id for student in bare}
    # Where the roster gives a number to somebody else, the download's bearer is no participant.
    taken = {s.ids["moodle"] for s in students if s.ids.get("moodle", s.id) != s.id}
    return {student.id for student in bare if student.id in taken}
