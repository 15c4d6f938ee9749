"""Slips in a list or in a dict's keys, where the items are compared exactly."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

MOST_ITEMS = 10_000
DEEPEST = 4


def find_item_slip(got: object, wanted: object) -> str:
    """The id of the general hint for a sequence that is known to be wrong, if one fits."""
    try:
        ours, theirs = _frozen(got), _frozen(wanted)
    except TypeError:
        return ""
    if not (isinstance(ours, tuple) and isinstance(theirs, tuple)) or ours == theirs:
        return ""
    have, want = Counter(ours), Counter(theirs)
    if have == want:
        return "reversed" if ours[::-1] == theirs else "reordered"
    return "repeated" if have.keys() == want.keys() and have > want else ""


def find_key_slip(got: Sequence[object], wanted: Sequence[object]) -> str:
    """The id of the general hint for keys that are known to be wrong, if one fits."""

    def loosely(keys: Sequence[object]) -> set[str]:
        return {"".join(str(key).lower().split()) for key in keys}

    is_text = all(type(key) is str for key in (*got, *wanted))
    return "key_spelling" if is_text and loosely(got) == loosely(wanted) else ""


def _frozen(value: Any, depth: int = 0) -> object:
    if value is None or type(value) in (int, str):
        return value
    if type(value) in (list, tuple) and depth < DEEPEST and len(value) <= MOST_ITEMS:
        return tuple(_frozen(item, depth + 1) for item in value)
    raise TypeError("not plain data")
