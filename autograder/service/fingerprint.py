"""Digests of what a run depends on besides the notebook."""

import json
import os
import sys
from collections.abc import Iterator
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from msgspec import msgpack, to_builtins
from msgspec.structs import replace

from autograder.formats.protocol import LoadedAssignment
from autograder.gradebook.assignments import Fingerprint
from autograder.model.records import Assignment, Schedule
from autograder.notebooks.plot_cells import with_plot_name

LIBRARIES = (
    *("numpy", "scipy", "pandas", "scikit-learn", "matplotlib"),
    *("ipython", "pytest", "otter-grader", "msgspec"),
)


def fingerprint(package: LoadedAssignment) -> Fingerprint:
    # Dates and the late policy bear only on stored scores, so changing them needs no new run.
    graded = replace(package, assignment=replace(package.assignment, late={}, schedule=Schedule()))
    # A notebook may import any library, so installing one can change a grade.
    libraries = sorted(
        {found.name for path in sys.path for found in Path(path).glob("*.dist-info")}
    )
    tools = (graded, sys.version_info[:2], libraries, code_digest())
    return Fingerprint(
        _digest(json.dumps(_checks(package), sort_keys=True).encode()),
        _digest(msgpack.encode(tools, order="deterministic")),
    )


def what_is_scored(assignment: Assignment) -> object:
    questions = [
        # A default adds nothing, so that a new setting leaves every stored grade as it is.
        (q.id, float(q.points), q.manual, with_plot_name(q).defines)
        + (() if q.follow_through else ("no follow-through",))
        for q in assignment.questions
    ]
    if not any(question.defines for question in assignment.questions):
        questions.sort()  # the order in which otter's tests are listed changes no score
    return questions, assignment.otter_config


def versions() -> dict[str, str]:
    """What must be the same on every machine that grades one class."""
    python = "{}.{}".format(*sys.version_info)
    return {"Python": python, "autograder": code_digest()[:12]} | {n: version(n) for n in LIBRARIES}


def code_digest() -> str:
    home = Path(__file__).parents[1]
    return _digest(b"".join(_sources(str(home), but=str(home / "shipped"))))


def _sources(folder: str, but: str) -> Iterator[bytes]:
    """In the order of their paths. `rglob` takes longer than reading them."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            yield Path(entry.path).read_bytes()
        elif entry.name != "__pycache__" and entry.path != but and entry.is_dir():
            yield from _sources(entry.path, but)


def _checks(package: LoadedAssignment) -> object:
    """The checks, data and config, in plain terms that a new version of ours leaves as they are."""
    limits = {key: float(value) for key, value in to_builtins(package.limits).items()}
    shared = what_is_scored(package.assignment), limits
    return shared, *package.checked_by()


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()
