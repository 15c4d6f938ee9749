"""From what a check raised to the record that a student reads. Pytest's text is for staff only."""

import traceback
from collections.abc import Sequence

import pytest

from autograder.checks.counterexample import counterexample
from autograder.checks.general_hints import HINTS
from autograder.checks.kinds import is_other_form, missing_method, wrong_kind
from autograder.checks.nb_fixture import Conversation
from autograder.checks.observed import Mismatch, Observation, Opaque
from autograder.checks.pytest_internals import did_not_raise, is_no_exception
from autograder.checks.remote import is_remote
from autograder.checks.secret_files import without_values
from autograder.checks.shown import quoted
from autograder.checks.student_errors import StudentError
from autograder.checks.suite import Trial
from autograder.model.names import without_addresses
from autograder.model.records import CheckResult, Failure

MAX_STAFF_TEXT = 2000


class BrokenCheck(Exception):
    """The check gave no verdict, so the grade is held."""


def verdict(trial: Trial, right: Sequence[Observation] | None = None) -> CheckResult:
    """`right` is what the check saw of the solution. A student's own run has none."""
    check = trial.check
    if trial.conversation is None:
        return CheckResult(check.name, check.title, check.points, "skipped", check.hidden)
    if trial.error is None:
        return CheckResult(check.name, check.title, check.points, "passed", check.hidden)
    failure = _failure(trial, trial.error, trial.conversation.seen, right)
    if check.secret:
        raised = trial.error.reply.kinds if isinstance(trial.error, StudentError) else ()
        failure = without_values(failure, check.item.path, raised)
    return CheckResult(check.name, check.title, check.points, "failed", check.hidden, failure)


def staff_text(trial: Trial, error: BaseException) -> str:
    frames = traceback.walk_tb(error.__traceback__)
    path = str(trial.check.item.path)
    lines = [line for frame, line in frames if frame.f_code.co_filename == path]
    place = f"{trial.check.place}, line {lines[-1]}" if lines else trial.check.place
    if trial.check.secret:  # even the name of the notebook's exception may come from the data
        kind = "StudentError" if isinstance(error, StudentError) else type(error).__name__
        return f"{place}: {kind}. It uses hidden data, so run it with `pytest` to see the values."
    text = f"{place}: {type(error).__name__}: {error}"
    text = without_addresses(text)  # so that equal work gives an equal run
    return text[:MAX_STAFF_TEXT].encode(errors="replace").decode()


def _failure(
    trial: Trial, error: BaseException, seen: list[Observation], right: Sequence[Observation] | None
) -> Failure:
    if isinstance(error, RuntimeError) and isinstance(error.__cause__, StudentError):
        error = error.__cause__  # a generator wraps a StopIteration so
    if isinstance(error, Mismatch):
        mismatch = error
    elif isinstance(error, AssertionError | pytest.fail.Exception):
        mismatch = _unexplained(error, seen)
    elif unfit := _unfit_value(error, seen) or wrong_kind(error, seen, right):
        mismatch = unfit
    elif trial.conversation and (tripped := _tripped(error, trial.conversation, right)):
        mismatch = tripped
    else:
        raise BrokenCheck(staff_text(trial, error)) from error
    raised = error.reply if isinstance(error, StudentError) else None
    if seen and (about := mismatch.about or seen[-1]).does_nothing:
        message = f"{quoted(about.name)} looks untouched: its body does nothing."
        mismatch = Mismatch(message, mistake="placeholder", hint=HINTS["untouched"]).of(about)
    return Failure(
        mismatch.message,
        mismatch.hint,
        mismatch.mistake,
        counterexample(seen, mismatch) if seen else None,
        raised.cell if raised else None,
        raised.line if raised else None,
        staff=staff_text(trial, error),
        kind=mismatch.kind,
        name=(mismatch.about or seen[-1]).root if seen else "",
        exception=next(iter(raised.kinds), "Exception") if raised else "",
        missing=raised.missing if raised else "",
        called=mismatch.called,
    )


def _unexplained(error: BaseException, seen: list[Observation]) -> Mismatch:
    """A plain `assert` or `raises`, whose own words may hold the answer."""
    if not seen:
        return Mismatch("This check did not pass.")
    name = quoted(seen[-1].name)
    if did_not_raise(error):
        return Mismatch(f"{name} should have raised an error here.")
    if seen[-1].changed:
        return Mismatch(f"This check did not pass after {name} changed what it was given.")
    if seen[-1].heard:
        return Mismatch(f"{name} did not print or give the right result.")
    if seen[-1].operation in ("source", "signature"):
        return Mismatch(f"{name} is not written as this check expects.")
    if seen[-1].operation == "eq" and seen[-1].value is False:
        return Mismatch(
            "Two values that should be equal are not. Check the steps that made them, and that "
            f"{quoted(type(seen[-1].subject).__name__)} has a right `__eq__`."
        )
    if seen[-1].args is None:
        return Mismatch(f"{name} is not what this check expects.")
    return Mismatch(f"{name} did not give the right result.")


def _unfit_value(error: BaseException, seen: list[Observation]) -> Mismatch | None:
    """The check tripped over a value that cannot be a right answer in any form."""
    last = seen[-1] if seen else None
    if last is None or not isinstance(error, TypeError | AttributeError | ValueError):
        return None
    name = quoted(last.name)
    not_callable = "object is not callable" in str(error)
    wanted_function = not_callable or getattr(error, "name", "") in ("draw", "without")
    wrong_type = (
        last.value.type_name if isinstance(last.value, Opaque) else type(last.value).__name__
    )
    if last.args is None and wanted_function and not callable(last.value):
        message = f"{name} should be a function, but it is of type {quoted(wrong_type)}."
        return Mismatch(message, mistake="not_a_function")
    if (
        last.args is None
        and "() arg 2 must be a" in str(error)
        and not isinstance(last.value, type)
    ):
        message = f"{name} should be a class, but it is of type {quoted(wrong_type)}."
        return Mismatch(message, mistake="wrong_type")
    if last.value is None and not last.raised and "None" in str(error):
        return Mismatch(f"{name} {'is' if last.args is None else 'returned'} `None`.")
    return None


def _tripped(
    error: BaseException, conversation: Conversation, right: Sequence[Observation] | None
) -> Mismatch | None:
    """The check broke on an object, a file or a changed argument, unlike on the solution's."""
    seen = conversation.seen
    if not seen or not isinstance(error, Exception) or isinstance(error, MemoryError | ImportError):
        return None
    objects = {each.name for each in right or () if is_remote(each.value)}
    lacks_object = any(each.name in objects and not is_remote(each.value) for each in seen)
    if isinstance(error, AttributeError) and is_other_form(error, seen) and not lacks_object:
        return None
    is_unsupported = isinstance(error, TypeError) and conversation.stand_ins.has_objects
    beyond_data = (
        lacks_object
        or is_remote(seen[-1].value)
        or any(each.beyond_data for each in (*seen, *(right or ())))
    )
    # A student's own run cannot tell, and a slip in the check itself is mostly a NameError.
    if not (is_unsupported or beyond_data) or (right is None and isinstance(error, NameError)):
        return None
    name = quoted(seen[-1].name)
    if is_no_exception(error) and seen[-1].args is None:
        return Mismatch(f"{name} is not an exception class. Derive it from `Exception`.")
    if isinstance(error, FileNotFoundError):
        return Mismatch(f"After {name}, a file that this check expects is not there.")
    if isinstance(error, StopIteration):
        return Mismatch(f"{name} ran out of items too soon.")
    if is_unsupported and (lacking := missing_method(error, seen)):
        return Mismatch(lacking, mistake="wrong_type")
    return Mismatch(f"This check could not go on with what {name} gave.")
