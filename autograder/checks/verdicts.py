"""From what a check raised to the record that a student reads. Pytest's text is for staff only."""

import re
import traceback
from collections.abc import Sequence

import pytest

from autograder.checks.kinds import wrong_kind
from autograder.checks.nb_fixture import Remote, StudentError
from autograder.checks.observed import Mismatch, Observation
from autograder.checks.pytest_internals import did_not_raise
from autograder.checks.shown import is_pandas, quoted, show
from autograder.checks.suite import Trial
from autograder.model.records import CheckResult, Counterexample, Failure, FailureKind

MAX_STAFF_TEXT = 2000
UNFINISHED = (FailureKind.TIMEOUT, FailureKind.CRASHED, FailureKind.FORBIDDEN_CALL)


class BrokenCheck(Exception):
    """The check gave no verdict, so the grade is held."""


def verdict(trial: Trial, right: Sequence[Observation] | None = None) -> CheckResult:
    """`right` is what the check saw of the solution. A student's own run has none."""
    check = trial.check
    if trial.conversation is None:
        return CheckResult(check.item.name, check.title, check.points, "skipped", check.hidden)
    if trial.error is None:
        return CheckResult(check.item.name, check.title, check.points, "passed", check.hidden)
    failure = _failure(trial, trial.error, trial.conversation.seen, right)
    return CheckResult(check.item.name, check.title, check.points, "failed", check.hidden, failure)


def staff_text(trial: Trial, error: BaseException) -> str:
    frames = traceback.walk_tb(error.__traceback__)
    path = str(trial.check.item.path)
    lines = [line for frame, line in frames if frame.f_code.co_filename == path]
    place = f"{trial.check.place}, line {lines[-1]}" if lines else trial.check.place
    text = f"{place}: {type(error).__name__}: {error}"
    text = re.sub(r" at 0x[0-9a-f]+", "", text)  # so that equal work gives an equal run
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
    else:
        raise BrokenCheck(staff_text(trial, error)) from error
    raised = error.reply if isinstance(error, StudentError) else None
    return Failure(
        mismatch.message,
        mismatch.hint,
        mismatch.mistake,
        _counterexample(seen[-1], mismatch) if seen else None,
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
        last.value.type_name if isinstance(last.value, Remote) else type(last.value).__name__
    )
    if last.args is None and wanted_function and not callable(last.value):
        message = f"{name} should be a function, but it is of type {quoted(wrong_type)}."
        return Mismatch(message, mistake="not_a_function")
    if last.value is None and not last.raised and "None" in str(error):
        return Mismatch(f"{name} {'is' if last.args is None else 'returned'} `None`.")
    return None


def _counterexample(last: Observation, mismatch: Mismatch) -> Counterexample | None:
    if last.args is None:
        return None
    tables: list[str] = []

    def inline(value: object) -> str:
        """A table needs lines of its own, so it gets a name and follows the call."""
        if not is_pandas(value):
            return show(value)
        name = f"table{len(tables) + 1 if tables else ''}"
        tables.append(f"\n\nwhere {name} is\n{show(value)}")
        return name

    arguments = [*map(inline, last.args), *(f"{k}={inline(v)}" for k, v in last.kwargs.items())]
    call = f"{last.name}({', '.join(arguments)}){''.join(tables)}"
    unfinished = mismatch.kind in UNFINISHED
    yours = (
        f"raised {last.raised}" if last.raised else "no result" if unfinished else show(last.value)
    )
    return Counterexample(call, yours, mismatch.expected)
