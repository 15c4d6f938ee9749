"""The check files of a master's multiple-choice questions, which nobody has to write."""

import ast
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from autograder.formats.native.question_config import QuestionConfig
from autograder.model.errors import Problem
from autograder.model.records import CheckResult, Record
from autograder.notebooks.code import parse

PUBLIC_FILE = "assignments/{0}/test_{0}_from_master.py"
HIDDEN_FILE = "solutions/{0}/test_{0}_from_master_hidden.py"  # never written into the course
OPENING = '''"""Made from the master notebook's multiple-choice questions. Do not edit it."""

from autograder.checks.choices import Choice, {}_checks

'''


class ChoiceChecks(Record, frozen=True):
    """One question's line in each of the two files."""

    part: str  # the assignment whose master holds the question
    question: str
    public: str
    hidden: str


def choice_checks(
    part: str, config: QuestionConfig, solution: Sequence[str], stubs: Sequence[str]
) -> ChoiceChecks:
    """`solution` and `stubs` are code cells. Raises Problem, without the place."""
    # These import pytest, which most masters can be read without.
    from autograder.checks.choices import Choice
    from autograder.checks.observed import Mismatch

    (name,) = config.defines
    choice = Choice(config.name, name, config.options, config.choose == "several")
    line = f'`{name} = "{config.options[0]}"  # SOLUTION`'
    if (value := _literal(name, solution)) is None:
        raise Problem(f"the solution must give the key as plain text or a list, as in {line}.")
    if _literal(name, stubs) == value:
        raise Problem(f"students would see the key. Mark its line, as in {line}.")
    try:
        key = choice.read(value)
    except Mismatch as mismatch:
        advice = "" if choice.several else " For more than one, add `choose: several`."
        raise Problem(
            f"in the solution, {mismatch.message} Use: {', '.join(config.options)}.{advice}"
        ) from mismatch
    if right := [option for option in config.hints if option in key]:
        raise Problem(f"'{right[0]}' is right, so nobody would see its hint. Remove the hint.")
    hidden = (choice, key, config.automatic_points, config.hints, config.partial_credit)
    return ChoiceChecks(
        part,
        config.name,
        f"globals().update(public_checks({choice!r}))\n",
        f"globals().update(hidden_checks{hidden!r})\n",
    )


def check_files(choices: Iterable[ChoiceChecks]) -> dict[str, bytes]:
    """By their path in the course."""
    files: dict[str, str] = {}
    for each in choices:
        for path, side, line in (
            (PUBLIC_FILE.format(each.part), "public", each.public),
            (HIDDEN_FILE.format(each.part), "hidden", each.hidden),
        ):
            files[path] = files.get(path, OPENING.format(side)) + line
    return {path: text.encode() for path, text in files.items()}


def is_made_from_master(path: Path) -> bool:
    return path.match(PUBLIC_FILE.format(path.parent.name))


def with_steps_joined(checks: Sequence[CheckResult]) -> list[CheckResult]:
    """The steps of partial credit as two checks: the points that were earned, and the rest."""
    joined = []
    for _, alike in groupby(checks, key=lambda check: (check.hidden, check.outcome)):
        steps = list(alike)
        joined.append(replace(steps[0], points=sum(step.points for step in steps), told=True))
    if len(hidden := [check for check in joined if check.hidden]) > 1:
        joined[joined.index(hidden[0])] = replace(hidden[0], title="Is partly right")
    return joined


def _literal(name: str, cells: Sequence[str]) -> object:
    """What the cells last assign to the name, or None unless that is written out."""
    value = None
    for node in (node for tree in map(parse, cells) if tree for node in tree.body):
        match node:
            case ast.Assign([ast.Name(target)], given) if target == name:
                try:
                    value = ast.literal_eval(given)
                except (ValueError, TypeError):
                    value = None
    return value
