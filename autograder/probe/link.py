"""What a check asks of a notebook, and what comes back. No reply is trusted."""

from collections.abc import Callable
from typing import Annotated, Literal, Protocol

from msgspec import Meta, Struct

from autograder.probe.wire import Packed

MAX_MESSAGE_LENGTH = 2000
MAX_NAME_LENGTH = 200
Text = Annotated[str, Meta(max_length=MAX_MESSAGE_LENGTH)]
Texts = Annotated[tuple[Text, ...], Meta(max_length=20)]
MAX_NAMES = 200
MAX_PRINTED = 100_000  # characters, in one call, where the check reads them
Name = Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]
Printed = Annotated[str, Meta(max_length=MAX_PRINTED)]


class Context(Struct, array_like=True):
    """What the check has changed or set up on its own side, which a request brings along."""

    changed: Packed | None = None  # shared objects
    files: dict[str, bytes | None] | None = None  # None if the check has no `tmp_path`
    folder: str | None = None  # the working folder, if that is within `tmp_path`
    patches: Packed | None = None  # each a module's name, an attribute and its value
    listens: bool = False  # it reads what is printed
    reaches_in: bool = False  # it passes or changes data that the notebook holds


class Class(Struct, array_like=True):
    handle: int
    name: Name
    module: Name
    parents: Annotated[tuple[int, ...], Meta(max_length=MAX_NAMES)]
    native: Name  # the built-in container or exception that it inherits from, or "object"
    names: Annotated[tuple[Name, ...], Meta(max_length=MAX_NAMES)]  # that it adds or overrides
    hashable: bool


class Effects(Struct, array_like=True):
    """What comes back besides a value."""

    classes: Annotated[tuple[Class, ...], Meta(max_length=1000)] = ()  # parents first
    typed: dict[int, int] = {}  # the class of each new handle
    changed: Packed | None = None
    released: tuple[int, ...] = ()  # shared objects that the notebook no longer holds
    files: dict[str, bytes | None] = {}
    out: Printed = ""
    err: Printed = ""


class Message(Struct, tag=True, array_like=True):
    """It travels as its class's name, followed by its fields in order."""


class Read(Message):
    name: str
    owner: int | None = None  # a handle, to read one of its attributes
    opening: bool = False  # the first request of a check, whose handles count from 0
    context: Context | None = None
    secret: bool = False  # the check has hidden data, of which the notebook may keep nothing


class Call(Message):
    function: int
    arguments: Packed
    forbidden: tuple[str, ...] = ()
    draw: bool = False
    operation: str = ""  # one of `OPERATIONS`, done to the arguments in place of a call
    handles: tuple[int, ...] = ()  # those among the arguments
    context: Context | None = None
    budget: int = 0  # if there is one, the call's steps are counted and given as its value


class CallbackResult(Message):
    value: Packed


class Value(Message):
    value: Packed
    printed: Text = ""
    effects: Effects | None = None
    identity: int | None = None  # of a variable that crosses as a copy
    parameters: Texts = ()  # of a function that was read, if a call may name them
    does_nothing: bool = False  # the function that was called has an empty body


class Raised(Message):
    kinds: Texts  # the exception's class, then those it inherits from
    message: Text
    cell: int | None = None
    line: int | None = None
    obstacle: Text = ""  # what the student's machine has and the grader lacks, if that is the cause
    missing: Text = ""  # as `CellError.missing`
    effects: Effects | None = None
    error: Packed | None = None  # its handle, or the arguments of a built-in exception
    printed: Text = ""


class Refused(Message):
    why: Literal["undefined", "too_large", "forbidden"]
    name: Text = ""


class Callback(Message):
    """The student's code calls a function that the check passed to it."""

    function: int
    arguments: Packed
    effects: Effects | None = None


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
