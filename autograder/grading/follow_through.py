"""One mistake costs once: a failed question is tried again with earlier wrong answers put right.

The notebook runs again from the top in a sandbox of its own, and each such name is bound to the
solution's as soon as the notebook has defined it. That sandbox has seen the solution's values, so
all that leaves it is which checks passed.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from autograder.checks.placement import QuestionTry, changed_by, drawn_on
from autograder.checks.shown import quoted
from autograder.checks.suite import Suite
from autograder.grading import answer_key
from autograder.grading.feedback.locate_in_cells import Executed
from autograder.grading.lender import SolutionLender
from autograder.grading.reference import Reference
from autograder.model.records import (
    CheckResult,
    Doubt,
    Failure,
    FailureKind,
    Question,
    QuestionResult,
    Why,
)
from autograder.notebooks.code import Segment, parse, statements
from autograder.probe.lent import CannotLend, pack_value
from autograder.probe.own_parameters import parameters_of
from autograder.probe.wire import TooLarge
from autograder.sandbox.host.check_link import CheckLink
from autograder.sandbox.host.scratch import Scratch, Step
from autograder.sandbox.host.session import ONLY_A_CHECK, Ran, Session
from autograder.sandbox.messages import Lend, SandboxError

MAX_FATAL_CELLS = 3  # that one second try leaves out
# A lent function is slower than the notebook's own, so a timeout may be the grader's doing.
HINDERED = "ran out of time or needed something that the grader lacks"
MISFIT = "passed an argument that the student's function takes and the solution's may not"


class Loan(NamedTuple):
    question: str
    step: Lend
    value: object


class Solutions:
    """What may be lent for each question. It is the same for every notebook."""

    def __init__(self, reference: Reference, steps: Sequence[answer_key.Step]) -> None:
        self._reference = reference
        self._steps = steps
        self.used_by = cache(self._used_by)
        self.loan = cache(self._loan)

    def _used_by(self, question: str) -> set[str]:
        """To lend any other name could answer the question for the student."""
        own = [n for n, s in enumerate(self._steps) if s.question == question and s.is_answer]
        above = self._steps[: max(own, default=0) + 1]
        answer = [each for n in own for each in statements(self._steps[n].source)]
        names = {name for each in answer for name in each.uses}
        return drawn_on(names, [each for step in above for each in statements(step.source)])

    def _loan(self, question: str, name: str) -> Loan | None:
        """None for a class, an object or a plot, which cannot cross as they are."""
        names = self._reference.names(question)
        if name not in names or isinstance(value := names[name], type):
            return None
        try:
            packed = None if callable(value) else pack_value(value)
            return Loan(question, Lend(name, packed, parameters_of(value)), value)
        except (CannotLend, TooLarge):
            return None


class FollowThrough:
    """One notebook's second tries. Each ends the notebook's kernel, so they come last."""

    def __init__(
        self,
        solutions: Solutions,
        session: Session,
        executed: Executed,
        attempts: Mapping[str, QuestionTry],
    ) -> None:
        self._solutions = solutions
        self._session = session
        self._executed = executed
        self._attempts = attempts
        self._wrong: dict[str, str] = {}  # by name, the question that it failed
        self._loans: dict[str, list[Loan]] = {}
        self._unusable: set[str] = set()  # questions that passed no check
        self._spoilt: set[str] = set()  # questions that use a name of one of those
        self._hindered: set[str] = set()  # questions whose second try may not have been fair
        self._misfits: set[str] = set()  # those that made a call which could not be put right
        self.doubts: list[Doubt] = []

    def settle(
        self,
        question: Question,
        first: QuestionResult,
        suite: Suite,
        reference: Reference,
        seed: int,
    ) -> QuestionResult:
        """The result that counts. Give it every automatic question, in the master's order."""
        for name in question.defines:
            self._wrong.pop(name, None)
        if not first.failure:
            return first
        used = self._wrong_in(question)
        if self._unusable.intersection(used.values()):
            self._spoilt.add(question.id)
        loans = self._loans[question.id] = self._to_lend(question, used)
        result, attempt = first, self._attempts[question.id]
        with self._put_right(question) as scratch:
            if scratch:
                link = CheckLink(scratch).for_check
                trials = suite.try_question(question.id, link, seed, reference.solution)
                for trial in trials:
                    if isinstance(trial.error, SandboxError):
                        raise trial.error
                second = QuestionTry(trials, attempt.place)
                if scratch.met_in_calls or (_timed_out(second) and not _timed_out(attempt)):
                    self._hindered.add(question.id)
                if second.merit[:2] > attempt.merit[:2]:
                    tell = _credited if question.follow_through else _blamed
                    result = tell(first, second, loans)
        if result.failure:
            self._wrong |= dict.fromkeys(question.defines, question.id)
            if _is_unusable(result):
                self._unusable.add(question.id)
            if question.follow_through and question.id in self._hindered:
                self.doubts.append(_unfinished(question, loans, HINDERED))
            elif question.follow_through and question.id in self._misfits:
                self.doubts.append(_unfinished(question, loans, MISFIT))
        return result

    def inherits_a_fault(self, question: Question) -> bool:
        """Whether a settled question uses an earlier answer that was put right, or is all wrong."""
        return bool(self._loans.get(question.id)) or question.id in self._spoilt

    @contextmanager
    def _put_right(self, question: Question) -> Iterator[Scratch | None]:
        """The notebook where a settled question was checked, with the earlier answers put right.

        It is None if that cannot be done. Nothing that the notebook says in it may be shown.
        """
        if not (loans := self._loans.get(question.id)):
            yield None
            return
        needed = self._needed(question)
        steps = list(self._steps(question, loans, needed))
        done = _among_the_first(self._session.ready_made, steps[:-1])
        del steps[: len(done)]
        functions = {loan.step.name: loan.value for loan in loans if not loan.step.value}
        parent = self._session.parent
        try:
            with (
                self._session.aside(done) as session,
                closing(SolutionLender(functions, parent.setup, parent.folder)) as lender,
            ):
                for _ in range(MAX_FATAL_CELLS + 1):
                    with Scratch(session, steps, lender=lender) as scratch:
                        if scratch.start():
                            yield scratch
                            in_cells = (_changes(step, needed) for step in scratch.misfit_steps)
                            if lender.misfits_in_checks or any(in_cells):
                                self._misfits.add(question.id)
                            return
                    fatal = steps.pop(min(len(scratch.errors), len(steps) - 1))
                    if isinstance(fatal, Lend) or _changes(fatal, needed):
                        if scratch.fatal and scratch.fatal.why == "timeout" and self._ran(fatal):
                            self._hindered.add(question.id)
                        break
            yield None
        except SandboxError:  # its text may be the notebook's
            raise SandboxError(f"The sandbox failed in a second try of '{question.id}'.") from None

    def _ran(self, step: Step) -> bool:
        """Whether the first run got through it."""
        lost = {segment.cell for segment, ran in self._executed if ran.lost}
        return isinstance(step, Lend) or step.cell not in lost

    def _needed(self, question: Question) -> set[str]:
        above = self._executed[: self._attempts[question.id].place]
        return drawn_on(question.defines, [s for segment, _ in above for s in segment.statements])

    def _wrong_in(self, question: Question) -> dict[str, str]:
        """Each wrong name that the answer uses, with the question that it failed."""
        if not self._wrong or self._is_blank(question):
            return {}
        needed = self._needed(question)
        return {name: earlier for name, earlier in self._wrong.items() if name in needed}

    def _to_lend(self, question: Question, used: Mapping[str, str]) -> list[Loan]:
        wrong = (
            (used[name], name) for name in used if name in self._solutions.used_by(question.id)
        )
        return [loan for earlier, name in wrong if (loan := self._solutions.loan(earlier, name))]

    def _is_blank(self, question: Question) -> bool:
        above = self._executed[: self._attempts[question.id].place]
        code = (each for segment, _ in above for each in segment.statements)
        return all(each.is_placeholder for each in code if each.binds & {*question.defines})

    def _steps(self, question: Question, loans: Sequence[Loan], needed: set[str]) -> Iterator[Step]:
        above = self._executed[: self._attempts[question.id].place]
        after: dict[tuple[int, int], list[Lend]] = {}
        for loan in loans:
            for position in self._positions(loan, [segment for segment, _ in above]):
                after.setdefault(position, []).append(loan.step)
        for number, (segment, ran) in enumerate(above):
            cuts = sorted(index for place, index in after if place == number)
            for part, last in zip(_split(segment, cuts), [*cuts, None], strict=True):
                lends = [] if last is None else after[number, last]
                # A cell that hung or died gets another chance, unless it is the wrong answer.
                may_run = not ran.lost or (
                    _changes(part, needed) and not any(lend.value for lend in lends)
                )
                if may_run and not ONLY_A_CHECK.fullmatch(part.source):
                    yield part
                yield from lends

    def _positions(self, loan: Loan, pieces: Sequence[Segment]) -> list[tuple[int, int]]:
        """Each segment and statement after which the name is lent. -1 is before the first."""
        name, checked = loan.step.name, self._attempts[loan.question].place
        code = [(n, i, s) for n, piece in enumerate(pieces) for i, s in enumerate(piece.statements)]
        if loan.step.value:
            # The value that was judged. What the notebook then does to it, it does again.
            found = [(n, i) for n, i, s in code if n < checked and name in changed_by(s)][-1:]
        else:
            found = [(n, i) for n, i, s in code if name in s.binds]
        return found or [(n, i - 1) for n, i, s in code if name in s.uses][:1]


def _among_the_first(cells: Sequence[Ran], steps: Sequence[Step]) -> list[Ran]:
    """These cells, as far as the steps begin with them whole."""
    same = []
    for ran, step in zip(cells, steps, strict=False):
        if not isinstance(step, Segment) or step.source != ran.request.source:
            break
        same.append(ran)
    return same


def _is_unusable(result: QuestionResult) -> bool:
    """A forbidden call fails every check, and may still give the right values."""
    kinds = {check.failure.kind for check in result.checks if check.failure}
    has_passed = any(check.outcome == "passed" for check in result.checks)
    return not has_passed and FailureKind.FORBIDDEN_CALL not in kinds


def _changes(segment: Segment, names: set[str]) -> bool:
    return any(changed_by(each) & names for each in segment.statements)


def _split(segment: Segment, cuts: Iterable[int]) -> Iterator[Segment]:
    """The parts that end with each of these statements, and then the rest."""
    lines, tree = segment.source.split("\n"), parse(segment.source)
    ends = [node.end_lineno or node.lineno for node in tree.body] if tree else []
    line = index = 0
    for cut in (*cuts, len(segment.statements)):
        end = 0 if cut < 0 else ends[cut] if cut < len(ends) - 1 else len(lines)
        yield segment._replace(
            first_line=segment.first_line + line,
            source="\n".join(lines[line:end]),
            statements=segment.statements[index : cut + 1],
        )
        line, index = end, cut + 1


def _names(loans: Sequence[Loan]) -> str:
    return " and ".join(quoted(loan.step.name) for loan in loans)


def _timed_out(attempt: QuestionTry) -> bool:
    return attempt.failed_with([FailureKind.TIMEOUT])


def _unfinished(question: Question, loans: Sequence[Loan], how: str) -> Doubt:
    names = " and ".join(loan.step.name for loan in loans)
    return Doubt(
        Why.PASSED_OVER,
        f"'{question.id}' was tried again with {names} put right, and then {how}. "
        "The earlier answer may be its only fault.",
    )


def _credited(first: QuestionResult, second: QuestionTry, loans: Sequence[Loan]) -> QuestionResult:
    """The first try's failures are left out, as the earlier answer may be all that they show."""
    names = _names(loans)
    still = Failure(
        f"This check did not pass when your answer was tried with {names} put right.",
        f"This answer may have a slip of its own. Test it again once you have mended {names}.",
        cell=min(first.cells, default=None),
    )
    checks: list[CheckResult] = []
    for check, trial in zip(first.checks, second.trials, strict=True):
        if trial.error:
            checks.append(replace(check, outcome="failed", failure=still))
        else:
            outcome = "passed" if trial.passed else "skipped"
            checks.append(replace(check, outcome=outcome, failure=None))
    note = (
        f"This answer uses {names}, which did not pass earlier. So that one mistake costs only "
        f"once, it was checked again with {names} put right, and that better result counts."
    )
    return replace(first, checks=tuple(checks), note=note, behaviour="")


def _blamed(first: QuestionResult, second: QuestionTry, loans: Sequence[Loan]) -> QuestionResult:
    """Where the question gives no second chance, the score stands and the cause is named."""
    said = f"With {_names(loans)} put right, this check passes."
    checks = (
        replace(
            check,
            failure=replace(
                failure, message=f"{failure.message} {said}", caused_by=loans[0].question
            ),
        )
        if (failure := check.failure) and trial.passed
        else check
        for check, trial in zip(first.checks, second.trials, strict=True)
    )
    return replace(first, checks=tuple(checks))
