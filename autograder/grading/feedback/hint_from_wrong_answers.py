"""Gives a failure the hint of a known wrong answer that behaves just as the student's did."""

import ast
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache
from typing import Any

import numpy as np
from msgspec.structs import replace

from autograder.checks.arrays import read_numbers
from autograder.checks.general_hints import HINTS
from autograder.checks.nb_fixture import Exchange
from autograder.checks.observed import Mismatch, Observation, Opaque
from autograder.checks.plots import Plot
from autograder.checks.shown import is_pandas
from autograder.checks.suite import Trial
from autograder.grading.reference import Reference, WrongAnswer
from autograder.model.records import STOPPED, CellError, CheckResult, FailureKind
from autograder.notebooks.code import parse
from autograder.notebooks.plot_cells import PREFIX
from autograder.probe.link import Call, Effects, Raised, Read, Refused, Reply, Value
from autograder.probe.wire import Malformed, unpack

HOLDERS = (list, tuple, dict, set)


def diagnosed(
    reference: Reference,
    trials: Sequence[Trial],
    results: Sequence[CheckResult],
    cell_error: CellError | None,
    code: str,
    solution: str,
) -> list[CheckResult]:
    """`code` is the student's answer, and `cell_error` is what stopped the cell that holds it."""
    question = trials[0].check.question
    failures = [result.failure for result in results if result.failure]
    # A check names a known wrong answer by giving its id and no hint.
    for failure in failures:
        if not failure.hint and (hint := reference.hint(question, failure.mistake)):
            results = [_with_hint(reference, question, result) for result in results]
            # It goes with the first failure of the same name, of which alone it speaks.
            names = [result.failure and result.failure.name for result in results]
            first = names.index(failure.name)
            return _naming(failure.mistake, hint, results, first.__eq__)
    if not failures or any(failure.kind in STOPPED for failure in failures):
        hung = [bool(r.failure and r.failure.kind == FailureKind.TIMEOUT) for r in results]
        return _naming("timeout", HINTS["timeout"], results, hung.__getitem__)
    error = (cell_error.kind, cell_error.message) if cell_error else None
    # The failing checks tell answers apart soonest.
    ordered = sorted((trial for trial in trials if trial.conversation), key=lambda t: t.passed)
    is_telling = _are_telling([trial for trial in ordered if not trial.passed])
    ours = set() if is_telling else _ingredients(code)
    for wrong in reference.wrong_answers(question):
        if wrong.error != error and (wrong.error or _never_answered(results)):
            continue
        if not is_telling and not _is_written_alike(ours, wrong.known.source, solution):
            continue
        # A reply that it has given before may spare it a run.
        new = {trial.check for trial in ordered if not wrong.has_met(trial)}
        if all(_alike(wrong, t) for t in sorted(ordered, key=lambda t: t.check in new)):
            name = wrong.known.name
            return _naming(name, reference.hint(question, name), results, lambda _: True)
    return list(results)


def _with_hint(reference: Reference, question: str, result: CheckResult) -> CheckResult:
    if result.failure is None or result.failure.hint:
        return result
    hint = reference.hint(question, result.failure.mistake)
    return replace(result, failure=replace(result.failure, hint=hint))


def _naming(
    mistake: str, hint: str, results: Sequence[CheckResult], applies: Callable[[int], bool]
) -> list[CheckResult]:
    return [
        replace(result, failure=result.failure.recognised_as(mistake, hint))
        if result.failure and applies(position)
        else result
        for position, result in enumerate(results)
    ]


def _never_answered(results: Sequence[CheckResult]) -> bool:
    return any(
        result.failure and result.failure.kind == FailureKind.NOT_DEFINED for result in results
    )


def _are_telling(failed: Sequence[Trial]) -> bool:
    """Many mistakes end in one error, one constant or `None`. Few agree on richer results."""
    seen = [trial.conversation.seen for trial in failed if trial.conversation]
    answered = [each for each in seen if each and not each[-1].raised]
    if any(_is_rich(each[-1]) for each in answered):
        return True
    calls = [one for each in answered for one in each if one.args is not None and not one.drawn]
    return len({(_text(call.value), call.changed, call.heard) for call in calls}) > 1


def _is_rich(seen: Observation) -> bool:
    if seen.drawn:
        return bool(seen.value and seen.value.panels)
    if (numbers := _numbers(seen.value)) is None:
        return is_pandas(seen.value) or (isinstance(seen.value, HOLDERS) and len(seen.value) > 1)
    numbers = np.unique(numbers[np.isfinite(numbers)])
    return numbers.size > 1 or bool((np.abs(numbers - numbers.round(1)) > 1e-9).any())


def _is_written_alike(ours: set[str], wrong: str, solution: str) -> bool:
    """Whether these ingredients hold all that sets the wrong answer apart from the solution."""
    theirs = _authors_ingredients(wrong)
    apart = theirs - _authors_ingredients(solution)
    return (apart or theirs) <= ours if theirs else not ours


def _ingredients(source: str) -> set[str]:
    """The functions that the code calls, and its operators."""
    found = set()
    for node in ast.walk(parse(source) or ast.Pass()):
        match node:
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
                found.add(name)
            case ast.operator() | ast.cmpop():
                found.add(type(node).__name__)
    return found


_authors_ingredients = cache(_ingredients)


def _alike(wrong: WrongAnswer, trial: Trial) -> bool:
    assert trial.conversation
    try:
        with closing(wrong.replies(trial)) as replies:
            return all(map(_same_reply, trial.conversation.exchanges, replies))
    except (Mismatch, Malformed):
        return False


def _same_reply(student: Exchange, known: Reply) -> bool:
    match student.reply, known:
        case Refused() as theirs, Refused() as ours:
            return theirs == ours
        case Raised() as theirs, Raised() as ours:
            return (theirs.kinds[:1], theirs.message) == (ours.kinds[:1], ours.message)
        case Value() as theirs, Value() as ours:
            asked = student.request
            is_plot = isinstance(asked, Read) and asked.name.startswith(PREFIX)
            is_plot |= isinstance(asked, Call) and asked.draw
            if theirs == ours and not is_plot:
                return True
            a, b = (unpack(reply.value, lambda *_: Opaque("")) for reply in (theirs, ours))
            if is_plot:
                return Plot(a).same_as(Plot(b))
            return (
                _same_value(a, b)
                and (a is not None or bool(theirs.printed) == bool(ours.printed))
                and _same_effects(theirs.effects or Effects(), ours.effects or Effects(), a)
            )
    return False


def _same_effects(theirs: Effects, ours: Effects, result: object) -> bool:
    if (theirs.out, theirs.files) != (ours.out, ours.files):
        return False
    if not ours.changed and result is not None:
        return True  # working in place on the way to the same result is the same mistake
    a, b = (
        [new for _, new in unpack(each.changed, lambda *_: Opaque(""))] if each.changed else []
        for each in (theirs, ours)
    )
    return _same_value(a, b)


def _same_value(a: Any, b: Any) -> bool:
    x, y = _numbers(a), _numbers(b)
    if x is not None and y is not None:
        scale = np.abs(y[np.isfinite(y)]).max(initial=0)
        with np.errstate(all="ignore"):
            return x.shape == y.shape and np.allclose(x, y, 1e-5, 1e-9 * scale, equal_nan=True)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_same_value, a, b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same_value(a[key], b[key]) for key in a)
    return _text(a) == _text(b)


def _text(value: object) -> str:
    return repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)


def _numbers(value: Any) -> np.ndarray | None:
    numbers = read_numbers(value)
    return None if numbers is None else np.squeeze(numbers)
