"""Proves an assignment's checks against the solution, the starter and every known answer."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import as_completed
from functools import partial
from itertools import takewhile, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from autograder.authoring.lanes import Batch, Lanes
from autograder.authoring.samples import blank_summary, shortfalls
from autograder.authoring.synthetic import solved
from autograder.formats.loading import assignment_names, load_assignment, pytest_part
from autograder.formats.native.course import NativeAssignment
from autograder.formats.native.starter import make_starter
from autograder.formats.protocol import Job, LoadedAssignment
from autograder.grading.answer_key import KnownAnswer
from autograder.model.errors import Problem
from autograder.model.records import Cell, Notebook, Question, QuestionResult, Run, Status
from autograder.notebooks.code import CHECK_CALL, needed_for, statements
from autograder.notebooks.reader import read_notebook
from autograder.sandbox.host import protection
from autograder.service.workers.capacity import default_size
from autograder.service.workers.worker_config import WorkerConfig

if TYPE_CHECKING:
    from autograder.authoring.weak_checks.finder import Advice

SOLUTION, BLANK = "the solution", "the blank"  # the cases of a format with only `samples`
HARDCODED_SHARE = 0.25
TYPOS = ("NameError", "SyntaxError", "IndentationError", "TabError")
CHECK_NAME = re.compile(r"\S+\.py::\w+")


class Slip(NamedTuple):
    question: str  # empty where a check gave no verdict
    answer: str
    what: str


class Case(NamedTuple):
    name: str
    job: Job
    expected: dict[str, KnownAnswer | str]  # by question: a known answer, "solution" or "starter"


class Verified(NamedTuple):
    """What `verify` found in one assignment."""

    name: str
    known_answers: int
    seeds: int
    broken: list[Slip]  # checks that gave no verdict
    misjudged: list[Slip]
    blank: str = ""  # what the blank gets, in a format that lets it get something


Tried = Iterable[tuple[Case, Run]]


def verify(
    root: Path,
    names: Sequence[str] = (),
    *,
    seeds: int = 3,
    jobs: int | None = None,
    no_sandbox: bool = False,
    advise: Callable[["Advice"], None] | None = None,
    follow: Callable[[Tried, int, str], Tried] = lambda tried, *_: tried,
    report: Callable[[Verified], None] = lambda _: None,
) -> None:
    """Raises Problem unless every assignment named, or else every one there is, passes.

    `follow` sees each assignment's runs go by, with their number and its name. `report` then gets
    what was found in it. Weak checks are looked for only with `advise`, and where all else passed.
    """
    sandbox = protection.choose(no_sandbox=no_sandbox)
    every = [load_assignment(root, name) for name in names or assignment_names(root) or [""]]
    to_try = [_by_kernel(loaded, _to_try(root, loaded, seeds)) for loaded in every]
    batches = [
        Batch(
            WorkerConfig(loaded, sandbox, (str(root.resolve()),)),
            (partial(_try_all, loaded, group) for group in groups),
        )
        for loaded, groups in zip(every, to_try, strict=True)
    ]
    faults, size = [], jobs or default_size()
    with Lanes(size, batches) as lanes:
        for loaded, groups, batch in zip(every, to_try, batches, strict=True):
            name = loaded.assignment.name
            group_of = dict(zip(batch.runs, groups, strict=True))
            tried = (
                pair
                for done in as_completed(batch.runs)
                for pair in zip(group_of[done], done.result(), strict=True)
            )
            runs = list(follow(tried, sum(map(len, groups)), name))
            found = slips(loaded, runs)
            blank = "".join(
                blank_summary(loaded.assignment, run) for case, run in runs if case.name == BLANK
            )
            known = len(part.answers) if (part := pytest_part(loaded)) else 0
            broken = [slip for slip in found if not slip.question]
            misjudged = [slip for slip in found if slip.question]
            report(Verified(name, known, seeds, broken, misjudged, blank))
            if advise and part and not found:
                from autograder.authoring.weak_checks.finder import find_weak_checks

                with lanes.paused():
                    advise(find_weak_checks(part, size))
            if broken:
                faults.append(f"Mend the broken check{'s' * (len(broken) > 1)} of {name}.")
            if misjudged:
                faults.append(f"The checks of {name} misjudge the answers above.")
    if faults:
        raise Problem(" ".join(faults))


def _by_kernel(loaded: LoadedAssignment, every: Iterable[Case]) -> list[list[Case]]:
    """A wrong answer's seeds go together if it is checked at its end, as its cells can run once."""
    groups: dict[str | int, list[Case]] = {}
    for number, case in enumerate(every):
        is_one_answer = isinstance(loaded, NativeAssignment) and case.job.only
        sources = (cell.source for cell in case.job.notebook.cells)
        can_share = is_one_answer and not any(map(CHECK_CALL.search, sources))
        groups.setdefault(case.name if can_share else number, []).append(case)
    return list(groups.values())


def _try_all(loaded: LoadedAssignment, group: list[Case], grade: Callable[[Job], Run]) -> list[Run]:
    return [_try(loaded, case, grade, comes_again=case is not group[-1]) for case in group]


def _try(
    loaded: LoadedAssignment, case: Case, grade: Callable[[Job], Run], *, comes_again: bool
) -> Run:
    """A known answer's figures and examples are made only if it slips, which may quote them."""
    job = replace(case.job, find_line=False)
    if any(isinstance(each, KnownAnswer) for each in case.expected.values()):
        run = grade(replace(job, figures=False, examples=False, comes_again=comes_again))
        if run.status != Status.GRADED or not slips(loaded, [(case, run)]):
            return run
    return grade(job)


def _to_try(root: Path, loaded: LoadedAssignment, seeds: int) -> Iterator[Case]:
    if isinstance(loaded, NativeAssignment):
        name = loaded.assignment.name
        yield from cases(loaded, read_notebook(make_starter(root, name), name), seeds)
    else:
        samples = loaded.samples(root)
        yield Case(SOLUTION, samples.solution, {})
        yield Case(BLANK, samples.blank, {})
        if part := pytest_part(loaded):
            yield from cases(part, samples.blank.notebook, seeds)


def cases(loaded: NativeAssignment, starter: Notebook, seeds: int) -> Iterator[Case]:
    questions = [question for question in loaded.assignment.questions if not question.manual]
    known = [a for a in loaded.answers if a.question in {question.id for question in questions}]
    own = [answer for answer in known if f"/{loaded.assignment.name}/answers.md" in answer.place]
    right = [[a for a in known if a.kind == "right" and a.question == q.id] for q in questions]
    whole: dict[str, KnownAnswer | str] = {question.id: "solution" for question in questions}
    alone = {answer: _just_enough_for(answer, loaded) for answer in known if answer.kind != "right"}
    for seed in range(loaded.seed, loaded.seed + seeds):
        yield Case("solution", Job(solved(loaded), seed=seed), whole)
        yield Case("starter", Job(starter, seed=seed), dict.fromkeys(whole, "starter"))
        # Right answers must also work together, so each notebook holds one for every question.
        for row in zip_longest(*right):
            answers = {answer.question: answer for answer in row if answer}
            notebook = solved(loaded, {name: answer.source for name, answer in answers.items()})
            yield Case("right answers", Job(notebook, seed=seed), whole | answers)
        # An included assignment's wrong answers get the other seeds when it is verified itself.
        for answer in known if seed == loaded.seed else own:
            if answer.kind != "right":
                job = Job(alone[answer], seed=seed, only=answer.question)
                yield Case(_label(answer), job, {answer.question: answer})


def slips(loaded: LoadedAssignment, results: Tried) -> list[Slip]:
    questions = {question.id: question for question in loaded.assignment.questions}
    found: dict[tuple[str, str], Slip] = {}
    for case, run in results:
        if run.status != Status.GRADED:
            check = CHECK_NAME.search(run.staff)
            found.setdefault(("", check[0] if check else run.staff), Slip("", case.name, run.staff))
        for question, what in shortfalls(run) if case.name == SOLUTION else ():
            found[question, case.name] = Slip(question, case.name, what)
        for result in run.questions:
            if (expected := case.expected.get(result.id)) and (
                what := _typo(expected, result, run)
                or fault(questions[result.id], expected, result)
            ):
                name = expected if isinstance(expected, str) else _label(expected)
                found.setdefault((result.id, name), Slip(result.id, name, what))
    return sorted(found.values())


def fault(question: Question, expected: KnownAnswer | str, result: QuestionResult) -> str:
    points = math.fsum(check.points for check in result.checks if check.outcome == "passed")
    got = f"gets {points:g} of {question.points:g}"
    failure = result.failure
    kind = expected if isinstance(expected, str) else expected.kind
    if kind in ("solution", "right") and failure:
        return f"{got}: {failure.message} [{failure.staff.partition(': ')[0]}]"
    if kind == "starter" and points:
        return f"{got}: {_passed_by_doing_nothing(result)}"
    if kind == "hardcoded" and points > HARDCODED_SHARE * question.points + 1e-9:
        return f"{got}, more than a quarter"
    if kind == "wrong" and isinstance(expected, KnownAnswer):
        if not failure or math.isclose(points, question.points):
            return got
        if failure.mistake != expected.name:
            return f"is taken for '{failure.mistake or 'no known mistake'}': {failure.message}"
    return ""


def _passed_by_doing_nothing(result: QuestionResult) -> str:
    """Names the checks that give the starter points, each once however many cases it has."""
    paid = (check for check in result.checks if check.outcome == "passed" and check.points)
    names = dict.fromkeys(check.id.partition("[")[0] for check in paid)
    return (
        f"it passes {', '.join(names)}. Check a result there too, or give it `needs=` a check "
        "that does. If the starter holds the answer, mark that with `# SOLUTION`."
    )


def _typo(expected: KnownAnswer | str, result: QuestionResult, run: Run) -> str:
    """A wrong answer that cannot run fails every check, and so proves nothing about them."""
    if isinstance(expected, str) or expected.kind == "right":
        return ""
    error = run.cells[-1].error
    crashes = [(error.kind, f"{error.kind}: {error.message}")] if error else []
    crashes += [
        (failure.exception, failure.message.partition(" raised ")[2].strip("`."))
        for check in result.checks
        if (failure := check.failure)
    ]
    for kind, crash in crashes:
        if kind in TYPOS and kind not in expected.hint:
            return (
                f"only crashes, with {crash.removesuffix('.')}. Mend the typo. "
                f"If that is the mistake, say {kind} in its hint."
            )
    return ""


def _just_enough_for(answer: KnownAnswer, loaded: NativeAssignment) -> Notebook:
    """The answer and the cells that it draws on. There are hundreds, so the rest is left out."""
    above = takewhile(
        lambda step: not (step.is_answer and step.question == answer.question), loaded.master.steps
    )
    cells = {step.source: statements(step.source) for step in above}
    names = {name for statement in statements(answer.source) for name in statement.uses}
    needed = needed_for(names, [statement for parts in cells.values() for statement in parts])
    sources = [source for source, parts in cells.items() if any(part in needed for part in parts)]
    return Notebook(tuple(Cell("code", source) for source in (*sources, answer.source)))


def _label(answer: KnownAnswer) -> str:
    return f"{answer.kind}: {answer.name} ({answer.place})"
