"""What a worker is told once, and the run that it gives where it could not grade."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Self

from msgspec import Raw, msgpack

from autograder.formats.libraries import PLOTS, PLOTTING, usual_for
from autograder.formats.loading import pytest_part, unpack
from autograder.formats.protocol import Job, LoadedAssignment
from autograder.grading.seed_keys import key_of
from autograder.model.records import Run, Status
from autograder.sandbox.start_options import Protection


@dataclass(frozen=True)
class WorkerConfig:
    """One version of one assignment, and its sandbox. A worker process only ever has one."""

    loaded: LoadedAssignment
    protection: Protection
    secrets: tuple[str, ...] = ()  # absolute paths that no notebook may read
    is_brief: bool = False  # each worker will get only a notebook or two

    @property
    def name(self) -> str:
        return self.loaded.assignment.name

    @cached_property
    def libraries(self) -> frozenset[str]:
        return usual_for(self.loaded)

    @property
    def has_plots(self) -> bool:
        return PLOTS in self.libraries

    @property
    def seed_key(self) -> bytes | None:
        """If there are hidden pytest checks, whose inputs come from it."""
        part = pytest_part(self.loaded)
        return key_of(self.loaded.seed) if part and not part.is_public_part else None

    def is_worth_warming_plots(self, first: Job) -> bool:
        """A guess, on which only speed depends. A branch loads matplotlib only to use it."""
        cells = (*first.notebook.cells, *self.loaded.given_cells)
        code = (*self.loaded.sources, *(cell.source for cell in cells if cell.kind == "code"))
        return not self.is_brief and (not self.has_plots or any(map(PLOTTING.search, code)))

    @cached_property
    def packed(self) -> bytes:
        return msgpack.encode((self.loaded, self.protection, self.secrets))

    @cached_property
    def digest(self) -> str:
        return sha256(self.packed).hexdigest()

    def is_same_as(self, other: Self) -> bool:
        return self is other or self.digest == other.digest

    @classmethod
    def from_packed(cls, packed: bytes | Raw) -> Self:
        shape = tuple[Raw, Protection, tuple[str, ...]]
        loaded, protection, secrets = msgpack.decode(packed, type=shape)
        return cls(unpack(loaded), protection, secrets)


def held(reason: str) -> Run:
    return Run(Status.HELD, staff=reason)
