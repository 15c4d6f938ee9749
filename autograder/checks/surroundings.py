"""What a check has set up in its own process, and expects the notebook's code to meet as well."""

import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from autograder.checks.pytest_internals import patched_by
from autograder.checks.results_only import judges_only_results
from autograder.checks.student_errors import CannotCross
from autograder.probe.surroundings import ENVIRONMENT
from autograder.probe.wire import Handle

LISTENING = {"capsys", "capfd", "capsysbinary", "capfdbinary"}
# `mock.patch` keeps no list of what it replaced, so the usual targets are watched.
WATCHED = (
    *(("builtins", name) for name in ("input", "print")),
    *(("time", name) for name in ("time", "sleep")),
    *(("random", name) for name in ("random", "randint", "choice", "shuffle", "uniform")),
)


class Surroundings:
    def __init__(self, item: pytest.Item) -> None:
        self._item = item
        self.copies_arguments = bool(item.get_closest_marker("copies_arguments")) or (
            isinstance(item, pytest.Function) and judges_only_results(item.function)
        )
        self._stdout = sys.stdout
        self._watched = {(m, name): getattr(sys.modules[m], name) for m, name in WATCHED}

    def _fixture(self, name: str) -> Any:
        return (getattr(self._item, "funcargs", None) or {}).get(name)

    @property
    def tmp_path(self) -> Path | None:
        path: Path | None = self._fixture("tmp_path")
        return path

    @property
    def working_folder(self) -> str | None:
        """Relative to `tmp_path`, if the check has moved there."""
        if self.tmp_path and Path.cwd().is_relative_to(self.tmp_path):
            return Path.cwd().relative_to(self.tmp_path).as_posix()
        return None

    @property
    def listens(self) -> bool:
        uses_fixture = not LISTENING.isdisjoint(getattr(self._item, "fixturenames", ()))
        return uses_fixture or sys.stdout is not self._stdout

    def patches(self) -> tuple[tuple[str, str, Any], ...]:
        found = {
            (module, name): now
            for (module, name), before in self._watched.items()
            if (now := getattr(sys.modules[module], name)) is not before
        }
        for target, name in patched_by(self._fixture("monkeypatch")):
            if target is os.environ:
                found[ENVIRONMENT, name] = os.environ.get(name)
            elif issubclass(type(target), Handle):
                continue
            elif isinstance(target, ModuleType) and hasattr(target, name):
                if target is not sys or name not in ("stdout", "stderr"):
                    found[target.__name__, name] = getattr(target, name)
            elif isinstance(target, type | ModuleType):
                raise CannotCross(
                    f"The notebook does not see this change to {target.__name__}.{name}. "
                    f"Reach it through the notebook: monkeypatch.setattr(nb.NAME, {name!r}, ...)"
                )
        return tuple((*place, value) for place, value in found.items())
