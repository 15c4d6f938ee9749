"""What a worker is told, and what it answers."""

from typing import Any

from msgspec import field

from autograder.formats.native.package import Package
from autograder.formats.otter.zip_package import OtterPackage
from autograder.model.records import Notebook, Record, Run, Status
from autograder.sandbox.messages import Protection


class Brief(Record, frozen=True):
    """Told once, before any notebook."""

    package: Package | OtterPackage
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
