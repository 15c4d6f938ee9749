"""Group work: which group a name stands for, and whose work counts for a group."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

from autograder.lms.matching import squashed
from autograder.model.students import Entry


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
