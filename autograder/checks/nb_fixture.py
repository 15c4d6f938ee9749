"""The `nb` fixture: a notebook's names as a check sees them, wherever the notebook runs."""

import builtins
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from autograder.checks.general_hints import explain_error
from autograder.checks.observed import Mismatch, Observation, Opaque
from autograder.checks.plots import Plot
from autograder.checks.shown import quoted
from autograder.model.records import FailureKind
from autograder.probe.link import Call, Callback, Link, Raised, Read, Refused, Reply, Stopped, Value
from autograder.probe.wire import Malformed, Packed, pack, unpack


class StudentError(Mismatch):
    """The student's code raised. It is also of the built-in type that was raised."""

    reply: Raised


class NoValue(Mismatch):
    """The notebook gave nothing to judge. The message is ours, and quotes no input or result."""


class Exchange(NamedTuple):
    request: Read | Call
    reply: Reply


@dataclass
class Conversation:
    """All that one check asks of a notebook, kept so a known answer can be asked the same."""

    link: Link
    stalled: dict[str, Mismatch] = field(default_factory=dict)  # shared by a question's checks
    seen: list[Observation] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)
    drew_inputs: bool = False  # so what it saw may not be shown if it decided the points
    check_file: Path | None = None
    _callbacks: list[Callable[..., object]] = field(default_factory=list)

    def read(self, name: str, owner: "Remote | None" = None) -> Any:
        if owner is None:
            return self._ask(Read(name, opening=not self.seen), Observation(name))
        return self._ask(Read(name, owner._handle), Observation(f"{owner._name}.{name}"))

    def call(self, function: "RemoteFunction", args: Any, kwargs: Any, *, draw: bool) -> Any:
        if function._name in self.stalled:
            raise self.stalled[function._name]
        arguments = pack((args, kwargs), self._keep)
        request = Call(function._handle, arguments, function._forbidden, draw)
        # Its own copy, as the check may go on to change what it passed.
        args, kwargs = unpack(arguments, lambda _, type_name, __: Opaque(type_name))
        return self._ask(request, Observation(function._name, None, args, kwargs, drawn=draw))

    @property
    def passed_functions(self) -> bool:
        return bool(self._callbacks)

    def answer_callback(self, callback: Callback) -> Packed:
        try:
            args, kwargs = self._unpack(callback.arguments, "an argument")
            return pack(self._callbacks[-1 - callback.function](*args, **kwargs), self._keep)
        except Exception as error:
            raise Mismatch(
                "Your code called the function it was given with unfit arguments."
            ) from error

    def _ask(self, request: Read | Call, seen: Observation) -> Any:
        self.seen.append(seen)
        name = quoted(seen.name)
        try:
            reply = self.link.ask(request, self.answer_callback)
        except Stopped as stop:
            mistake = "crashed" if stop.why == "crashed" else "timeout"
            failure = NoValue(f"{name} {stop}.", mistake=mistake)
            if stop.why != "crashed":
                self.stalled[seen.name] = failure
            raise failure from None
        self.exchanges.append(Exchange(request, reply))
        if isinstance(reply, Raised):
            seen.raised = reply.kinds[0] if reply.kinds else "Exception"
            raise _student_error(seen, reply, self.check_file)
        if isinstance(reply, Refused):
            raise _refusal(name, reply, request)
        return self._value(reply, seen)

    def _value(self, reply: Value, seen: Observation) -> Any:
        called = seen.args is not None
        value = self._unpack(reply.value, f"{seen.name}(...)" if called else seen.name)
        seen.printed = reply.printed
        seen.value = Plot(value) if seen.drawn else value
        if value is ...:
            left = "returns" if called else "is"
            raise NoValue(f"{quoted(seen.name)} still {left} `...`.", mistake="placeholder")
        return seen.value

    def _unpack(self, packed: Packed, name: str) -> Any:
        def restore(handle: int, type_name: str, is_callable: bool) -> Remote:
            return (RemoteFunction if is_callable else Remote)(type_name, self, handle, name)

        try:
            return unpack(packed, restore)
        except Malformed as error:
            message = f"{quoted(name)} could not be read as a value."
            raise Mismatch(message, mistake="crashed") from error

    def _keep(self, value: object) -> int:
        if isinstance(value, Remote):
            return value._handle
        if not callable(value):
            raise TypeError(f"a {type(value).__name__} cannot be passed to a notebook's function")
        self._callbacks.append(value)
        return -len(self._callbacks)


class NotebookNames:
    def __init__(self, conversation: Conversation) -> None:
        self.__conversation = conversation

    def __repr__(self) -> str:
        return "nb"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.__conversation.read(name)


@dataclass(frozen=True, repr=False, eq=False)
class Remote(Opaque):
    _conversation: Conversation
    _handle: int
    _name: str

    def __getattr__(self, name: str) -> Any:
        # numpy, pandas and pytest probe objects for private names.
        if name.startswith("_"):
            raise AttributeError(name)
        return self._conversation.read(name, self)


@dataclass(frozen=True, repr=False, eq=False)
class RemoteFunction(Remote):
    _forbidden: tuple[str, ...] = ()

    def __call__(self, *args: object, **kwargs: object) -> Any:
        return self._conversation.call(self, args, kwargs, draw=False)

    def draw(self, *args: object, **kwargs: object) -> Plot:
        """Calls the function, and gives all that it drew."""
        plot: Plot = self._conversation.call(self, args, kwargs, draw=True)
        return plot

    def without(self, *names: str) -> "RemoteFunction":
        """The same function, but a call fails if a library function with such a name runs."""
        return replace(self, _forbidden=names)


def _student_error(seen: Observation, reply: Raised, check_file: Path | None) -> StudentError:
    candidates = (getattr(builtins, kind, None) for kind in reply.kinds)
    bases = [k for k in candidates if isinstance(k, type) and issubclass(k, Exception)][:1]
    if bases in ([Exception], [AssertionError], [ExceptionGroup]):
        bases = []
    # It would quietly end a `map` in the check, which then passes. Few checks mean to catch it.
    if bases == [StopIteration] and not (
        check_file and b"StopIteration" in check_file.read_bytes()
    ):
        bases = []
    text = f"{seen.raised}: {reply.message}".removesuffix(": ").rstrip().removesuffix(".")
    # Some built-in types print only their own fields, which `raises(match=...)` must not get.
    kind = type("StudentError", (StudentError, *bases), {"__str__": lambda _: reply.message})
    # Only the built-in type that the class is laid out as can make one, as for an OSError.
    layout: Any = kind.__base__
    error: StudentError = layout.__new__(kind)
    error.message = f"{quoted(seen.name)} raised {quoted(text)}."
    error.mistake = f"raised:{seen.raised}"
    error.kind = FailureKind.RAISED
    error.hint = explain_error(reply.message)
    error.expected = ""
    error.reply = reply
    return error


def _refusal(name: str, reply: Refused, request: Read | Call) -> NoValue:
    if reply.why == "undefined":
        return NoValue(f"{name} is not defined.", mistake="not_defined")
    if reply.why == "forbidden" and isinstance(request, Call) and reply.name in request.forbidden:
        message = f"{name} calls `{reply.name}`, which this question does not allow."
        refusal = NoValue(message, mistake=f"calls_{reply.name}")
        refusal.kind, refusal.called = FailureKind.FORBIDDEN_CALL, reply.name
        return refusal
    return NoValue(f"{name} gives a value that is far too large to check.", mistake="too_large")
