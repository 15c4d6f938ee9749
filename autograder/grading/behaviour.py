"""What a failed answer did on the class's inputs, so that answers which did the same are grouped.

All of it comes from the trials that were scored. The failure that a student reads may come from
other inputs, which follow their notebook's text.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from autograder.checks import general_hints
from autograder.checks.drawn import Panel
from autograder.checks.observed import Mismatch, Observation
from autograder.checks.plots import Plot
from autograder.checks.remote import is_remote
from autograder.checks.shown import is_pandas, is_sparse, show
from autograder.checks.student_errors import StudentError
from autograder.checks.suite import Trial
from autograder.model.answer_groups import short_digest
from autograder.model.names import without_addresses
from autograder.model.records import Failure, FailureKind, QuestionResult

DIGITS = 4  # of the largest entry: far above rounding errors, so that few fall on a boundary
NOISE = 1e-11  # all that is smaller counts as 0
MOST_ITEMS = 200  # that are read of one container
MOST_IN_ALL = 5000  # that are read of one value, however it is nested
MOST_DEPTH = 4
LONGEST_IN_A_TITLE = 60
# These plot slips say where a picture is wrong, but not why.
VAGUE = {"wrong_lengths", "wrong_heights", "wrong_places", "other_categories", "other_points"}
# In an error's words: the names of the student's own variables and functions.
INCIDENTAL = re.compile(r"(?:name|variable) '\w+'|(?<![\w.<>])[\w.<>]+\(\)")
STOPS = {
    FailureKind.TIMEOUT: "does not finish",
    FailureKind.CRASHED: "crashes",
    FailureKind.TOO_LARGE: "gives far too large a value",
}


def with_behaviour(
    result: QuestionResult, trials: Sequence[Trial], known: Iterable[str]
) -> QuestionResult:
    """Leaves alone an answer whose mistake has a name, as that says more than its results do.

    `known` holds the ids of the question's known wrong answers.
    """
    failed = [trial for trial in trials if trial.error]
    if not failed or not result.failure or _is_named(result.failure, known):
        return result
    # The checks that passed fix the score. Later wrong results mostly follow from the first,
    # and would only split a group by accidents.
    did = [trial.passed for trial in trials], _did(failed[0])
    symptom = _symptom(failed[0])
    return replace(result, behaviour=f"{short_digest((did, symptom)):x}", symptom=symptom)


def _is_named(failure: Failure, known: Iterable[str]) -> bool:
    if failure.mistake in known or failure.kind == FailureKind.PLACEHOLDER:
        return True
    if failure.kind in (*STOPS, FailureKind.RAISED, FailureKind.WRONG_TYPE):
        return False
    return failure.mistake not in ("", *VAGUE, *general_hints.HINTS)


def _did(trial: Trial) -> object:
    """The check stopped at the first result that it refused, so those before it were right."""
    assert trial.conversation
    error = trial.error
    said = error.reply.message if isinstance(error, StudentError) else ""
    said = INCIDENTAL.sub("", without_addresses(said))
    kind = error.kind if isinstance(error, Mismatch) else FailureKind.WRONG
    seen = [
        (each.raised, _rounded(each.value), each.heard, _changes(each))
        for each in trial.conversation.seen
    ]
    return repr((kind, said, seen)).encode(errors="replace")


def _changes(seen: Observation) -> object:
    """What a function leaves in its arguments is its result only if it returns nothing."""
    return seen.changed if seen.value is None else bool(seen.changed)


def _rounded(value: object, depth: int = MOST_DEPTH, room: int = MOST_IN_ALL) -> object:
    """Equal for values that differ only by rounding errors, or in the types that hold them."""
    most = min(MOST_ITEMS, room)

    def each(items: Collection[object]) -> list[object]:
        return [_rounded(item, depth - 1, room // len(items)) for item in items]

    if is_remote(value) or not depth:
        return "object"  # a closer look would be a request to the notebook
    if isinstance(value, Plot):
        return [_drawn(panel) for panel in value.panels]
    if isinstance(value, np.ndarray | np.number | float | complex):
        array = np.asarray(value)
        if array.dtype.kind in "iufc":
            return _numbers(array)
        return _rounded(array.tolist(), depth - 1, room)
    if isinstance(value, list | tuple):
        return len(value), each(value[:most])
    if isinstance(value, Mapping):
        return sorted(map(repr, each([*value.items()][:most])))
    if isinstance(value, set | frozenset) and len(value) <= most:
        return sorted(map(repr, each(value)))
    if is_pandas(value):
        return _rounded(value.to_numpy(), depth, room)  # type: ignore[attr-defined]
    if isinstance(value, int) and not isinstance(value, bool) and abs(value) < 2**63:
        return _numbers(np.asarray(value))
    return without_addresses(value if isinstance(value, str) else show(value))


def _drawn(panel: Panel) -> object:
    """Bars are compared by their lengths alone, whatever their order, width and direction."""
    if panel.bar_groups:
        return _numbers(np.sort(np.concatenate([bars.lengths for bars in panel.bar_groups])))
    return [_numbers(array) for array in panel.arrays()]


def _numbers(array: np.ndarray) -> object:
    if array.dtype.kind == "c":
        return _numbers(array.real), _numbers(array.imag)
    values = array.astype(float)
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    power = 0
    if array.dtype.kind == "f":
        power = int(f"{largest:.{DIGITS - 1}e}".partition("e")[2]) + 1 - DIGITS
        values = np.round(values / 10.0**power) if largest > NOISE else np.round(values)
        values *= 10.0**power
    # Single precision drops what scaling adds to a whole number. Adding 0 drops a zero's sign.
    if largest < 2**23:
        values = values.astype(np.float32)
    return array.shape, short_digest(np.nan_to_num(values + 0, nan=-1.25e-20).tobytes())


def _symptom(trial: Trial) -> str:
    """The first wrong result, in a few words for staff."""
    assert trial.conversation
    error, seen = trial.error, trial.conversation.seen
    check = f"Fails “{trial.check.title}”"
    if not seen or trial.check.secret:
        return check
    last = (error.about if isinstance(error, Mismatch) else None) or seen[-1]
    outcome = _outcome(last, error)
    if call := _call(last):
        return f"{call} {outcome}" if outcome else f"{check} at {call}"
    return f"{check}: {outcome}" if outcome else check


def _outcome(last: Observation, error: BaseException | None) -> str:
    if isinstance(error, StudentError):
        return f"raises {last.raised[:LONGEST_IN_A_TITLE] or 'an error'}"
    if isinstance(error, Mismatch) and error.kind in STOPS:
        return STOPS[error.kind]
    if isinstance(error, Mismatch) and error.mistake in VAGUE:
        return f"draws {error.mistake.replace('_', ' ')}"
    told = []
    if not (last.raised or last.heard) and (value := _in_short(last.value)):
        told.append(f"{'is' if last.args is None else 'gives'} {value}")
    if last.changed:
        told.append("changes its arguments")
    return " and ".join(told)


def _call(last: Observation) -> str:
    if last.subject is not None or last.operation or last.drawn:
        return ""
    if last.args is None:
        return last.name
    given = [*map(_in_short, last.args)]
    given += [(text := _in_short(value)) and f"{key}={text}" for key, value in last.kwargs.items()]
    call = f"{last.name}({', '.join(given)})"
    return call if all(given) and len(call) <= LONGEST_IN_A_TITLE else ""


def _in_short(value: object) -> str:
    """Empty for what a title has no room for, or would spell in two ways within one group."""
    if is_remote(value) or is_sparse(value):
        return ""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return f"{value if not abs(value) <= NOISE else 0:.{DIGITS}g}"
    items = value if isinstance(value, list | tuple) else [value]
    if len(items) > LONGEST_IN_A_TITLE or not all(
        item is None or type(item) in (bool, int, str) for item in items
    ):
        return ""
    text = without_addresses(show(value))
    return text if len(text) <= LONGEST_IN_A_TITLE else ""
