"""What an nbgrader_config.py says about handouts and scores. The file is read, and never run."""

import ast
import re
from pathlib import Path
from typing import Any

import msgspec

from autograder.model.errors import Problem
from autograder.model.records import Record

FILE_NAME = "nbgrader_config.py"
# Ours by nbgrader's name, in its spelling.
KEYS = {
    "ClearSolutions.code_stub": "code_stub",
    "ClearSolutions.text_stub": "text_stub",
    "ClearSolutions.begin_solution_delimeter": "begin_solution",
    "ClearSolutions.end_solution_delimeter": "end_solution",
    "ClearSolutions.enforce_metadata": "solutions_in_answers_only",
    "ClearHiddenTests.begin_test_delimeter": "begin_hidden",
    "ClearHiddenTests.end_test_delimeter": "end_hidden",
    "ClearHiddenTests.enforce_metadata": "hidden_in_tests_only",
    "ClearMarkScheme.begin_mark_scheme_delimeter": "begin_scheme",
    "ClearMarkScheme.end_mark_scheme_delimeter": "end_scheme",
    "IncludeHeaderFooter.header": "header",
    "IncludeHeaderFooter.footer": "footer",
    "LockCells.lock_all_cells": "lock_all",
    "Execute.timeout": "timeout",
    "ExecutePreprocessor.timeout": "timeout",
    "IgnorePattern.pattern": "ignored_stderr",
    "CourseDirectory.ignore": "ignore",
    "CourseDirectory.include": "include",
    "Autograde.exclude_overwriting": "students_files",
}
ASSIGNED = re.compile(r"\w+\.(\w+\.\w+)(\['python'\])?")


class Settings(Record, frozen=True):
    code_stub: str = "# YOUR CODE HERE\nraise NotImplementedError()"
    text_stub: str = "YOUR ANSWER HERE"
    begin_solution: str = "BEGIN SOLUTION"
    end_solution: str = "END SOLUTION"
    solutions_in_answers_only: bool = True
    begin_hidden: str = "BEGIN HIDDEN TESTS"
    end_hidden: str = "END HIDDEN TESTS"
    hidden_in_tests_only: bool = True
    begin_scheme: str = "BEGIN MARK SCHEME"
    end_scheme: str = "END MARK SCHEME"
    header: str = ""
    footer: str = ""
    lock_all: bool = False
    timeout: float | None = 30  # None or a negative number for no limit
    ignored_stderr: str = ""
    ignore: tuple[str, ...] = (".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback")
    include: tuple[str, ...] = ("*",)
    students_files: dict[str, tuple[str, ...]] = msgspec.field(
        default_factory=dict
    )  # by assignment


def read_settings(*folders: Path) -> Settings:
    """Each folder's file is laid over those before it."""
    values: dict[str, Any] = {}
    for path in filter(Path.is_file, (folder / FILE_NAME for folder in folders)):
        try:
            tree = ast.parse(path.read_bytes())
        except SyntaxError as error:
            raise Problem(f"{path}, line {error.lineno}: {error.msg}.") from error
        for node in (each for each in ast.walk(tree) if isinstance(each, ast.Assign)):
            found = ASSIGNED.fullmatch(ast.unparse(node.targets[0]))
            if not found or not (key := KEYS.get(found[1])):
                continue
            try:
                values |= _setting(key, _plain(node.value))
                re.compile(msgspec.convert(values, Settings).ignored_stderr)
            except (ValueError, TypeError, re.error) as error:
                raise Problem(
                    f"{path}, line {node.lineno}: {found[1]} cannot be read. This file is not "
                    "run, so write the value out in full, with the type that nbgrader asks for."
                ) from error
    return msgspec.convert(values, Settings)


def _setting(key: str, value: object) -> dict[str, object]:
    if key == "code_stub" and isinstance(value, dict):
        return {key: value["python"]} if "python" in value else {}
    return {key: value}


def _plain(node: ast.expr) -> object:
    match node:
        case ast.Call(ast.Name("dict"), [], keywords):
            return {each.arg: _plain(each.value) for each in keywords}
    return ast.literal_eval(node)
