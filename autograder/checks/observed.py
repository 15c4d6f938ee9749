"""What a check has seen of the notebook, and how it says that an answer is wrong."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Self

from autograder.model.records import FailureKind
from autograder.probe.operations import COMPARISONS


class Mismatch(AssertionError):
    """The answer is wrong. `message` and `hint` are Markdown, and the student reads them.

    `mistake` names what was recognised. For a known wrong answer of the question, give its id
    and no hint. For a general slip, give both. `expected` is shown only beside a call.
    """

    # Set by the grader, not by authors.
    about: "Observation | None" = None  # what is wrong, if not the last thing that the check saw
    called = ""  # the forbidden function
    wanted: tuple[object, ...] = ()  # the value that `expected` shows, if there is one
    aims: tuple[Any, ...] = ()  # of a plot: what it should have held, as `wanted_plot.Aim`s
    # Works out a hint for a student's own run, which lacks those of the known wrong answers.
    general_hint: Callable[[], str] | None = None

    def __init__(self, message: str, *, hint: str = "", mistake: str = "", expected: str = ""):
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.mistake = mistake
        self.expected = expected
        self.kind = FailureKind.of(mistake)

    def of(self, about: "Observation | None") -> Self:
        self.about = about
        return self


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
    subject: Any = None  # the notebook's object whose attribute or operation this is
    attribute: str = ""
    operation: str = ""  # such as "len", with its operands in `args`
    given: tuple[Any, ...] = ()  # the arguments themselves, of which `args` has copies
    changed: str = ""  # the arguments afterwards, if it changed them
    heard: str = ""  # what it printed, if the check reads that
    does_nothing: bool = False  # the function that was called has an empty body
    beyond_data: bool = False  # more than plain data went in and out
    set_up: bool = False  # it relied on the check's files or patches, so it cannot be made alone
    parameters: tuple[str, ...] = ()  # of a function that was read

    @property
    def compares(self) -> bool:
        return self.operation in COMPARISONS

    @property
    def root(self) -> str:
        """The notebook's own name, without the attributes and calls that led on from it."""
        return self.name.partition(".")[0].partition("(")[0]


observations: ContextVar[list[Observation]] = ContextVar("observations")


def source_of(value: object) -> Observation | None:
    """Where the running check got this very object from, if straight from the notebook."""
    return next((seen for seen in reversed(observations.get([])) if seen.value is value), None)
