"""The hidden checks of a master's multiple-choice questions, for a plain run of `pytest`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

import pytest

from autograder.formats.native.course import NativeAssignment
from autograder.formats.native.master import read_master
from autograder.formats.native.multiple_choice import HIDDEN_FILE, check_files
from autograder.model.errors import Problem


class MasterChoices(pytest.Module):
    """Stands at the master's path, since these checks have no file in the course."""

    def _getobj(self) -> ModuleType:
        root, name = self.path.parents[2], self.path.stem
        try:
            files = check_files(read_master(root, name).choices)
        except Problem as problem:
            raise self.CollectError(str(problem)) from None
        module = ModuleType(name)
        exec(files.get(HIDDEN_FILE.format(name), b""), vars(module))
        return module


@contextmanager
def files_of_checks(root: Path, loaded: NativeAssignment) -> Iterator[list[Path]]:
    """Every check file. Those made from the master are temporary, under names of their own."""
    made = check_files(loaded.master.choices)
    with TemporaryDirectory(prefix="choices_") as name:
        copies = {path: Path(name, f"test_{Path(name).name}_{n}.py") for n, path in enumerate(made)}
        for path, copy in copies.items():
            copy.write_bytes(made[path])
        yield [copies.get(path, root / path) for path in loaded.check_files]
