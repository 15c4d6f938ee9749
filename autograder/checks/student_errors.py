"""The exceptions that a check meets when the notebook gives no value."""

import builtins
from pathlib import Path
from typing import Any

from autograder.checks.general_hints import HINTS, explain_error
from autograder.checks.observed import Mismatch, Observation
from autograder.checks.shown import quoted, quoted_error
from autograder.model.records import FailureKind
from autograder.probe.link import Call, Raised, Read, Refused
from autograder.probe.unfinished import near_name


class StudentError(Mismatch):
    """The student's code raised. It is also of the type that was raised."""

    reply: Raised

    # Some built-in types print only their own fields, which `raises(match=...)` must not get.
    def __str__(self) -> str:
        return self.message if not hasattr(self, "reply") else self.reply.message

    @staticmethod
    def blank(kind: Any) -> "StudentError":
        # Only the built-in type that the class is laid out as can make one, as for an OSError.
        layout = kind
        while layout.__flags__ & DEFINED_IN_PYTHON:
            layout = layout.__base__
        error: StudentError = layout.__new__(kind)
        error.message = error.hint = error.mistake = error.expected = ""
        error.kind = FailureKind.RAISED
        return error


class NoValue(Mismatch):
    """The notebook gave nothing to judge. The message is ours, and quotes no input or result."""


class CannotCross(BaseException):
    """The check asks what cannot be done. No `pytest.raises(Exception)` takes it for an answer."""


DEFINED_IN_PYTHON = 1 << 9  # a class's flag


def error_bases(kind: type) -> tuple[type, ...]:
    """What a stand-in for an exception of this class may inherit from."""
    is_plain = issubclass(kind, Exception) and not issubclass(kind, BaseExceptionGroup)
    return (kind,) if is_plain and kind not in (Exception, AssertionError, StopIteration) else ()


def builtin_error(reply: Raised, check_file: Path | None, args: object) -> StudentError:
    candidates = (getattr(builtins, kind, None) for kind in reply.kinds)
    kind = next(
        (k for k in candidates if isinstance(k, type) and issubclass(k, Exception)), Exception
    )
    bases = error_bases(kind)
    # It would quietly end a `map` in the check, which then passes. Few checks mean to catch it.
    if kind is StopIteration and check_file and b"StopIteration" in check_file.read_bytes():
        bases = (kind,)
    error = StudentError.blank(type("StudentError", (StudentError, *bases), {}))
    if type(args) is tuple:
        error.args = args
        if isinstance(error, StopIteration) and args:
            error.value = args[0]
    return error


def explained(error: StudentError, seen: Observation, reply: Raised) -> StudentError:
    words = "" if seen.compares else reply.message  # they may quote what it was compared with
    error.message = f"{quoted(seen.name)} raised {quoted_error(seen.raised, words)}."
    error.mistake = f"raised:{seen.raised}"
    # A KeyError's message is only the key, which may be any words.
    error.hint = HINTS["missing_key"] if seen.raised == "KeyError" else explain_error(reply.message)
    error.reply = reply
    return error


def is_caught_by_accident(error: BaseException | None, expected: tuple[type, ...]) -> bool:
    """Whether `pytest.raises` would take it only because every `Mismatch` is an AssertionError."""
    if isinstance(error, NoValue):
        return all(issubclass(AssertionError, kind) for kind in expected if isinstance(error, kind))
    if isinstance(error, StudentError) and hasattr(error, "reply"):
        matching = {kind for kind in expected if isinstance(error, kind)}
        return matching == {AssertionError} and "AssertionError" not in error.reply.kinds
    return False


def refusal(name: str, reply: Refused, request: Read | Call) -> NoValue:
    if reply.why == "undefined":
        message = f"{name} is not defined."
        # The notebook chose the name, so it is shown only if it is indeed near.
        if isinstance(request, Read) and (near := near_name(request.name, [reply.name])):
            message += f" The notebook does define {quoted(near)}: is that a misspelling of it?"
        return NoValue(message, mistake="not_defined")
    if reply.why == "forbidden" and isinstance(request, Call) and reply.name in request.forbidden:
        message = f"{name} calls `{reply.name}`, which this question does not allow."
        refused = NoValue(message, mistake=f"calls_{reply.name}")
        refused.kind, refused.called = FailureKind.FORBIDDEN_CALL, reply.name
        return refused
    return too_large(name)


def too_large(name: str) -> NoValue:
    return NoValue(f"{name} gives a value that is far too large to check.", mistake="too_large")
