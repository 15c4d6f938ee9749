"""What a check has seen of the notebook, and how it says that an answer is wrong."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

UNANSWERED = ("not_defined", "placeholder")  # the mistakes of a question that was left out
STOPPED = ("timeout", "crashed", "too_large")  # and those of an answer that gave no value


class Mismatch(AssertionError):
    """The answer is wrong. `message` and `hint` are Markdown, and the student reads them.

    `mistake` names what was recognised. For a known wrong answer of the question, give its id
    and no hint. For a general slip, give both. `expected` is shown only beside a call.
    """

    def __init__(self, message: str, *, hint: str = "", mistake: str = "", expected: str = ""):
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.mistake = mistake
        self.expected = expected


@dataclass(frozen=True, repr=False)
class Opaque:
    """An object that stays in the notebook because it is not plain data."""

    type_name: str

    def __repr__(self) -> str:
        return f"<{self.type_name}>"

    __eq__ = object.__eq__
    __hash__ = object.__hash__


@dataclass
class Observation:
    """One value read from the notebook, or one call to it."""

    name: str
    value: Any = None
    args: tuple[Any, ...] | None = None  # None for a value that was only read
    kwargs: dict[str, Any] = field(default_factory=dict)
    printed: str = ""
    raised: str = ""  # the exception's name
    drawn: bool = False  # `value` is a plot


observations: ContextVar[list[Observation]] = ContextVar("observations")


def source_of(value: object) -> Observation | None:
    """Where the running check got this very object from, if straight from the notebook."""
    return next((seen for seen in reversed(observations.get([])) if seen.value is value), None)
