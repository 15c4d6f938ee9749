"""Group work: whose it is, and whether a Moodle download names groups or people."""

import re
from collections.abc import Collection, Sequence

from autograder.gradebook.roll import Entry, Student
from autograder.lms.matching import may_be_group, squashed


def named_group(name: str, groups: Collection[str]) -> str | None:
    """The one group that a download's or file's name stands for."""
    for spelling in (_as_downloaded, squashed):
        if spelling(name) and (fits := [g for g in groups if spelling(g) == spelling(name)]):
            return fits[0] if len(fits) == 1 else None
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


def _as_downloaded(name: str) -> str:
    """Without what Moodle takes out of a name to make a folder of it."""
    return " ".join(re.sub(r"[&<>\"`|':\\/]", "", name).replace("_", " ").split())
