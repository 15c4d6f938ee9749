"""Runs the course's real checks on every known answer, under many course seeds.

    python benchmarks/known_answers.py [ASSIGNMENT]... [--seeds 50] [--question ID]...

The answers are the author's own, so they run in this process, with no sandbox and no feedback.
`autograder verify --seeds N` is the whole proof, and takes far longer. Exits with 1 if a right
answer ever loses points, a wrong one ever loses none, or a hard-coded one gets over a quarter.
"""

import math
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir, nullcontext
from functools import partial

import click

from autograder.authoring.verification import HARDCODED_SHARE
from autograder.checks.suite import Check, Suite, Trial, with_suite
from autograder.formats.native.course import PUBLIC, NativeAssignment, load_native, shipped_course
from autograder.formats.native.native_grader import run_solution
from autograder.grading.answer_key import KnownAnswer
from autograder.grading.reference import Reference, WrongAnswer
from autograder.grading.seeds import scoring_seed
from autograder.probe.namespace import Answers

PARTS = ("gaussians", "linear_systems", "pseudoinverse", "regression", "polyfit")


def points_by_seed(
    suite: Suite, reference: Reference, answer: KnownAnswer, seeds: range
) -> Iterator[float]:
    """For a wrong answer it stops at the first loss, and counts the other checks as passed."""
    link = nullcontext(Answers(WrongAnswer(answer, reference.above(answer)).namespace))
    checks = suite.of(answer.question)
    whole = math.fsum(check.points for check in checks)
    fixed: dict[Check, Trial] = {}  # those that draw nothing, so that one run tells all
    first: Check | None = None  # the one that caught it last time

    def tried(check: Check, seed: int) -> Trial:
        trial = fixed.get(check) or suite.try_check(
            check, lambda _: link, scoring_seed(seed), reference.solution
        )
        if trial.conversation and not trial.conversation.drew_inputs:
            fixed[check] = trial
        return trial

    for seed in seeds:
        if answer.kind == "wrong" and first and not tried(first, seed).passed:
            yield whole - first.points
            continue
        failed: list[Check] = []
        for check in checks:
            skipped = any(each.item.function in check.needs for each in failed)
            if skipped or not tried(check, seed).passed:
                failed.append(check)
                if answer.kind == "wrong" and check.points:
                    first = None if skipped else check
                    break
        yield whole - math.fsum(check.points for check in failed)


def report(package: NativeAssignment, seeds: int, only: tuple[str, ...], suite: Suite) -> int:
    """Prints each answer that is misjudged, and gives their number."""
    reference, tally = run_solution(package), Counter[str]()
    course_seeds = range(package.seed, package.seed + seeds)
    for question in package.assignment.questions:
        if question.manual or (only and question.id not in only):
            continue
        solution = KnownAnswer(question.id, "right", "the solution", "", question.solution, "")
        for answer in (solution, *(a for a in package.answers if a.question == question.id)):
            least, most = {
                "right": (question.points, question.points),
                "wrong": (0, question.points - 1e-6),
                "hardcoded": (0, question.points * HARDCODED_SHARE),
            }[answer.kind]
            scores = enumerate(points_by_seed(suite, reference, answer, course_seeds), package.seed)
            bad = [seed for seed, points in scores if not least - 1e-9 <= points <= most + 1e-9]
            tally[answer.kind] += 1
            tally["misjudged"] += bool(bad)
            if bad:
                click.echo(f"{question.id}, {answer.kind}: {answer.name} ({answer.place}): {bad}")
    counts = ", ".join(f"{count} {kind}" for kind, count in sorted(tally.items()))
    click.echo(f"{package.assignment.name}, {seeds} seeds: {counts}")
    return tally["misjudged"]


@click.command(help=__doc__)
@click.argument("assignments", nargs=-1)
@click.option("--seeds", type=click.IntRange(1), default=50, help="How many course seeds to try.")
@click.option("--question", multiple=True, help="Try only this question.")
def main(assignments: tuple[str, ...], seeds: int, question: tuple[str, ...]) -> None:
    root, misjudged = shipped_course(), 0
    for name in assignments or PARTS:
        package = load_native(root, name)
        files = [root / path for path in package.check_files]
        with chdir(root / PUBLIC / name):
            misjudged += with_suite(root, files, partial(report, package, seeds, question))
    sys.exit(1 if misjudged else 0)


if __name__ == "__main__":
    main()
