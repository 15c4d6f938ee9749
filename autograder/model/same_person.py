"""Whether two records of a student are of one person. A name can only speak against it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from autograder.model.names import name_words
from autograder.model.students import Student

# An LMS's own numbers mean nothing outside it, so one may equal somebody else's student number.
INTERNAL = frozenset({"canvas", "moodle", "brightspace"})
# The kind of id that we give to whoever comes through LTI. Joining two of them adds "lti 2".
LTI = "lti"


def lti_ids(student: Student) -> set[str]:
    return {value for kind, value in student.ids.items() if kind.startswith(LTI)}


def plain_ids(student: Student) -> dict[str, str]:
    """Without letter case, or the zeros that a spreadsheet drops."""
    return {
        kind: (value.lstrip("0") or value) if value.isdigit() else value.casefold()
        for kind, value in student.ids.items()
        # Moodle numbers the participants of each assignment anew.
        if value and kind != "moodle" and not kind.startswith(LTI)
    }


def agree(one: Student, other: Student, *, by_email: bool = True) -> bool:
    """They share an id, and no id of one kind differs, except that people have several emails."""
    ours, theirs = plain_ids(one), plain_ids(other)
    kinds = ours.keys() & theirs.keys()
    same = {kind for kind in kinds if ours[kind] == theirs[kind]}
    differ = kinds - same - {"id"}  # a column of unknown kind may hold something else each time
    if differ - {"email"}:
        return False
    if (same - {"id", "email"} and not differ) or ("email" in same and by_email):
        return True
    names = name_words(one.name), name_words(other.name)
    if all(names) and not names[0] & names[1]:
        return False
    if same - {"id", "email"}:
        return True
    # One value under two headings, such as a username that is given as an id.
    return not differ and any(
        all(names) if "id" in (a, b) and INTERNAL & {a, b} else not INTERNAL & {a, b}
        for a in ours
        for b in theirs
        if ours[a] == theirs[b] and (by_email or "@" not in ours[a])
    )


def sharing(
    these: Sequence[Student],
    those: Sequence[Student],
    keys: Callable[[Student], Iterable[object]] = lambda each: plain_ids(each).values(),
) -> list[set[int]]:
    """For each of these, the places of those who bear one of its ids, under any heading."""
    bearers = defaultdict(set)
    for place, each in enumerate(those):
        for key in keys(each):
            bearers[key].add(place)
    return [{place for key in keys(each) for place in bearers.get(key, ())} for each in these]


def pair(
    these: Sequence[Student],
    those: Sequence[Student],
    fit: Callable[[int, int], bool] | None = None,
) -> dict[int, int]:
    """By place, the pairs in which each fits the other and nobody else. `fit` replaces `agree`."""
    fits = [
        [b for b in others if (fit(a, b) if fit else agree(these[a], those[b]))]
        for a, others in enumerate(sharing(these, those))
    ]
    wanted = Counter(b for found in fits for b in found)
    return {a: found[0] for a, found in enumerate(fits) if len(found) == 1 == wanted[found[0]]}
