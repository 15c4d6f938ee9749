"""All that we use of otter beyond its documented API. A new version of otter is checked here."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from otter.assign.assignment import Assignment
from otter.assign.notebook_transformer import NotebookTransformer
from otter.assign.solutions import remove_ignored_lines, replace_solutions
from otter.assign.tests_manager import AssignmentTestsManager
from otter.generate import OTTER_ENV_NAME
from otter.run import AutograderConfig
from otter.run.run_autograder.runners.python_runner import PythonRunner

CONDA_ENVIRONMENT: str = OTTER_ENV_NAME  # that a bundle's setup.sh makes


class _PytestChecks(AssignmentTestsManager):  # type: ignore[misc]
    """Our checks are files, not cells of the master. Every automatic question has some."""

    def has_tests(self, question: Any) -> bool:
        return not question.manual


def config_types() -> dict[str, Any]:
    """Each key of otter_config.json, with its type."""
    return dict(AutograderConfig.__annotations__)


def student_notebook(name: str, master: nbformat.NotebookNode) -> Any:
    """The notebook that Otter Assign makes of this master, without its first and last cells."""
    assignment = Assignment({"name": name, "init_cell": False, "export_cell": False})
    assignment.lang = "python"
    assignment.master = Path(f"{name}.ipynb")
    transformer = NotebookTransformer(assignment, _PytestChecks(assignment))
    with TemporaryDirectory() as folder:
        path = Path(folder, "starter.ipynb")
        transformer.transform_notebook(master).write_transformed_nb(path, sanitize=True)
        return nbformat.read(path, as_version=4)


def student_lines(lines: list[str]) -> list[str]:
    """What Otter Assign leaves of an answer's code."""
    return list(replace_solutions(remove_ignored_lines(lines), "python"))


def validate_submission(notebook: Path) -> None:
    """Raises what otter's runner would, before it asks any plugin."""
    PythonRunner(AutograderConfig()).validate_submission(str(notebook))
