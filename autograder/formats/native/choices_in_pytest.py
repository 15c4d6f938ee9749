"""The hidden checks of a master's multiple-choice questions, for a plain run of `pytest`."""

from types import ModuleType

import pytest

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
