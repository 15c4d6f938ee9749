"""All that we use of otter beyond its documented API. A new version of otter is checked here."""

from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import nbformat
from otter.assign.assignment import Assignment
from otter.assign.blocks import (
    BlockType,
    extract_all_fenced_otter_cells,
    is_assignment_config_cell,
    is_block_boundary_cell,
)
from otter.assign.notebook_transformer import NotebookTransformer
from otter.assign.question_config import QuestionConfig
from otter.assign.solutions import overwrite_seed_vars, remove_ignored_lines, replace_solutions
from otter.assign.tests_manager import AssignmentTestsManager
from otter.assign.utils import is_ignore_cell
from otter.generate import OTTER_ENV_NAME
from otter.run import AutograderConfig
from otter.run.run_autograder.runners.python_runner import PythonRunner

Key = type(vars(Assignment)["name"])  # of a setting that a master may give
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


def unfenced(cell: nbformat.NotebookNode) -> list[Any]:
    """The cell as Otter Assign sees it: each ```otter block a raw cell, and nothing if ignored."""
    return [each for each in extract_all_fenced_otter_cells([cell]) if not is_ignore_cell(each)]


def marker_of(cell: nbformat.NotebookNode) -> str:
    """Such as "BEGIN TESTS" or "ASSIGNMENT CONFIG". Empty where Otter Assign sees none."""
    for block in BlockType:
        for word in ("BEGIN", "END"):
            if is_block_boundary_cell(cell, block, end=word == "END"):
                return f"{word} {block.name}"
    return "ASSIGNMENT CONFIG" if is_assignment_config_cell(cell) else ""


def assign_keys() -> list[str]:
    return [key for key, value in vars(Assignment).items() if isinstance(value, Key)]


def question_keys() -> list[str]:
    return [key for key, value in vars(QuestionConfig).items() if isinstance(value, Key)]


class _Tests(AssignmentTestsManager):  # type: ignore[misc]
    checked_by_pytest: Collection[str] = ()

    def has_tests(self, question: Any) -> bool:
        return question.name in self.checked_by_pytest or super().has_tests(question)


class Assigned(NamedTuple):
    solution: Any  # a notebook
    student: Any
    tests: dict[str, str]  # each test file's text, by its stem
    public_files: dict[str, bytes]  # the students' tests, unless their notebook holds them


class OtterAssign:
    """The steps of Otter Assign that run no notebook, make no PDF and reach no server."""

    def __init__(self, master: Path) -> None:
        self.settings = Assignment()
        self.settings.lang, self.settings.master = "python", master
        self._trial = AssignmentTestsManager(self.settings)

    def otter_config(self) -> dict[str, Any]:
        settings = self.settings
        config = dict(settings.get_otter_config()) if settings.generate_enabled else {}
        if settings.name:
            config["assignment_name"] = settings.name
        if settings.seed and settings.seed.variable:
            config["seed"] = settings.seed.autograder_value
            config["seed_variable"] = settings.seed.variable
        return config | {"plugins": [*config.get("plugins", ()), *settings.plugins]}

    def try_test(self, cell: nbformat.NotebookNode, question: dict[str, Any]) -> bool:
        """Whether the test is hidden. Raises what Otter Assign would."""
        self._trial.read_test(cell, QuestionConfig(question))
        return bool(self._trial._tests_by_question[question["name"]][-1].hidden)

    def try_points(self, question: str) -> None:
        self._trial._create_test_file_info(question)

    def run(self, master: nbformat.NotebookNode, checked_by_pytest: Collection[str]) -> Assigned:
        self.settings.tests.files |= bool(self.settings.tests.url_prefix)
        tests = _Tests(self.settings)
        tests.checked_by_pytest = checked_by_pytest
        made = NotebookTransformer(self.settings, tests).transform_notebook(master)
        with TemporaryDirectory() as hidden, TemporaryDirectory() as public:
            made.write_tests(hidden, True, True)
            made.write_tests(public, False, False)
            student = made._get_sanitized_nb()
            made._add_nbmeta_config(student)
            return Assigned(
                made.transformed_nb,
                student,
                {path.stem: path.read_text() for path in sorted(Path(hidden).iterdir())},
                {f"tests/{path.name}": path.read_bytes() for path in Path(public).iterdir()},
            )


def as_students_run_it(solution: str, seed: Any) -> str:
    """Without the lines that only the author's copy has, and with the students' seed."""
    lines = remove_ignored_lines(solution.split("\n"))
    kept = "\n".join(line for line in lines if not line.rstrip().endswith("# SEED"))
    if not (seed and seed.variable):
        return kept
    new: Any = nbformat.v4
    notebook = new.new_notebook(cells=[new.new_code_cell(kept)])
    return str(overwrite_seed_vars(notebook, seed.variable, seed.student_value).cells[0].source)
