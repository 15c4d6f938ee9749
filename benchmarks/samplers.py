"""Runs the real checks of the two sampling questions on every known answer, over many seeds.

    python benchmarks/samplers.py [--runs 2000]

Exits with 1 if a right sampler ever fails, or a wrong one ever passes or gets another's name.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import click
import numpy as np

from autograder.checks import Mismatch
from autograder.checks.suite import Suite, with_suite
from autograder.formats.native.course import NativeAssignment, load_native, shipped_course
from autograder.grading.answer_key import KnownAnswer
from autograder.probe.namespace import Answers
from autograder.probe.seeding import seed_everything

QUESTIONS = ("sampling", "normal_samples")


def samplers(package: NativeAssignment) -> Iterator[KnownAnswer]:
    for question in package.assignment.questions:
        if question.id in QUESTIONS:
            yield KnownAnswer(question.id, "right", "the solution", "", question.solution, "")
            yield from (answer for answer in package.answers if answer.question == question.id)


def outcome(suite: Suite, answer: KnownAnswer, seed: int) -> str:
    namespace: dict[str, Any] = {"np": np}
    exec(answer.source, namespace)

    @contextmanager
    def link(seed: int) -> Iterator[Answers]:
        seed_everything(seed)
        yield Answers(namespace)

    trials = suite.try_question(answer.question, link, seed, None, public_seed=seed)
    failed = [(trial.check, trial.error) for trial in trials if trial.error]
    if not failed:
        return "passed"
    check, error = failed[0]
    if not isinstance(error, Mismatch):
        raise error
    # A wrong shape fails the public check on every seed, and grading names it by replay.
    if answer.kind != "wrong" or not check.hidden:
        return "caught"
    return "caught and named" if error.mistake == answer.name else "misnamed"


def report(package: NativeAssignment, runs: int, suite: Suite) -> int:
    """Prints a line for each sampler, and returns the number of runs that were misjudged."""
    misjudged = 0
    for answer in samplers(package):
        tally = Counter(outcome(suite, answer, seed) for seed in range(runs))
        due = ("passed",) if answer.kind == "right" else ("caught", "caught and named")
        misjudged += runs - sum(tally[kind] for kind in due)
        counts = ", ".join(f"{count} {kind}" for kind, count in tally.items())
        click.echo(f"{answer.question:15} {answer.kind:10} {answer.name:26} {counts}")
    click.echo(f"Misjudged: {misjudged}")
    return misjudged


@click.command(help=__doc__)
@click.option("--runs", type=click.IntRange(1), default=2000, help="Seeds for each sampler.")
def main(runs: int) -> None:
    root = shipped_course()
    package = load_native(root, "gaussians")
    files = [root / path for path in package.check_files]
    sys.exit(1 if with_suite(root, files, partial(report, package, runs)) else 0)


if __name__ == "__main__":
    main()
