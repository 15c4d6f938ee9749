"""What a check asks of a notebook, and what comes back. No reply is trusted."""

from collections.abc import Callable
from typing import Annotated, Literal, Protocol

from msgspec import Meta, Struct

from autograder.probe.wire import Packed

MAX_MESSAGE_LENGTH = 2000
MAX_NAME_LENGTH = 200
Text = Annotated[str, Meta(max_length=MAX_MESSAGE_LENGTH)]
Texts = Annotated[tuple[Text, ...], Meta(max_length=20)]


class Message(Struct, tag=True, array_like=True):
    """It travels as its class's name, followed by its fields in order."""


class Read(Message):
    name: str
    owner: int | None = None  # a handle, to read one of its attributes
    opening: bool = False  # the first request of a check, whose handles count from 0


class Call(Message):
    function: int
    arguments: Packed
    forbidden: tuple[str, ...] = ()
    draw: bool = False


class CallbackResult(Message):
    value: Packed


class Value(Message):
    value: Packed
    printed: Text = ""


class Raised(Message):
    kinds: Texts  # the exception's class, then those it inherits from
    message: Text
    cell: int | None = None
    line: int | None = None
    obstacle: Text = ""  # what the student's machine has and the grader lacks, if that is the cause
    missing: Text = ""  # as `CellError.missing`


class Refused(Message):
    why: Literal["undefined", "too_large", "forbidden"]
    name: Text = ""


class Callback(Message):
    """The student's code calls a function that the check passed to it."""

    function: int
    arguments: Packed


Reply = Value | Raised | Refused
OnCallback = Callable[[Callback], Packed]


class Link(Protocol):
    """A way to a notebook's names: across the boundary, or in this very process."""

    def ask(self, request: Read | Call, on_callback: OnCallback) -> Reply: ...


class Stopped(Exception):
    """The student's code hit a limit or died. The text completes "It ..."."""

    def __init__(self, why: Literal["timeout", "limit", "crashed"], text: str) -> None:
        super().__init__(text)
        self.why = why
