"""The master that an autograder.zip was made from, which knows what the zip leaves out."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from autograder.formats.native.course import HIDDEN
from autograder.formats.otter.find_master import masters_in
from autograder.formats.otter.read_master import OtterMaster, read_otter_master
from autograder.formats.otter.read_tests import asked_by
from autograder.model.errors import Problem
from autograder.model.records import Notebook, Question
from autograder.notebooks.blocks import blocks


def master_of_zip(path: Path, stem: str, tests: dict[str, str], course: Path) -> OtterMaster | None:
    """It has the zip's tests or, where one was mended since, its name and most of them."""
    here = path.resolve().parent
    folders = [here, course.resolve(), *sorted((course.resolve() / HIDDEN).glob("*/"))]
    if here.name == "autograder":  # Otter Assign writes DIST/autograder/ beside the master
        folders.insert(1, here.parent.parent)
    cases, likely = asked_by(tests.values()).cases, None
    for candidate in (each for folder in dict.fromkeys(folders) for each in masters_in(folder)):
        content = candidate.read_bytes()
        if candidate.stem != stem and not (tests and all(t.encode() in content for t in tests)):
            continue  # reading every master of a course would be slow
        with suppress(Problem):
            master = read_otter_master(candidate)
            its = asked_by(master.made.tests.values()).cases
            if its == cases:
                return master
            if candidate.stem == stem and 2 * len(its & cases) > len(its | cases):
                likely = likely or master
    return likely


def manual_questions_of(master: OtterMaster) -> tuple[tuple[Question, ...], list[Question]]:
    """All of them, and those with points. Their ids are those that the zip alone would give."""
    named = blocks(Notebook(()), [question.prompt for question in master.manual])
    pairs = [(q, replace(q, id=block.id)) for q, block in zip(master.manual, named, strict=True)]
    return tuple(q for _, q in pairs), [q for own, q in pairs if own.id not in master.unpriced]
