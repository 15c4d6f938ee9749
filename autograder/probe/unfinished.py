"""Signs that an answer is misnamed or not yet written. They explain a failure, and no more."""

from collections.abc import Iterable
from dis import get_instructions
from types import FunctionType

IDLE = {"RESUME", "NOP", "LOAD_CONST", "RETURN_VALUE", "RETURN_CONST", "POP_TOP"}
LONGEST_NAME = 100


def does_nothing(function: object) -> bool:
    """Of a function that gave `None`: whether its body is only `...`, `pass` or a docstring."""
    if type(function) is not FunctionType:
        return False
    return all(step.opname in IDLE for step in get_instructions(function.__code__))


def is_slip(word: str, known: str) -> bool:
    """Whether they differ only in case, or by one letter left out, added, changed or moved."""

    def shortened(text: str) -> set[str]:
        text = text[:LONGEST_NAME].lower()
        return {text[:i] + text[i + 1 :] for i in range(len(text) + 1)}

    return bool(shortened(word) & shortened(known))


def near_name(wanted: str, names: Iterable[object]) -> str:
    """The one of `names` that is most like a misspelling of `wanted`, or else ""."""
    bare = _bare(wanted)
    # Names that differ in a digit or in their first letter, as x_1, x_2 and y_1, are meant to.
    alike = [
        name
        for name in names
        if type(name) is str and name != wanted and name.isidentifier() and name[0] != "_"
        if _bare(name)[:1] == bare[:1] and _digits(name) == _digits(wanted)
    ]
    same = [name for name in alike if _bare(name) == bare and len(bare) > 1]
    slips = (name for name in alike if len(bare) > 4 and is_slip(_bare(name), bare))
    return min(same or slips, default="")


def _bare(name: str) -> str:
    return name.replace("_", "").lower()


def _digits(name: str) -> list[str]:
    return [letter for letter in name if letter.isdigit()]
