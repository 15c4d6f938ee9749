"""What a student reads of a failed check that drew its inputs.

The whole class is scored on the same inputs, so nothing that came from them may be shown: no
message, value or exception text. The check is run again on other inputs, and that failure is shown.
"""

import builtins
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from autograder.checks import general_hints, plots, samples
from autograder.checks.nb_fixture import NoValue, StudentError
from autograder.checks.plot_example import with_pictures
from autograder.checks.shown import quoted
from autograder.checks.suite import Suite, Trial
from autograder.checks.verdicts import BrokenCheck, verdict
from autograder.grading.reference import Reference
from autograder.model.records import CheckResult, Failure, FailureKind
from autograder.sandbox.host.check_link import CheckLink
from autograder.sandbox.host.session import Session
from autograder.sandbox.messages import SandboxError

DRAWS = 4  # for one check, before no input is shown
NOT_SHOWN = "The inputs that decide the points are not shown."
GENERAL_HINTS = {*general_hints.HINTS.values(), *plots.HINTS.values(), *samples.HINTS.values()}


class Examples:
    """Makes one notebook's further draws. Use it only once every score is settled."""

    def __init__(
        self,
        suite: Suite,
        reference: Reference,
        session: Session,
        seed: Callable[[int], int],
        *,
        of_known: bool = True,
    ) -> None:
        """`seed` gives each draw's seed. Without `of_known`, a known wrong answer gets no draw."""
        self._of_known = of_known
        self._suite = suite
        self._reference = reference
        self._link = CheckLink(session)
        self._seed = seed
        self._deadline = time.monotonic() + session.limits.notebook_seconds

    def fit_to_show(
        self, trials: Sequence[Trial], results: Sequence[CheckResult], *, can_redraw: bool
    ) -> list[CheckResult]:
        """`can_redraw` says that the notebook still holds the answer that was scored."""
        return [
            replace(result, failure=self._shown(trial, result.failure, can_redraw))
            if result.failure and not trial.check.secret
            else result
            for trial, result in zip(trials, results, strict=True)
        ]

    def _shown(self, scored: Trial, failure: Failure, can_redraw: bool) -> Failure:
        if not _has_secret_inputs(scored):
            return with_pictures(failure, scored)
        if isinstance(scored.error, NoValue):
            return replace(failure, example=None)
        question = scored.check.question
        is_known = failure.hint and failure.hint == self._reference.hint(question, failure.mistake)
        can_redraw = can_redraw and (self._of_known or not is_known)
        shown = (can_redraw and self._redrawn(scored)) or _without_inputs(scored, failure)
        if is_known:
            shown = shown.recognised_as(failure.mistake, failure.hint)
        hint = shown.hint or self._reference.hint(question, shown.mistake)
        return replace(shown, hint=hint, staff=failure.staff)

    def _redrawn(self, scored: Trial) -> Failure | None:
        for number in range(DRAWS):
            # After a stop the notebook may have to be replayed, which an example is not worth.
            if self._link.stop or time.monotonic() > self._deadline:
                break
            with suppress(BrokenCheck, SandboxError):
                trial = self._suite.try_check(
                    scored.check, self._link.for_check, self._seed(number), self._reference.solution
                )
                # An error that scoring did not meet may be the doing of a later cell.
                if trial.error and _raised(trial) in (_raised(scored), "") and not self._link.stop:
                    failure = None if isinstance(trial.error, NoValue) else verdict(trial).failure
                    return failure and with_pictures(failure, trial)
        return None


def _has_secret_inputs(trial: Trial) -> bool:
    return bool(trial.check.hidden and trial.conversation and trial.conversation.drew_inputs)


def _raised(trial: Trial) -> str:
    return trial.error.mistake if isinstance(trial.error, StudentError) else ""


def _without_inputs(scored: Trial, failure: Failure) -> Failure:
    assert scored.conversation
    seen = scored.conversation.seen
    # What follows the first name can come from an input, as an attribute's name can.
    root = seen[-1].root if seen else ""
    name = quoted(root) if root else "Your answer"
    if isinstance(scored.error, StudentError):
        # The notebook names its own exceptions, and may name one after an input.
        kind = next((k for k in scored.error.reply.kinds if k in vars(builtins)), "Exception")
        message = f"{name} raised `{kind}`. {NOT_SHOWN}"
        raised = Failure(message, scored.error.hint, f"raised:{kind}", cell=failure.cell, name=root)
        return replace(raised, kind=FailureKind.RAISED, exception=kind)
    message = f"{name} did not give the right result. {NOT_SHOWN}"
    if failure.hint and failure.hint not in GENERAL_HINTS:
        return Failure(message, name=root)
    return Failure(message, failure.hint, failure.mistake, kind=failure.kind, name=root)
