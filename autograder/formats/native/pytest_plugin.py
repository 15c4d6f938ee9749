"""Lets an author run checks with plain `pytest`, against the solution or any notebook.

Pytest loads this in every run, so it imports little until it meets a check.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from autograder.formats.native.plain_pytest import CheckTarget

pytest_plugins = ["autograder.checks.fixtures"]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("autograder")
    group.addoption("--notebook", type=Path, help="check this notebook, not the solution")
    group.addoption("--no-sandbox", action="store_true", help="run it with your own rights")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    is_master = file_path.match("solutions/*/*.ipynb") and file_path.stem == file_path.parent.name
    if not (is_master and b"options:" in file_path.read_bytes()):
        return None
    from autograder.formats.native.choices_in_pytest import MasterChoices

    return MasterChoices.from_parent(parent, path=file_path)


@pytest.fixture(scope="session")
def autograder_target(pytestconfig: pytest.Config) -> Iterator["CheckTarget"]:
    from autograder.formats.native.plain_pytest import CheckTarget

    notebook, no_sandbox = map(pytestconfig.getoption, ("notebook", "no_sandbox"))
    with ExitStack() as cleanup:
        yield CheckTarget(cleanup, notebook, no_sandbox=no_sandbox)


@pytest.fixture(autouse=True)
def autograder_subject(request: pytest.FixtureRequest) -> Iterator[None]:
    if not (mark := request.node.get_closest_marker("check")):
        yield
        return
    target: CheckTarget = request.getfixturevalue("autograder_target")
    with target.aimed(request.node, mark.kwargs["question"]):
        yield
