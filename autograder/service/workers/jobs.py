"""What a worker is told, and what it answers."""

from typing import Any

from msgspec import field

from autograder.formats.native.course import NativeAssignment
from autograder.formats.otter.autograder_zip import OtterAssignment
from autograder.model.records import Notebook, Record, Run, Status
from autograder.sandbox.messages import Protection


class WorkerConfig(Record, frozen=True):
    """Told once, before any notebook."""

    package: NativeAssignment | OtterAssignment
    protection: Protection
    secrets: tuple[str, ...] = ()  # absolute paths that no notebook may read


class Job(Record, frozen=True):
    notebook: Notebook
    files: dict[str, bytes] = field(default_factory=dict)  # the student's own
    seed: int | None = None  # in place of the course's
    only: str = ""  # check just this question
    metadata: dict[str, Any] = field(default_factory=dict)  # for otter plugins, as Gradescope's


def held(reason: str) -> Run:
    return Run(Status.HELD, staff=reason)
