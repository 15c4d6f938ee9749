"""The `check` mark, and the fixtures that checks use. Whoever runs a check aims them."""

import inspect
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy.random
import pytest
from numpy.random import Generator, default_rng

from autograder.checks.nb_fixture import Conversation, NotebookNames
from autograder.checks.observed import observations
from autograder.checks.plots import Plot
from autograder.checks.remote import is_remote
from autograder.checks.student_errors import is_caught_by_accident
from autograder.checks.surroundings import Surroundings
from autograder.checks.unnamed_plot import read_plot
from autograder.notebooks.plot_cells import plot_name
from autograder.probe.seeding import seed_everything

Test = Callable[..., None]


class Subject(NamedTuple):
    conversation: Conversation
    seed: int  # of the draw, which each check turns into a seed of its own
    solution: Callable[[], object] | None


SUBJECT = pytest.StashKey[Subject]()
# The fixtures do without `request`, which pytest builds anew for each that asks for it.
_running = ContextVar[pytest.Item]("running")


PUBLIC_SEED = 0  # public checks draw in grading what they drew for the student


def check(
    question: str, *, points: float, needs: Test | Sequence[Test] = ()
) -> pytest.MarkDecorator:
    """The first line of the function's docstring is the title that students read.

    The points are split evenly over a parametrized function's cases. The check is tried only if
    those it `needs`, which stand above it and belong to the same question, have passed.
    """
    needed = (needs,) if callable(needs) else tuple(needs)
    return pytest.mark.check(question=question, points=points, needs=needed)


def seed_from(*parts: object) -> int:
    return int.from_bytes(sha256(repr(parts).encode()).digest()[:7])


def notebook_seed(item: pytest.Item) -> int:
    """For the notebook's own randomness during a check. Anyone can work it out."""
    return seed_from("notebook", item.name)


@contextmanager
def aimed(item: pytest.Item, subject: Subject) -> Iterator[None]:
    """Points the check's fixtures at the subject, and seeds what the check draws without `rng`."""
    item.stash[SUBJECT] = subject
    subject.conversation.check_file = item.path
    subject.conversation.surroundings = Surroundings(item)
    find_source, leave = inspect.getsourcelines, pytest.RaisesExc.__exit__

    def source_lines(value: Any) -> tuple[list[str], int]:
        if not is_remote(value):
            return find_source(value)
        text, first_line = subject.conversation.operate("source", value)
        return text.splitlines(keepends=True), first_line

    def leave_raises(raises: Any, kind: Any, error: Any, trace: Any) -> bool:
        __tracebackhide__ = True
        is_accident = is_caught_by_accident(error, raises.expected_exceptions)
        return not is_accident and leave(raises, kind, error, trace)

    inspect.getsourcelines = source_lines  # type: ignore[assignment]
    pytest.RaisesExc.__exit__ = leave_raises  # type: ignore[method-assign]
    token, running = observations.set(subject.conversation.seen), _running.set(item)
    seed_everything(seed_from(subject.seed, item.name, "unseeded"))
    try:
        yield
    finally:
        observations.reset(token)
        _running.reset(running)
        inspect.getsourcelines = find_source
        pytest.RaisesExc.__exit__ = leave  # type: ignore[method-assign]


def drew_unseeded(item: pytest.Item) -> bool:
    """Whether the check that has just run drew numbers from anything but `rng`."""
    after = random.random(), numpy.random.random(), default_rng().random()
    with aimed(item, item.stash[SUBJECT]):
        return after != (random.random(), numpy.random.random(), default_rng().random())


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item: pytest.Item) -> None:
    if SUBJECT in item.stash:
        item.stash[SUBJECT].conversation.end()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "check: a check of one question of a notebook")
    config.addinivalue_line("markers", "copies_arguments: the notebook gets copies of arguments")


@pytest.fixture
def nb() -> NotebookNames:
    """The student's names: `nb.x` is a value, and `nb.f(1)` calls their function."""
    return NotebookNames(_subject().conversation)


@pytest.fixture
def rng() -> Generator:
    """Seeded by the check and, if that is hidden, by the course seed or for an example."""
    subject = _subject()
    subject.conversation.drew_inputs = True
    return default_rng(seed_from(subject.seed, _running.get().name))


@pytest.fixture
def solution() -> object:
    """The master notebook's names, as they stood at the end of the question."""
    if not (solved := _subject().solution):
        raise RuntimeError("A public check cannot use `solution`. Move it to the hidden checks.")
    return solved()


@pytest.fixture
def plot() -> Plot:
    """What the student drew for a question that has `plot: true`."""
    return read_plot(_subject().conversation, _question())


@pytest.fixture
def solution_plot(solution: object) -> Plot:
    """What the master notebook draws for that question."""
    return Plot(getattr(solution, plot_name(_question())))


@pytest.fixture
def hidden_data() -> Path:
    """The folder solutions/NAME/. A check that reads from it shows the student no values."""
    if not _subject().solution:
        raise RuntimeError("A public check cannot use `hidden_data`. Move it to the hidden checks.")
    return _running.get().path.parent


def _question() -> str:
    mark = _running.get().get_closest_marker("check")
    assert mark
    return str(mark.kwargs["question"])


def _subject() -> Subject:
    if (item := _running.get(None)) is None:
        raise RuntimeError("Put @check(question, points=...) on this test.")
    return item.stash[SUBJECT]
