"""Tries edited code in the sandbox: many versions on the screen, and a few on the real checks."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial

from msgspec import msgpack

from autograder.checks.fixtures import seed_from
from autograder.checks.nb_fixture import Conversation
from autograder.checks.suite import Suite, Trial
from autograder.grading.reference import Reference
from autograder.grading.repair.answer import Answer
from autograder.model.records import CellError
from autograder.notebooks.code import Segment
from autograder.probe.link import Stopped
from autograder.probe.screening import Batch, Screened
from autograder.sandbox.host.check_link import CheckLink
from autograder.sandbox.host.scratch import Scratch
from autograder.sandbox.host.session import Session

SECONDS = 2  # for work that no count of steps bounds
MOST_OVERRUNS = 2
SCREEN = "_autograder_screen"
START_SCREEN = f"""\
from autograder.probe.screening import Screen as {SCREEN}
{SCREEN} = {SCREEN}(globals()).answer
"""


class Judge:
    def __init__(
        self,
        suite: Suite,
        reference: Reference,
        session: Session,
        answer: Answer,
        trials: Sequence[Trial],
        stands_above: bool,
        errors: Mapping[tuple[int, int], CellError | None],
    ) -> None:
        """With `stands_above`, the session has run only the cells above the answer.

        `errors` says how each segment ended unedited, by its cell and first line.
        """
        self._errors = errors
        self._suite = suite
        self._reference = reference
        self._session = session
        self.answer = answer
        self.trials = trials
        self._stands_above = stands_above
        self._open = ExitStack()
        self._screen: Conversation | None = None
        self._function: object = None
        self._shared: Scratch | None = None  # for one blind try after another
        self._overruns = 0

    def close(self) -> None:
        self._screen = self._shared = None
        self._open.close()

    def screen(self, batch: Batch) -> Screened:
        if self._screen is None:
            first = self.answer.segments(self.answer.source, every=True) or []
            steps = [*first[1:] * self._stands_above, self.answer.forgetting()]
            scratch = Scratch(self._session, [*steps, Segment(0, 1, START_SCREEN)], seconds=SECONDS)
            link = CheckLink(self._open.enter_context(scratch))
            self._screen = Conversation(self._open.enter_context(link.for_check(0)))
            self._function = self._screen.read(SCREEN)
        reply = self._screen.call(self._function, [msgpack.encode(batch)], {}, draw=False)
        return msgpack.decode(reply, type=Screened)

    def may_pass(self, source: str) -> bool:
        """Tries one failed check, in a fork that is shared if no try can spoil the next."""
        if not (steps := self._steps(source)):
            return False
        if self._stands_above or self.answer.changes_what_is_above(steps):
            return True
        if self._shared is None:
            self.close()
            self._shared = self._open.enter_context(Scratch(self._session, [], seconds=SECONDS))
        failed = next(trial for trial in self.trials if trial.error and not trial.check.secret)
        return self._passes_in(self._shared, source, steps, [failed], redraw=False)

    def passes(self, source: str) -> bool:
        """Every check that has no hidden data, and on another draw too."""
        trials = sorted((t for t in self.trials if not t.check.secret), key=lambda t: not t.error)
        return self._passes(source, trials, redraw=True)

    def passes_secret(self, source: str) -> bool:
        trials = [trial for trial in self.trials if trial.check.secret]
        return not trials or self._passes(source, trials, redraw=False)

    def _passes(self, source: str, trials: Sequence[Trial], *, redraw: bool) -> bool:
        self.close()  # a kernel has one fork at a time
        if not (steps := self._steps(source)):
            return False
        with Scratch(self._session, [], seconds=SECONDS) as scratch:
            return self._passes_in(scratch, source, steps, trials, redraw=redraw)

    def _steps(self, source: str) -> list[Segment]:
        """Empty if the edit has lost a cell."""
        segments = self.answer.segments(source, every=self._stands_above)
        return [] if segments is None else [self.answer.forgetting(), *segments]

    def _passes_in(
        self,
        scratch: Scratch,
        source: str,
        steps: Sequence[Segment],
        trials: Sequence[Trial],
        *,
        redraw: bool,
    ) -> bool:
        link = CheckLink(scratch)
        started = scratch.start_with(steps)
        stops_sooner = partial(self._stops_sooner, source)
        is_sound = started and not any(map(stops_sooner, steps, scratch.errors))
        passed = is_sound and all(self._check(link, trial, redraw) for trial in trials)
        self._overruns += bool(link.stop or not started)
        if self._overruns >= MOST_OVERRUNS:
            raise Stopped("timeout", "took too long")
        return passed

    def _stops_sooner(self, source: str, step: Segment, error: CellError | None) -> bool:
        """An edit that makes its cell raise may pass, by never reaching the faulty line."""
        place = step.cell, step.first_line
        if not (error and self.answer.is_data):
            return False
        if (error.line or 0) > self.answer.last_lines(source).get(place, -1):
            return False
        before = self._errors.get(place)
        if before and (before.kind, before.message) == (error.kind, error.message):
            return False
        return not before or (error.line or 0) < (before.line or 0)

    def _check(self, link: CheckLink, first: Trial, redraw: bool) -> bool:
        check, solution = first.check, self._reference.solution
        trial = self._suite.try_check(check, link.for_check, first.seed, solution)
        if trial.passed and redraw and trial.conversation and trial.conversation.drew_inputs:
            trial = self._suite.try_check(
                check, link.for_check, seed_from(first.seed, "repair"), solution
            )
        return trial.passed
