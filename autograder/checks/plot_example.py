"""Adds pictures to the counterexample of a plot. Only a failure that will be shown gets them."""

from contextlib import suppress

from msgspec.structs import replace

from autograder.checks.observed import Mismatch
from autograder.checks.plots import Plot
from autograder.checks.sketch import sketch
from autograder.checks.suite import Trial
from autograder.checks.wanted_plot import wanted_panels
from autograder.model.records import Failure


def with_pictures(failure: Failure, trial: Trial) -> Failure:
    """`trial` is the one that the failure's example came from."""
    if not failure.example or not trial.conversation or trial.check.secret:
        return failure
    last = trial.conversation.seen[-1]
    if not isinstance(last.value, Plot):
        return failure
    yours = expected = ""
    # The check's own functions meet new values here. A picture is never worth a held grade.
    with suppress(Exception):
        yours = sketch(last.value.panels)
        # Beside its inputs the right plot teaches. One that has none would be given away.
        if isinstance(trial.error, Mismatch) and last.given:
            expected = sketch(wanted_panels(trial.error.aims, last.value.panels))
    return replace(
        failure, example=replace(failure.example, yours_svg=yours, expected_svg=expected)
    )
