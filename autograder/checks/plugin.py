"""The fixtures that checks use. What they point at is set by whoever runs the check."""

from collections.abc import Callable
from hashlib import sha256
from typing import NamedTuple

import pytest
from numpy.random import Generator, default_rng

from autograder.checks.notebook import Conversation, NotebookNames


class Subject(NamedTuple):
    conversation: Conversation
    seed: int
    solution: Callable[[], object] | None


SUBJECT = pytest.StashKey[Subject]()


def seed_from(*parts: object) -> int:
    return int.from_bytes(sha256(repr(parts).encode()).digest()[:7])


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "check: a check of one question of a notebook")


@pytest.fixture
def nb(request: pytest.FixtureRequest) -> NotebookNames:
    """The student's names: `nb.x` is a value, and `nb.f(1)` calls their function."""
    return NotebookNames(_subject(request).conversation)


@pytest.fixture
def rng(request: pytest.FixtureRequest) -> Generator:
    """Seeded by the course seed, the notebook's code and the check."""
    return default_rng(seed_from(_subject(request).seed, "inputs"))


@pytest.fixture
def solution(request: pytest.FixtureRequest) -> object:
    """The master notebook's names, as they stood at the end of the question."""
    if not (solved := _subject(request).solution):
        raise RuntimeError("A public check cannot use `solution`. Move it to the hidden checks.")
    return solved()


def _subject(request: pytest.FixtureRequest) -> Subject:
    if SUBJECT not in request.node.stash:
        raise RuntimeError("Put @check(question, points=...) on this test.")
    subject: Subject = request.node.stash[SUBJECT]
    return subject
